"""Dividing a slide into tiles, which are read and processed independently."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.box import Box
from napari_cervix.jobs.threads import CPU_COUNT
from napari_cervix.slide.cache import Pixels
from napari_cervix.slide.resampling import ResampledSlide


class Tile(NamedTuple):
    """A rectangle of consecutive rows and columns of a grid."""

    rows: range
    columns: range

    @property
    def slices(self) -> tuple[slice, slice]:
        """Selects the tile from an array that has one value for each unit of the grid."""
        return slice(self.rows.start, self.rows.stop), slice(self.columns.start, self.columns.stop)


@dataclass(frozen=True)
class TileGrid:
    """A grid of square units of ``unit_px`` resampled pixels, from the slide's origin, grouped into tiles.

    A tile is at most ``tile_size`` units wide and high, and is read with ``halo`` more units on every side.
    """

    resampled: ResampledSlide
    tile_size: int
    halo: int = 0
    unit_px: int = 1

    @property
    def step(self) -> float:
        """The size of a unit in level-0 pixels."""
        return float(self.unit_px * self.resampled.scale)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns of units that cover the slide."""
        slide = self.resampled.slide
        return math.ceil(slide.height / self.step), math.ceil(slide.width / self.step)

    @property
    def core_slices(self) -> tuple[slice, slice]:
        """Removes the halo from an array that has one value for each unit that `read_tile` reads."""
        core = slice(self.halo, -self.halo or None)
        return core, core

    @property
    def core_pixel_slices(self) -> tuple[slice, slice]:
        """Removes the halo from the pixels that `read_tile` returns."""
        halo_px = self.halo * self.unit_px
        core = slice(halo_px, -halo_px or None)
        return core, core

    def list_tiles(self, box: Box | None = None) -> list[Tile]:
        """Return, row by row, tiles of the units that overlap the level-0 ``box``, by default the whole slide."""
        if box is None:
            box = self.resampled.slide.box
        left, top, right, bottom = (value / self.step for value in box.bounds)
        return split_into_tiles(range(int(top), math.ceil(bottom)), range(int(left), math.ceil(right)), self.tile_size)

    def get_tile(self, row: int, column: int) -> Tile:
        """Return the full-size tile that is ``row`` and ``column`` tiles from the origin. It may overhang the slide."""
        size = self.tile_size
        return Tile(range(row * size, (row + 1) * size), range(column * size, (column + 1) * size))

    def get_origin_px(self, tile: Tile) -> tuple[int, int]:
        """Return the (x, y) of the top-left corner of the halo of ``tile``, in resampled pixels."""
        return (tile.columns.start - self.halo) * self.unit_px, (tile.rows.start - self.halo) * self.unit_px

    def get_center(self, tile: Tile) -> tuple[float, float]:
        """Return the level-0 (x, y) of the center of ``tile``."""
        rows, columns = tile
        return (columns.start + columns.stop) / 2 * self.step, (rows.start + rows.stop) / 2 * self.step

    def get_halo_box(self, tile: Tile) -> Box:
        """Return the level-0 box of ``tile`` with its halo."""
        scale = float(self.resampled.scale)
        return Box(*(value * scale for value in (*self.get_origin_px(tile), *self._get_size_px(tile))))

    def read_tile(self, tile: Tile) -> Pixels:
        """Return the resampled pixels of ``tile`` with its halo."""
        return self.resampled.read_region(*self.get_origin_px(tile), *self._get_size_px(tile))

    def _get_size_px(self, tile: Tile) -> tuple[int, int]:
        return (len(tile.columns) + 2 * self.halo) * self.unit_px, (len(tile.rows) + 2 * self.halo) * self.unit_px


def split_into_tiles(rows: range, columns: range, tile_size: int) -> list[Tile]:
    """Partition ``rows`` and ``columns``, row by row, into tiles of at most ``tile_size`` of each."""
    return [
        Tile(rows[row : row + tile_size], columns[column : column + tile_size])
        for row, column in product(range(0, len(rows), tile_size), range(0, len(columns), tile_size))
    ]


def split_area_evenly(area: BaseGeometry, max_tile_size: float) -> list[BaseGeometry]:
    """Return the non-empty parts of ``area`` in equal rectangles of at most ``max_tile_size`` of its units.

    Equal sizes keep one thread from waiting for another's last tile.
    """
    left, top, right, bottom = area.bounds
    column_count = math.ceil((right - left) / max_tile_size)
    row_count = math.ceil((bottom - top) / max_tile_size)
    tile_count = column_count * row_count
    # A small odd number of tiles would leave a thread idle.
    if 1 < tile_count < 4 * CPU_COUNT and tile_count % 2:
        row_count += 1
    x_ranges = pairwise(np.linspace(left, right, column_count + 1))
    y_ranges = pairwise(np.linspace(top, bottom, row_count + 1))
    tiles = [shapely.box(x0, y0, x1, y1) for (y0, y1), (x0, x1) in product(y_ranges, x_ranges)]
    return [part for part in shapely.intersection(area, tiles) if part.area]
