"""Finding the windows that contain only background, from a downsampled read."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.tiling import Tile
from napari_cervix.slide.window_grid import WindowGrid, compute_window_coverage, get_window_extent

MAX_MPP = 2.0
STAIN_TRANSMITTANCE = 0.92
"""A pixel is stained if any channel is below this fraction of the background."""
NUCLEUS_TRANSMITTANCE = 0.82
MIN_NUCLEUS_DIAMETER_UM = 3.5
MIN_STAINED_FRACTION = 0.25


class ForegroundStatistics(NamedTuple):
    """Boolean arrays with one value for each window."""

    is_mostly_background: np.ndarray
    """Under `MIN_STAINED_FRACTION` of the window is stained."""
    has_nucleus: np.ndarray
    """The window contains a dark object as large as a small nucleus."""
    is_unreadable: np.ndarray

    @property
    def is_background(self) -> np.ndarray:
        return self.is_mostly_background & ~self.has_nucleus & ~self.is_unreadable


def measure_foreground(grid: WindowGrid, tile: Tile) -> ForegroundStatistics:
    """Measure each window of ``tile`` in ``grid`` at up to `MAX_MPP`, so that background is never decoded in full."""
    slide = grid.resampled.slide
    reduction = math.gcd(grid.stride, 2 ** max(0, math.floor(math.log2(MAX_MPP / grid.resampled.mpp))))
    downsampled = ResampledSlide(slide, grid.resampled.scale * reduction)
    nucleus_px = max(1, round(MIN_NUCLEUS_DIAMETER_UM / downsampled.mpp))
    x, y, width, height = get_window_extent(tile, grid.stride // reduction)
    # The halo includes the rest of a nucleus that lies on the tile's edge.
    halo_px = nucleus_px
    rgb, unreadable = downsampled.read_region(x - halo_px, y - halo_px, width + 2 * halo_px, height + 2 * halo_px)
    core = np.s_[halo_px:-halo_px, halo_px:-halo_px]

    def threshold_transmittance(transmittance: float) -> np.ndarray:
        return cv2.bitwise_not(cv2.inRange(rgb, slide.background_color * transmittance, np.full(3, 255.0)))

    stain_mask = threshold_transmittance(STAIN_TRANSMITTANCE)
    nucleus_mask = cv2.erode(threshold_transmittance(NUCLEUS_TRANSMITTANCE), np.ones((nucleus_px,) * 2, np.uint8))
    nucleus_mask = cv2.dilate(nucleus_mask, np.ones((3, 3), np.uint8))
    return ForegroundStatistics(
        is_mostly_background=compute_window_coverage(stain_mask[core] > 0, tile) < MIN_STAINED_FRACTION,
        has_nucleus=compute_window_coverage(nucleus_mask[core] > 0, tile) > 0,
        is_unreadable=compute_window_coverage(None if unreadable is None else unreadable[core], tile) > 0,
    )
