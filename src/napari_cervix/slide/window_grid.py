"""The grid of half-overlapping windows that patch export and patch screening share."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_cervix.geometry.box import Box
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.tiling import Tile, split_into_tiles

TILE_WINDOWS = 16
"""The rows and the columns of windows that are read together."""


@dataclass(frozen=True)
class WindowGrid:
    """Windows of ``size_px`` resampled pixels, at a stride of half that from the origin. The last may overhang."""

    resampled: ResampledSlide
    size_px: int

    @property
    def stride(self) -> int:
        """In resampled pixels."""
        return self.size_px // 2

    @property
    def step(self) -> float:
        """The stride in level-0 pixels."""
        return float(self.stride * self.resampled.scale)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns of windows."""
        row_count = max(1, math.ceil(self.resampled.height / self.stride) - 1)
        column_count = max(1, math.ceil(self.resampled.width / self.stride) - 1)
        return row_count, column_count

    def find_overlapping_windows(self, box: Box) -> Tile:
        """Return all the windows that overlap the level-0 ``box``."""
        left, top, right, bottom = (value / self.step for value in box.bounds)
        row_count, column_count = self.shape
        return Tile(
            range(max(0, math.floor(top) - 1), min(row_count, math.ceil(bottom))),
            range(max(0, math.floor(left) - 1), min(column_count, math.ceil(right))),
        )

    def list_tiles(self, box: Box) -> list[Tile]:
        """Return the windows that overlap the level-0 ``box``, in tiles of a size that is efficient to read."""
        return split_into_tiles(*self.find_overlapping_windows(box), TILE_WINDOWS)

    def get_center(self, tile: Tile) -> tuple[float, float]:
        """Return the level-0 (x, y) of the center of the windows of ``tile``."""
        rows, columns = tile
        return (columns.start + columns.stop + 1) / 2 * self.step, (rows.start + rows.stop + 1) / 2 * self.step

    def read_windows(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Return the windows of ``tile`` as a (rows, columns, size_px, size_px, 3) view, and which are unreadable."""
        rgb, unreadable = self.resampled.read_region(*get_window_extent(tile, self.stride))
        windows = np.lib.stride_tricks.sliding_window_view(rgb, (self.size_px, self.size_px, 3))
        return windows[:: self.stride, :: self.stride, 0], compute_window_coverage(unreadable, tile) > 0


def get_window_extent(tile: Tile, stride: int) -> tuple[int, int, int, int]:
    """Return the x, y, width and height that the windows of ``tile`` cover, in the pixels of ``stride``."""
    rows, columns = tile
    return columns.start * stride, rows.start * stride, (len(columns) + 1) * stride, (len(rows) + 1) * stride


def compute_window_coverage(mask: np.ndarray | None, tile: Tile) -> np.ndarray:
    """Return the (rows, columns) fraction of each window of ``tile`` that is set in ``mask``, which spans the tile."""
    row_count = len(tile.rows)
    column_count = len(tile.columns)
    if mask is None:
        return np.zeros((row_count, column_count))
    quadrants = cv2.resize(mask.astype(np.float32), (column_count + 1, row_count + 1), interpolation=cv2.INTER_AREA)
    return (quadrants[:-1, :-1] + quadrants[:-1, 1:] + quadrants[1:, :-1] + quadrants[1:, 1:]) / 4
