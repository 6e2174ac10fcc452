"""A complete power-of-two pyramid over a file's native levels, read in cached blocks.

Level k has a downsample of exactly 2**k. Every read is assembled from one fixed grid of blocks, so a pixel has the
same value in every region that contains it.
"""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from napari_cervix.slide.cache import BlockCache, Pixels
from napari_cervix.slide.errors import UnreadableBlockError
from napari_cervix.slide.readers.base import DEFAULT_BLOCK_SIZE_PX, SlideReader

MAX_TOP_LEVEL_SIZE_PX = 512
CACHE_BYTES = 192 * 2**20
HATCH_WIDTH_PX = 16
HATCH_COLORS = np.array([(255, 0, 255), (40, 40, 40)], np.uint8)


@dataclass(frozen=True)
class PyramidLevel:
    """The size of one level, and where its pixels come from."""

    width: int
    height: int
    block_width: int = DEFAULT_BLOCK_SIZE_PX
    block_height: int = DEFAULT_BLOCK_SIZE_PX
    native_level: int | None = None
    """The index of the reader's level, or None to halve the previous pyramid level."""
    native_scale: float = 1.0
    """Native pixels per pixel of this level."""

    def get_block_rectangle(self, row: int, column: int) -> tuple[int, int, int, int]:
        """Return the x, y, width and height of the block at ``row`` and ``column``, in this level's pixels."""
        x = column * self.block_width
        y = row * self.block_height
        return x, y, min(self.block_width, self.width - x), min(self.block_height, self.height - y)


class Pyramid:
    def __init__(self, reader: SlideReader, cache: BlockCache | None = None) -> None:
        """Build the levels over ``reader``. The focal planes of a slide share one ``cache``."""
        self.reader = reader
        self.cache = cache or BlockCache(CACHE_BYTES)
        base_level = reader.levels[0]
        self.levels = [PyramidLevel(base_level.width, base_level.height, *reader.get_block_size(0), native_level=0)]
        while max(self.levels[-1].width, self.levels[-1].height) > MAX_TOP_LEVEL_SIZE_PX:
            self.levels.append(self._create_next_level())

    def _create_next_level(self) -> PyramidLevel:
        """Prefer a native level of the right size, then a slightly larger one, then halving the previous level."""
        downsample = 2 ** len(self.levels)
        expected_width = self.levels[0].width / downsample
        expected_height = self.levels[0].height / downsample
        for index, native in enumerate(self.reader.levels):
            if max(abs(native.width - expected_width), abs(native.height - expected_height)) < 2:
                return PyramidLevel(native.width, native.height, *self.reader.get_block_size(index), native_level=index)
        width = max(1, self.levels[-1].width // 2)
        height = max(1, self.levels[-1].height // 2)
        for index, native in enumerate(self.reader.levels):
            if 0.51 * downsample < native.downsample < 1.02 * downsample:
                return PyramidLevel(width, height, native_level=index, native_scale=downsample / native.downsample)
        return PyramidLevel(width, height)

    def choose_level(self, downsample: float) -> int:
        """Return the coarsest level that is at least as fine as ``downsample``, or 0 if none is."""
        return min(max(math.floor(math.log2(downsample)), 0), len(self.levels) - 1)

    def list_blocks(self, level: int, x: int, y: int, width: int, height: int) -> list[tuple[int, int]]:
        """Return the (row, column) of each block that overlaps a rectangle in the pixels of ``level``."""
        layout = self.levels[level]
        left = max(x, 0)
        top = max(y, 0)
        right = min(x + width, layout.width)
        bottom = min(y + height, layout.height)
        if left >= right or top >= bottom:
            return []
        rows = range(top // layout.block_height, math.ceil(bottom / layout.block_height))
        columns = range(left // layout.block_width, math.ceil(right / layout.block_width))
        return list(product(rows, columns))

    def read_block(self, level: int, row: int, column: int) -> Pixels:
        """Return the read-only block of ``level`` at ``row`` and ``column``."""
        key = (self.reader, level, row, column)
        return self.cache.get_or_decode(key, lambda: self._decode_block(level, row, column))

    def read_region(
        self, level: int, x: int, y: int, width: int, height: int, fill_color: np.ndarray | None = None
    ) -> Pixels:
        """Return a rectangle in the pixels of ``level``, with ``fill_color``, or the reader's, outside the slide."""
        layout = self.levels[level]
        rgb = np.empty((height, width, 3), np.uint8)
        unreadable = None
        if x < 0 or y < 0 or x + width > layout.width or y + height > layout.height:
            rgb[:] = np.full((width, 3), self.reader.fill_color if fill_color is None else fill_color, np.uint8)
        for row, column in self.list_blocks(level, x, y, width, height):
            block = self.read_block(level, row, column)
            left = column * layout.block_width - x
            top = row * layout.block_height - y
            block_height, block_width, _ = block.rgb.shape
            source_slices = np.s_[max(-top, 0) : height - top, max(-left, 0) : width - left]
            target_slices = np.s_[max(top, 0) : top + block_height, max(left, 0) : left + block_width]
            rgb[target_slices] = block.rgb[source_slices]
            if block.unreadable is not None and block.unreadable[source_slices].any():
                if unreadable is None:
                    unreadable = np.zeros((height, width), bool)
                unreadable[target_slices] = block.unreadable[source_slices]
        return Pixels(rgb, unreadable)

    def _decode_block(self, level: int, row: int, column: int) -> Pixels:
        layout = self.levels[level]
        x, y, width, height = layout.get_block_rectangle(row, column)
        if layout.native_level is None:
            return resize_pixels(self.read_region(level - 1, 2 * x, 2 * y, 2 * width, 2 * height), width, height)
        native = self.reader.levels[layout.native_level]
        left = min(round(x * layout.native_scale), native.width - 1)
        top = min(round(y * layout.native_scale), native.height - 1)
        right = min(round((x + width) * layout.native_scale), native.width)
        bottom = min(round((y + height) * layout.native_scale), native.height)
        try:
            rgb = self.reader.read_block(layout.native_level, left, top, right - left, bottom - top)
        except UnreadableBlockError:
            return Pixels(_draw_hatching(width, height), np.ones((height, width), bool))
        return resize_pixels(Pixels(rgb), width, height)


def resize_pixels(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resample ``pixels`` to ``width`` by ``height``. A pixel is unreadable if any that contributes to it is."""
    rgb, unreadable = pixels
    if rgb.shape[:2] == (height, width):
        return pixels
    interpolation = cv2.INTER_AREA if width < rgb.shape[1] else cv2.INTER_LINEAR
    if unreadable is not None:
        unreadable = cv2.resize(unreadable.astype(np.float32), (width, height), interpolation=interpolation) > 0
    return Pixels(cv2.resize(rgb, (width, height), interpolation=interpolation), unreadable)


def _draw_hatching(width: int, height: int) -> np.ndarray:
    """Return diagonal stripes that cannot be mistaken for background or cells."""
    return HATCH_COLORS[np.add.outer(np.arange(height), np.arange(width)) // HATCH_WIDTH_PX % 2]
