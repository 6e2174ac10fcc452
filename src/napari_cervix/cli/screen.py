"""The ``screen`` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from napari_cervix.cli.arguments import (
    OUT_FLAG,
    MppArgument,
    Switch,
    expand_to_flags,
    parse_region,
    warn_of_scale_override,
)
from napari_cervix.cli.console import interrupt_event, print_error, run_with_progress
from napari_cervix.cli.hints import format_error
from napari_cervix.io.atomic import is_directory_writable
from napari_cervix.io.paths import get_user_data_directory
from napari_cervix.jobs.cluster import Cluster
from napari_cervix.jobs.job import Cancelled
from napari_cervix.models.reference import BUNDLED_MODEL_NAME, resolve_model_reference
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import resolve_scale_arguments

if TYPE_CHECKING:
    from napari_cervix.screening.slide_status import SlideStatus


def run_screen_command(
    slides: list[Path],
    /,
    *,
    model: Path = Path(BUNDLED_MODEL_NAME),
    output_directory: Annotated[Path | None, OUT_FLAG] = None,
    region: str | None = None,
    force: Annotated[Switch, Parameter(name="--again")] = False,
    mpp: MppArgument = None,
    options: Annotated[ScreenOptions, expand_to_flags(ScreenOptions)] = ScreenOptions(),
    cluster: Annotated[Cluster, expand_to_flags(Cluster)] = Cluster(),
) -> None:
    """Screen slides with a model: a heatmap, ranked findings and a report for each, and a summary of several.

    Parameters
    ----------
    slides
        Slides, or directories of them.
    model
        A model directory that the train command wrote, in place of the bundled screener.
    output_directory
        A directory for the results; by default they are stored with each slide, where napari finds them.
    region
        Screen only X,Y,W,H, in full-resolution pixels.
    force
        Also screen the slides that are complete already with this model and these options.
    """
    from napari_cervix.screening.batch import BatchRequest, run_batch_screening
    from napari_cervix.screening.batch_summary import INDEX_FILENAME, write_summary

    box = parse_region(region)
    listing = find_slides(slides)
    warn_of_scale_override(slides, mpp)
    scale = resolve_scale_arguments(slides, mpp)
    request = BatchRequest(
        model_directory=resolve_model_reference(model),
        options=options,
        output_directory=output_directory,
        region=box,
        mpp=scale.mpp,
        force=force,
        fallback_mpp=scale.fallback_mpp,
    )
    statuses = run_with_progress(run_batch_screening(listing.slide_paths, request, cluster, _print_slide_status))
    for entry in listing.excluded:
        print_error(entry)

    if len(listing.slide_paths) > 1 or any(path.is_dir() for path in slides):
        summary_directory = output_directory or _choose_summary_directory(listing.slide_paths[0].absolute().parent)
        is_partial = box is not None or options.within == "regions" or interrupt_event.is_set()
        backup_paths = write_summary(summary_directory, statuses, listing.excluded, is_partial, format_error)
        for path, backup_path in backup_paths.items():
            print(f"The existing {path} is kept as {backup_path.name}.")
        print(f"Summary: {summary_directory / INDEX_FILENAME}")
    if interrupt_event.is_set():
        raise Cancelled
    if any(status.error for status in statuses):
        sys.exit(1)


def _print_slide_status(status: SlideStatus) -> None:
    from napari_cervix.screening.runs import REPORT_FILENAME

    if status.run_directory:
        report_line = f"Report: {status.run_directory / REPORT_FILENAME}"
        print(f"{status.path}: {status.format_summary()}", *status.warnings, report_line, sep="\n", flush=True)
    if status.error:
        print_error(status.error)


def _choose_summary_directory(slide_directory: Path) -> Path:
    """Return ``screening-summary`` in ``slide_directory`` if that is writable, or else in the user data directory."""
    directory = slide_directory / "screening-summary"
    if is_directory_writable(directory if directory.is_dir() else slide_directory):
        return directory
    return get_user_data_directory() / directory.name
