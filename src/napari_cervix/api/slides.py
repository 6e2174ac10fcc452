"""Opening a slide, and the path and slide arguments of the other calls."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.jobs.job import Progress
from napari_cervix.slide.slide import Slide

type PathArgument = str | PathLike[str]
type SlideArgument = Slide | PathArgument
type ProgressCallback = Callable[[Progress], object]

_logger = logging.getLogger(__name__)


def open_slide(path: PathArgument, mpp: float | None = None) -> Slide:
    """Open the whole-slide file or plain image at ``path``. ``mpp`` (µm per pixel) supplies or overrides its scale."""
    slide = Slide(path, mpp)
    if warning := slide.describe_scale_override():
        _logger.warning("%s", warning)
    return slide


@contextmanager
def use_slide(slide: SlideArgument) -> Iterator[Slide]:
    """Yield ``slide`` if it is open already. Otherwise open that path, and close it after the block."""
    if isinstance(slide, Slide):
        yield slide
    else:
        with Slide(slide) as opened_slide:
            yield opened_slide


def resolve_paths(
    sources: SlideArgument | Iterable[SlideArgument], mpp: float | None
) -> tuple[list[Path], float | None]:
    """Return the paths of one or several ``sources``, and the scale in µm per pixel with which a job reopens them.

    A single open slide keeps its scale. Among several, one whose scale would change on reopening is refused.
    """
    source_list = [sources] if isinstance(sources, Slide | str | PathLike) else list(sources)
    if not source_list:
        raise CervixError("The list of inputs is empty.")
    slides = [source for source in source_list if isinstance(source, Slide)]
    if len(source_list) > 1:
        for slide in slides:
            _require_reproducible_scale(slide, mpp)
    elif slides and mpp is None:
        mpp = slides[0].mpp
    return [source.path if isinstance(source, Slide) else Path(source) for source in source_list], mpp


def _require_reproducible_scale(slide: Slide, fallback_mpp: float | None) -> None:
    with Slide(slide.path, fallback_mpp=fallback_mpp) as reopened_slide:
        if slide.mpp not in (None, reopened_slide.mpp):
            raise CervixError(
                f"{slide.path} was opened with mpp={slide.mpp:g}, but among several inputs its scale is "
                f"{reopened_slide.mpp}: pass it alone, or give the call an mpp for slides that state none."
            )
