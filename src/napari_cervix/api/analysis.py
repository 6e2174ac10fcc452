"""Screening, cell detection and scan alignment."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import shapely

from napari_cervix.api.models import ModelArgument, load_optional_model
from napari_cervix.api.slides import PathArgument, ProgressCallback, SlideArgument, use_slide
from napari_cervix.cells.options import CellOptions
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.cells.table import read_cell_table
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.pipeline import run_alignment
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.registration.alignment import Alignment
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import Run

if TYPE_CHECKING:
    import pandas as pd

type RegionArgument = tuple[float, float, float, float]


def screen_slide(
    slide: SlideArgument,
    model: ModelArgument | None = None,
    *,
    output_directory: PathArgument | None = None,
    region: RegionArgument | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Any,
) -> Run:
    """Screen ``slide`` with ``model``, by default the bundled screener, and return the stored run.

    The run is written to ``output_directory/<stem>/``, or else among the slide's own runs. ``region`` is
    (x, y, width, height) in level-0 pixels, and ``options`` are the fields of `ScreenOptions`.
    """
    with use_slide(slide) as opened_slide:
        job = run_screening(
            opened_slide,
            load_optional_model(model),
            ScreenOptions(**options),
            output_directory=None if output_directory is None else Path(output_directory),
            region=None if region is None else _create_box(region),
        )
        return run_to_completion(job, on_progress)


def detect_cells(
    slide: SlideArgument,
    model: ModelArgument | None = None,
    *,
    region: RegionArgument | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Detect, outline and measure the cells of ``slide``, and return a row for each, in level-0 pixels and µm².

    ``model`` is the screener that finds the nuclei, ``region`` is (x, y, width, height) in level-0 pixels, and
    ``options`` are the fields of `CellOptions`. The cells are also stored with the slide, as suggestions.
    """
    area = None if region is None else shapely.box(*_create_box(region).bounds)
    screener = load_optional_model(model)
    with use_slide(slide) as opened_slide:
        job = run_cell_detection(opened_slide, CellOptions(**options), area, screener)
        result = run_to_completion(job, on_progress)
        # A data frame cannot show that cells are missing.
        if result.unreadable_warning:
            raise CervixError(result.unreadable_warning)
        return run_to_completion(read_cell_table(opened_slide, result.area, screener), on_progress)


def align_scans(
    inked: SlideArgument, clean: SlideArgument, *, method: Any = "default", on_progress: ProgressCallback | None = None
) -> Alignment:
    """Align two scans of one physical slide by ``method``, "default" or "paper". Nothing is stored.

    The result's 3 x 3 ``matrix`` maps (x, y, 1) in level-0 pixels of ``inked`` to those of ``clean``.
    """
    with use_slide(inked) as inked_slide, use_slide(clean) as clean_slide:
        return run_to_completion(run_alignment(inked_slide, clean_slide, InkOptions(method=method)), on_progress)


def _create_box(region: RegionArgument) -> Box:
    return Box.parse(",".join(map(str, region)))
