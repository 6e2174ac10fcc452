"""The two ways in which an NDPI stores a level: one JPEG with restart markers, or tiles of JPEG XR."""

import threading
from itertools import product
from pathlib import Path
from typing import BinaryIO

import numpy as np
import simplejpeg
import tifffile

from napari_cervix.slide.errors import UnreadableBlockError
from napari_cervix.slide.readers.jpeg import (
    END_OF_IMAGE,
    FIRST_RESTART,
    MARKER_PREFIX,
    RESTART_MARKER_COUNT,
    JpegHeader,
    renumber_restart_markers,
)

STRIP_OFFSETS_TAG = 273
STRIP_BYTE_COUNTS_TAG = 279
MCU_STARTS_TAG = 65426
MCU_STARTS_HIGH_TAG = 65432
MIN_BLOCK_WIDTH_PX = 512
MIN_BLOCK_HEIGHT_PX = 256
MAX_TILE_PIXELS = 2**26
"""Of a tile or a segment, which must be decoded at once."""
MAX_HEADER_BYTES = 65536
SCAN_CHUNK_BYTES = 2**24


class JpegStripLevel:
    """A JPEG whose segments, the data between restart markers, form a grid.

    OpenSlide decodes the segments one by one. Here the segments of a block are joined and decoded at once.
    """

    def __init__(self, path: Path, file: BinaryIO, page: tifffile.TiffPage) -> None:
        """Parse ``page`` of the open ``file`` at ``path``, and raise `ValueError` if its segments are not a grid."""
        self._path = path
        self._strip_offset = int(page.tags[STRIP_OFFSETS_TAG].value[0])
        self._strip_length = int(page.tags[STRIP_BYTE_COUNTS_TAG].value[0])
        file.seek(self._strip_offset)
        header = JpegHeader.parse(file.read(MAX_HEADER_BYTES))
        self._header = header
        # Scanners misstate the size of a tiny level in the TIFF, and cannot state that of a huge one in the JPEG.
        if header.restart_interval:
            mcu_width, mcu_height = header.mcu_size
            self.width = page.imagewidth
            self.height = page.imagelength
            self._segment_width = header.restart_interval * mcu_width
            self._segment_height = mcu_height
            if _compute_ceiling_quotient(self.width, mcu_width) % header.restart_interval:
                raise ValueError(f"its restart interval {header.restart_interval} does not divide a row")
        else:
            self.width, self.height = header.image_size
            self._segment_width, self._segment_height = header.image_size
        self._column_count = _compute_ceiling_quotient(self.width, self._segment_width)
        self._segment_count = self._column_count * _compute_ceiling_quotient(self.height, self._segment_height)
        _validate_tile_size(self._segment_width, self._segment_height)
        if not 0 < 2 * self._segment_count < self._strip_length <= file.seek(0, 2):
            raise ValueError(f"its strip of {self._strip_length} bytes does not fit its size or the file")
        self.reductions = [
            factor for factor in (1, 2, 4, 8) if not (self._segment_width % factor or self._segment_height % factor)
        ]
        self._segment_offsets = self._read_segment_offsets(page)
        self._scan_lock = threading.Lock()

    def _read_segment_offsets(self, page: tifffile.TiffPage) -> np.ndarray | None:
        """Return the stated offset of each segment in the strip and the strip's length, or None if any is missing."""
        offsets = np.array([len(self._header.data)])
        if self._header.restart_interval:
            low_words = np.asarray(page.tags.valueof(MCU_STARTS_TAG, 0), np.int64)
            high_words = np.asarray(page.tags.valueof(MCU_STARTS_HIGH_TAG, 0), np.int64)
            offsets = low_words + (high_words << 32)
        return np.append(offsets, self._strip_length) if offsets.size == self._segment_count else None

    def get_block_size(self, reduction: int) -> tuple[int, int]:
        """Return the width and height of a block of whole segments, decoded at 1/``reduction`` of their size."""
        segment_width = self._segment_width // reduction
        segment_height = self._segment_height // reduction
        return segment_width * _compute_ceiling_quotient(MIN_BLOCK_WIDTH_PX, segment_width), max(
            segment_height, MIN_BLOCK_HEIGHT_PX
        )

    def read_block(self, reduction: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        """Return RGB uint8 of a rectangle in the pixels of this level divided by ``reduction``."""
        segment_width = self._segment_width // reduction
        segment_height = self._segment_height // reduction
        columns = _get_index_range(x, width, segment_width)
        rows = _get_index_range(y, height, segment_height)
        # Opening the file for each block costs microseconds, and is safe across threads, forks and reconnections.
        with self._path.open("rb", buffering=0) as file:
            jpeg = self._join_segments(file, rows, columns)
        rgb = simplejpeg.decode_jpeg(
            jpeg, min_width=len(columns) * segment_width, min_height=len(rows) * segment_height
        )
        return rgb[y % segment_height :, x % segment_width :][:height, :width]

    def _join_segments(self, file: BinaryIO, rows: range, columns: range) -> bytearray:
        """Return a complete JPEG of the segments in ``rows`` and ``columns``."""
        with self._scan_lock:
            if self._segment_offsets is None:
                self._segment_offsets = self._scan_segment_offsets(file)
            offsets = self._segment_offsets
        boundaries = offsets[np.array(rows)[:, None] * self._column_count + columns.start + np.arange(len(columns) + 1)]
        lengths = np.diff(boundaries)
        max_length = 4096 + 8 * self._segment_width * self._segment_height
        if lengths.min() < 2 or boundaries.max() > self._strip_length or lengths.max() > max_length:
            raise UnreadableBlockError("a segment has an invalid offset")
        jpeg = bytearray(
            self._header.encode_with_size(len(columns) * self._segment_width, len(rows) * self._segment_height)
        )
        segment_ends = (len(jpeg) + lengths.cumsum()).tolist()
        for start, stop in boundaries[:, [0, -1]].tolist():
            file.seek(self._strip_offset + start - 2)
            data = memoryview(file.read(stop - start + 2))
            # Corruption that begins in the previous block may leave this one decodable but wrong.
            if start != offsets[0] and data[:1] != b"\xff":
                raise UnreadableBlockError("a restart marker is missing")
            jpeg += data[2:]
        if self._header.restart_interval:
            if len(jpeg) != segment_ends[-1] or any(jpeg[end - 2] != MARKER_PREFIX for end in segment_ends):
                raise UnreadableBlockError("a restart marker is missing")
            renumber_restart_markers(jpeg, segment_ends)
            jpeg[-1] = END_OF_IMAGE
        return jpeg

    def _scan_segment_offsets(self, file: BinaryIO) -> np.ndarray:
        """Find the offsets that the file does not state. Those after a missing marker are unknown, and set to 0."""
        offset_chunks = [np.array([len(self._header.data)])]
        number_chunks = []
        for chunk_offset in range(len(self._header.data), self._strip_length, SCAN_CHUNK_BYTES):
            file.seek(self._strip_offset + chunk_offset)
            data = np.frombuffer(file.read(min(SCAN_CHUNK_BYTES + 1, self._strip_length - chunk_offset)), np.uint8)
            marker_indices = np.flatnonzero(data[:-1] == MARKER_PREFIX) + 1
            restart_indices = marker_indices[data[marker_indices] >> 3 == FIRST_RESTART >> 3]
            offset_chunks.append(chunk_offset + restart_indices + 1)
            number_chunks.append(data[restart_indices] - FIRST_RESTART)
        offsets = np.concatenate(offset_chunks)
        marker_numbers = np.concatenate(number_chunks)
        mismatches = np.flatnonzero(marker_numbers != np.arange(len(marker_numbers)) % RESTART_MARKER_COUNT)
        if len(offsets) == self._segment_count and not len(mismatches):
            return np.append(offsets, self._strip_length)
        # Eight consecutive missing markers leave no gap in the numbers, so without a gap no offset can be trusted.
        valid_count = min(int(mismatches[0]) + 1, self._segment_count) if len(mismatches) else 0
        return np.pad(offsets[:valid_count], (0, self._segment_count + 1 - valid_count))


class JpegXrTileLevel:
    """A grid of JPEG XR tiles, which are decoded only at full size."""

    reductions = (1,)

    def __init__(self, path: Path, page: tifffile.TiffPage) -> None:
        self._path = path
        self.width = page.imagewidth
        self.height = page.imagelength
        self._tile_width = page.tilewidth or self.width
        self._tile_height = page.tilelength or self.height
        self._tile_byte_ranges = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        self._column_count = _compute_ceiling_quotient(self.width, self._tile_width)
        expected_count = self._column_count * _compute_ceiling_quotient(self.height, self._tile_height)
        if len(self._tile_byte_ranges) != expected_count:
            raise ValueError(f"TileOffsets has {len(self._tile_byte_ranges)} entries, expected {expected_count}")
        _validate_tile_size(self._tile_width, self._tile_height)

    def get_block_size(self, reduction: int) -> tuple[int, int]:
        """Return the width and height of a block of whole tiles."""
        return (
            self._tile_width * _compute_ceiling_quotient(MIN_BLOCK_WIDTH_PX, self._tile_width),
            self._tile_height * _compute_ceiling_quotient(MIN_BLOCK_WIDTH_PX, self._tile_height),
        )

    def read_block(self, reduction: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        """Return RGB uint8 of a rectangle in the pixels of this level."""
        tile_width = self._tile_width
        tile_height = self._tile_height
        columns = _get_index_range(x, width, tile_width)
        rows = _get_index_range(y, height, tile_height)
        max_length = 4096 + 16 * tile_width * tile_height
        rgb = np.full((len(rows) * tile_height, len(columns) * tile_width, 3), 255, np.uint8)
        with self._path.open("rb") as file:
            for row, column in product(rows, columns):
                offset, length = self._tile_byte_ranges[row * self._column_count + column]
                # A tile without data was not scanned.
                if length:
                    file.seek(offset)
                    tile = _decode_jpeg_xr(file.read(min(length, max_length)))[:tile_height, :tile_width]
                    top = (row - rows.start) * tile_height
                    left = (column - columns.start) * tile_width
                    rgb[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
        return rgb[y % tile_height :, x % tile_width :][:height, :width]


def _decode_jpeg_xr(data: bytes) -> np.ndarray:
    """Return the 8 high bits of each sample. The tile's own sample format is used, as the TIFF may misstate it."""
    import imagecodecs

    try:
        pixels = np.atleast_3d(imagecodecs.jpegxr_decode(data))[..., :3]
    except imagecodecs.JpegxrError as error:
        raise UnreadableBlockError(str(error)) from error
    return pixels >> 8 * (pixels.itemsize - 1)


def _validate_tile_size(width: int, height: int) -> None:
    if width * height > MAX_TILE_PIXELS:
        raise ValueError(f"its tile size {width} by {height} exceeds the limit of {MAX_TILE_PIXELS:,} pixels")


def _get_index_range(start: int, length: int, tile_size: int) -> range:
    return range(start // tile_size, _compute_ceiling_quotient(start + length, tile_size))


def _compute_ceiling_quotient(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
