"""The median area of a slide's own intermediate nuclei, relative to which Bethesda defines nuclear enlargement."""

import math
from contextlib import closing

import cv2
import numpy as np
import shapely

from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS
from napari_cervix.cells.segmenters.registry import create_segmenter
from napari_cervix.cells.store import CellStore
from napari_cervix.geometry.box import Box
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.directory import Model
from napari_cervix.slide.slide import MPP_TOLERANCE, Slide

MIN_CELL_AREA_UM2 = 700
MIN_NUCLEUS_AREA_UM2 = 28
"""Smaller nuclei in so large a cell are the pyknotic ones of superficial cells."""
MAX_NUCLEUS_AREA_UM2 = 110
MIN_NUCLEUS_COUNT = 10
TARGET_NUCLEUS_COUNT = 100
SAMPLE_BOX_SIZE_UM = 400
MAX_SAMPLE_BOX_COUNT = 24
THUMBNAIL_SIZE_PX = 1024
STAIN_THRESHOLD = 225
"""A white-balanced pixel is stained if one of its channels is darker than this."""
AREA_KEY = "reference"
"""The metadata key of the reference area, in square level-0 pixels."""
MPP_KEY = "reference_mpp"


def measure_reference_area(store: CellStore, model: Model | None = None) -> Job[float | None]:
    """Return the reference area in µm² of the slide of ``store``, or None if it has too few intermediate nuclei.

    If none is stored, it is measured with the screener ``model`` in boxes all over the slide, and then stored. The
    cells of one detected region are not used: a lesion's own cells would hide enlargement.
    """
    if not _has_valid_reference(store):
        nucleus_areas_um2, cell_areas_um2 = yield from _sample_areas(store.slide, model)
        save_reference_area(store, nucleus_areas_um2, cell_areas_um2)
    area_px = store.read_metadata()[AREA_KEY]
    if area_px is None:
        return None
    return area_px * store.slide.require_mpp() ** 2


def save_reference_area(store: CellStore, nucleus_areas_um2: np.ndarray, cell_areas_um2: np.ndarray) -> None:
    """Write to ``store`` the reference area of cells with the (n,) ``nucleus_areas_um2`` and ``cell_areas_um2``.

    Nuclei are selected by their area in µm², so the scale is stored too.
    """
    mpp = store.slide.require_mpp()
    store.write_metadata({AREA_KEY: _compute_reference_px(nucleus_areas_um2, cell_areas_um2, mpp), MPP_KEY: mpp})


def _compute_reference_px(nucleus_areas_um2: np.ndarray, cell_areas_um2: np.ndarray, mpp: float) -> float | None:
    nucleus_areas_px = nucleus_areas_um2[_is_intermediate(nucleus_areas_um2, cell_areas_um2)] / mpp**2
    if len(nucleus_areas_px) < MIN_NUCLEUS_COUNT:
        return None
    return float(np.median(nucleus_areas_px))


def _has_valid_reference(store: CellStore) -> bool:
    """Return whether ``store`` has a reference that was measured at its slide's present scale."""
    metadata = store.read_metadata()
    mpp = store.slide.require_mpp()
    if MPP_KEY in metadata:
        return math.isclose(metadata[MPP_KEY], mpp, rel_tol=MPP_TOLERANCE)
    if metadata.get(AREA_KEY) is None:
        return False
    # A reference without a recorded scale is valid if the stored cells reproduce it at this scale.
    listing = store.list_cells()
    reference_px = _compute_reference_px(listing.nucleus_areas_um2, listing.cell_areas_um2, mpp)
    return reference_px is not None and math.isclose(reference_px, metadata[AREA_KEY])


def _is_intermediate(nucleus_areas_um2: np.ndarray, cell_areas_um2: np.ndarray) -> np.ndarray:
    has_intermediate_nucleus = (nucleus_areas_um2 >= MIN_NUCLEUS_AREA_UM2) & (nucleus_areas_um2 <= MAX_NUCLEUS_AREA_UM2)
    return has_intermediate_nucleus & (cell_areas_um2 >= MIN_CELL_AREA_UM2)


def _sample_areas(slide: Slide, model: Model | None) -> Job[tuple[np.ndarray, np.ndarray]]:
    """Return the nucleus and cell areas in µm² from sample boxes, until they include enough intermediate cells."""
    pixel_area_um2 = slide.require_mpp() ** 2
    nucleus_areas_um2 = np.empty(0)
    cell_areas_um2 = np.empty(0)

    def segment_box(box: Box) -> Cells:
        return create_segmenter("default", slide, box, model).segment_cells(DEFAULT_EDGE_THRESHOLDS["default"])

    with closing(map_in_threads(segment_box, _sample_stained_boxes(slide))) as results:
        for done_count, cells in enumerate(results, 1):
            nucleus_areas_um2 = np.append(nucleus_areas_um2, shapely.area(cells.nuclei) * pixel_area_um2)
            cell_areas_um2 = np.append(cell_areas_um2, shapely.area(cells.outlines) * pixel_area_um2)
            if _is_intermediate(nucleus_areas_um2, cell_areas_um2).sum() >= TARGET_NUCLEUS_COUNT:
                break
            yield Progress("Measuring the slide's intermediate nuclei", done_count, MAX_SAMPLE_BOX_COUNT)
    return nucleus_areas_um2, cell_areas_um2


def _sample_stained_boxes(slide: Slide) -> list[Box]:
    """Return a seeded random sample of the boxes with more than a tenth of the stain of the most stained one."""
    slide_size = np.array([slide.width, slide.height])
    grid_size = np.ceil(slide_size * slide.require_mpp() / SAMPLE_BOX_SIZE_UM).astype(int)
    thumbnail = apply_white_balance(slide.read_thumbnail(THUMBNAIL_SIZE_PX).rgb, slide.background_color)
    is_stained = thumbnail.min(2) < STAIN_THRESHOLD
    stained_fractions = cv2.resize(is_stained.astype(np.float32), tuple(grid_size), interpolation=cv2.INTER_AREA)
    rows, columns = np.nonzero(stained_fractions > stained_fractions.max() / 10)
    positions = np.random.default_rng(0).permutation(np.column_stack([columns, rows]))
    box_size = slide_size / grid_size
    return [Box(*position * box_size, *box_size) for position in positions[:MAX_SAMPLE_BOX_COUNT]]
