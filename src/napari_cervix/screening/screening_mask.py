"""Which parts of a slide are screened: a box or the slide's regions, less what ink hides."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.regions import compute_region_coverage
from napari_cervix.errors import NoRegionsError
from napari_cervix.geometry.box import Box
from napari_cervix.geometry.rasterization import fill_polygons
from napari_cervix.geometry.transforms import create_similarity, transform_geometry
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.slide.slide import Slide

UM2_PER_MM2 = 1e6


@dataclass(frozen=True)
class ScreeningMask:
    """All geometry is in level-0 pixels."""

    box: Box
    regions: BaseGeometry | None
    ink: BaseGeometry
    ink_mm2: float
    """The inked part of what would otherwise have been screened."""

    def rasterize_grid(self, step: float, shape: tuple[int, int]) -> np.ndarray:
        """Return whether to screen each square of a grid of ``shape``, whose squares are ``step`` level-0 pixels.

        The result ignores ``box``, which the tile scorer applies.
        """
        level0_to_grid = create_similarity(1 / step)
        is_screened = ~fill_polygons(transform_geometry(level0_to_grid, self.ink), shape)
        if self.regions is not None:
            is_screened &= fill_polygons(transform_geometry(level0_to_grid, self.regions), shape)
        return is_screened


def build_screening_mask(slide: Slide, box: Box, options: ScreenOptions) -> ScreeningMask:
    """Return the mask of the level-0 ``box`` of ``slide``, as ``options.within`` and ``options.ink`` restrict it."""
    requested_area: BaseGeometry = shapely.box(*box.bounds)
    regions = None
    if options.within == "regions":
        regions = compute_region_coverage(Document(slide)).intersection(requested_area)
        if not regions.area:
            raise NoRegionsError(f"{slide.path} has no regions to screen.")
        requested_area = regions
    ink = detect_ink_area(slide) if options.ink == "skip" else shapely.Polygon()
    ink_mm2 = ink.intersection(requested_area).area * slide.require_mpp() ** 2 / UM2_PER_MM2
    return ScreeningMask(box, regions, ink, ink_mm2)
