"""A stack of focal planes as one image, in which each cell comes from the plane where it is sharpest."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from napari_cervix.imaging.sharpness import compute_edge_energy
from napari_cervix.slide.readers.base import SlideReader

SQUARE_SIZE_UM = 3.6
"""Sharpness is measured in squares of half a nucleus and their neighbors, so touching cells may differ in plane."""
MIN_SHARPNESS_MPP = 0.4
"""Finer pixels contain more noise than edges."""
MAX_SHARPNESS_MPP = 2.5
"""Coarser pixels show no blur."""


class FocusStackReader(SlideReader):
    def __init__(self, default_reader: SlideReader, plane_readers: Sequence[SlideReader], mpp: float) -> None:
        """Combine ``plane_readers``, one for each of the planes of ``default_reader``, whose scale is ``mpp``."""
        self._default_reader = default_reader
        self._plane_readers = plane_readers
        self._mpp = mpp
        self.planes = default_reader.planes
        self.icc_transform = default_reader.icc_transform
        self.fill_color = default_reader.fill_color
        self.stated_mpp_xy = default_reader.stated_mpp_xy
        self.scanner = default_reader.scanner
        self.levels = [
            level for level in default_reader.levels if all(level in reader.levels for reader in plane_readers)
        ]
        self._square_size_px = 2 ** max(2, round(np.log2(SQUARE_SIZE_UM / mpp)))
        row_count = math.ceil(self.levels[0].height / self._square_size_px) + 1
        column_count = math.ceil(self.levels[0].width / self._square_size_px) + 1
        self._plane_map = np.zeros((row_count, column_count), np.int16)

    def get_block_size(self, level: int) -> tuple[int, int]:
        return self._default_reader.get_block_size(self._default_reader.levels.index(self.levels[level]))

    def get_planes_at(self, xy: np.ndarray) -> np.ndarray:
        """Return the selected plane at each of the (n, 2) level-0 points ``xy``, or 0 where nothing has been read."""
        max_indices = np.subtract(self._plane_map.shape[::-1], 1)
        columns, rows = np.clip(xy // self._square_size_px, 0, max_indices).astype(int).T
        return self._plane_map[rows, columns]

    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        def read_plane(reader: SlideReader) -> np.ndarray:
            return reader.read_block(reader.levels.index(self.levels[level]), x, y, width, height)

        downsample = self.levels[level].downsample
        rgb = read_plane(self._default_reader).copy()
        if downsample * self._mpp > MAX_SHARPNESS_MPP:
            return rgb
        first_column, first_row, column_count, row_count = (
            round(value * downsample / self._square_size_px) for value in (x, y, width, height)
        )
        grid_size = max(column_count, 1), max(row_count, 1)
        should_halve = downsample * self._mpp < MIN_SHARPNESS_MPP and min(width, height) > 1
        best_sharpness = _measure_sharpness(rgb, grid_size, should_halve)
        best_pixel_sharpness = cv2.resize(best_sharpness, (width, height))
        best_planes = np.zeros(grid_size[::-1], np.int16)
        for plane, reader in zip(self.planes, self._plane_readers, strict=True):
            if plane == 0:
                continue
            plane_rgb = read_plane(reader)
            sharpness = _measure_sharpness(plane_rgb, grid_size, should_halve)
            best_planes[sharpness > best_sharpness] = plane
            best_sharpness = np.maximum(best_sharpness, sharpness)
            pixel_sharpness = cv2.resize(sharpness, (width, height))
            cv2.copyTo(plane_rgb, (pixel_sharpness > best_pixel_sharpness).view(np.uint8), rgb)
            np.maximum(best_pixel_sharpness, pixel_sharpness, out=best_pixel_sharpness)
        map_region = self._plane_map[first_row:, first_column:][: best_planes.shape[0], : best_planes.shape[1]]
        map_region[:] = best_planes[: map_region.shape[0], : map_region.shape[1]]
        return rgb


def _measure_sharpness(rgb: np.ndarray, grid_size: tuple[int, int], should_halve: bool) -> np.ndarray:
    green = cv2.extractChannel(rgb, 1)
    if should_halve:
        green = cv2.resize(green, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(compute_edge_energy(green, grid_size), (0, 0), 1)
