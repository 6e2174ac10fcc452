"""Argument types and conversions that several commands share."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from napari_cervix.cli.console import print_error, print_warning
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.options import Options
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import resolve_scale_arguments

if TYPE_CHECKING:
    from napari_cervix.slide.slide import Slide

MppArgument = Annotated[
    float | None,
    Parameter(help="µm per pixel of slides that state no scale. It overrides a stated scale only for a single slide."),
]
Switch = Annotated[bool, Parameter(negative="")]
"""A flag without a --no- form."""
OUT_FLAG = Parameter(name="--out")


def expand_to_flags(options_class: type[Options]) -> Parameter:
    """Return the annotation that gives each field of ``options_class`` a flag with its public name."""
    public_names = {spec.name: spec.public_name for spec in options_class.list_specs()}
    return Parameter(name="*", name_transform=lambda name: public_names.get(name, name).replace("_", "-"))


def parse_region(text: str | None) -> Box | None:
    """Parse the X,Y,W,H ``text`` of --region, if that flag was given."""
    return Box.parse(text) if text else None


def open_slide_argument(path: Path, mpp: float | None = None, *, fallback_mpp: float | None = None) -> Slide:
    """Open the slide at ``path``, and warn of an overridden scale and of annotations that are stored elsewhere."""
    from napari_cervix.annotations.other_locations import describe_other_work
    from napari_cervix.slide.slide import Slide

    slide = Slide(path, mpp, fallback_mpp=fallback_mpp)
    print_warning(slide.describe_scale_override())
    print_warning(describe_other_work(slide))
    return slide


def warn_of_scale_override(paths: Sequence[Path], mpp: float | None) -> None:
    """Warn if ``mpp`` overrides the scale that the single slide in ``paths`` states."""
    from napari_cervix.slide.slide import Slide

    if resolve_scale_arguments(paths, mpp).mpp is not None:
        # The command itself reports a file that cannot be opened.
        with suppress(CervixError), Slide(paths[0], mpp) as slide:
            print_warning(slide.describe_scale_override())


def list_slide_arguments(paths: Sequence[Path]) -> list[Path]:
    """Return the slides that ``paths`` name or contain, and print each excluded directory entry."""
    listing = find_slides(paths)
    for entry in listing.excluded:
        print_error(entry)
    return listing.slide_paths
