"""The cell detection job."""

from contextlib import closing
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.regions import compute_region_coverage
from napari_cervix.cells.measurements import SEGMENTATION_MPP, Cells
from napari_cervix.cells.options import CellOptions
from napari_cervix.cells.reference_area import save_reference_area
from napari_cervix.cells.segmenters.registry import create_segmenter, get_segmenter_class
from napari_cervix.cells.store import CellStore
from napari_cervix.errors import CervixError, NoRegionsError
from napari_cervix.geometry.box import Box
from napari_cervix.io.records import get_package_versions
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.directory import Model
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.tiling import split_area_evenly


@dataclass(frozen=True)
class CellDetectionResult:
    area: BaseGeometry
    """What was searched, in level-0 pixels."""
    cell_count: int
    unreadable_warning: str
    """Empty if the whole area could be read."""


def run_cell_detection(
    slide: Slide, options: CellOptions | None = None, region: BaseGeometry | None = None, model: Model | None = None
) -> Job[CellDetectionResult]:
    """Detect the cells of ``slide``, or of ``region`` in level-0 pixels, and replace those in its `CellStore`.

    The default method finds nuclei with the screener ``model``, or with the bundled one if that is None. Each tile is
    stored when it is finished, so cancelling retains those. No annotation is changed.
    """
    options = options or CellOptions()
    resampled = ResampledSlide.create_for_analysis(slide, SEGMENTATION_MPP)
    area = _resolve_area(slide, options, region)

    def segment_tile(tile: BaseGeometry) -> tuple[Cells, bool]:
        segmenter = create_segmenter(options.method, slide.select_plane(None), Box.from_bounds(*tile.bounds), model)
        return segmenter.segment_cells(options.resolved_edge_threshold), segmenter.has_unreadable_pixels

    yield Progress("Detecting cells")
    store = CellStore(slide)
    tiles = split_area_evenly(area, get_segmenter_class(options.method).MAX_TILE_SIZE_PX * float(resampled.scale))
    unreadable_warning = ""
    with closing(map_in_threads(segment_tile, tiles)) as results:
        for done_count, (tile, (cells, has_unreadable_pixels)) in enumerate(zip(tiles, results, strict=True), 1):
            store_cells(store, tile, cells, options, model)
            if has_unreadable_pixels:
                unreadable_warning = (
                    f"{slide.path} is damaged: part of it could not be read, and cells there are missing."
                )
            yield Progress("Detecting cells", done_count, len(tiles), partial=tile)
    listing = store.list_cells(area)
    if area.equals(shapely.box(*slide.box.bounds)):
        save_reference_area(store, listing.nucleus_areas_um2, listing.cell_areas_um2)
    return CellDetectionResult(area, len(listing), unreadable_warning)


def store_cells(
    store: CellStore, area: BaseGeometry, cells: Cells, options: CellOptions, model: Model | None = None
) -> None:
    """Replace the cells of ``store`` in ``area`` by those of ``cells``, and record ``options`` and ``model``."""
    provenance = options.to_record() | get_package_versions()
    if model is not None and options.method == "default":
        provenance["model"] = model.id
    cells_in_area = cells.select(shapely.intersects_xy(area, *cells.centers.T))
    store.replace_cells(area, cells_in_area, {f"options of {options.method}": provenance})


def _resolve_area(slide: Slide, options: CellOptions, region: BaseGeometry | None) -> BaseGeometry:
    area = shapely.box(*slide.box.bounds)
    if region is not None:
        area = area.intersection(region)
    if not area.area:
        raise CervixError(f"{slide.path} has no pixels in the region to search.")
    if options.within == "regions":
        area = compute_region_coverage(Document(slide)).intersection(area)
        if not area.area:
            raise NoRegionsError(f"{slide.path} has no regions to search for cells.")
    return area
