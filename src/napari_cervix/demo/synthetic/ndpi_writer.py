"""Writing an NDPI strip by strip, in a NanoZoomer's layout: 4:4:4 JPEG levels in steps of four."""

import io
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from napari_cervix.demo.synthetic.tiff_tags import (
    LONG,
    SLONG,
    Tag,
    Tags,
    append_ifd,
    create_image_tags,
    create_scanner_tags,
)
from napari_cervix.io.atomic import write_atomically
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.readers.jpeg import END_OF_IMAGE, JpegHeader, renumber_restart_markers
from napari_cervix.slide.readers.ndpi import FOCAL_OFFSET_TAG, MACRO_MAGNIFICATION
from napari_cervix.slide.readers.ndpi_levels import MCU_STARTS_HIGH_TAG, MCU_STARTS_TAG
from napari_cervix.slide.slide import SYNTHETIC_SCANNER

STRIP_HEIGHT_PX = 512
MCU_SIZE_PX = 8
JPEG_QUALITY = 85
LIBJPEG_MAX_SIZE_PX = 65500
MPP_AT_40X = 0.228
LABEL_MPP = 64
_SEGMENT_END = re.compile(b"\xff[\xd0-\xd7\xd9]")

type StripRenderer = Callable[[int, int], np.ndarray]
"""Returns (row_count, width, 3) RGB uint8 for a first row and a row count."""


def write_ndpi(
    path: Path,
    width: int,
    height: int,
    mpp: float,
    render: StripRenderer | Mapping[int, StripRenderer],
    *,
    segment_width: int = 2048,
    scanner: str = SYNTHETIC_SCANNER,
    label_image: np.ndarray | None = None,
    tags: Mapping[int, Tag | None] | None = None,
    first_offset: int = 12,
) -> Job[None]:
    """Write a slide whose ``width`` is a multiple of ``segment_width`` and whose ``height`` is a multiple of 8.

    For a focal stack, ``render`` has a renderer for each focal offset in nm. ``tags`` adds, replaces or (with None)
    omits tags of every level. A large ``first_offset`` of the first image makes a sparse file with 64-bit offsets.
    """
    if width % segment_width or height % MCU_SIZE_PX:
        raise ValueError(
            f"width {width} and height {height} must be multiples of {segment_width} and {MCU_SIZE_PX}, "
            "or OpenSlide silently drops the partial segments"
        )
    downsamples = [
        downsample
        for downsample in (1, 4, 16, 64)
        if segment_width % (MCU_SIZE_PX * downsample) == 0 and height % (MCU_SIZE_PX * downsample) == 0
    ]
    renderers = render if isinstance(render, Mapping) else {0: render}

    def encode_strip(renderer: StripRenderer, top: int) -> list[bytes]:
        rgb = renderer(top, min(STRIP_HEIGHT_PX, height - top))
        jpegs = []
        for downsample in downsamples:
            if downsample > 1:
                rgb = cv2.resize(rgb, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
            jpegs.append(_encode_jpeg(rgb, segment_width // downsample // MCU_SIZE_PX))
        return jpegs

    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(b"II*\0" + bytes(8))
        file.seek(first_offset)
        link_offset = 4
        for focal_offset_nm, renderer in renderers.items():
            # The full-resolution level streams to the file, and the others are buffered to follow it.
            writers = [
                _LevelWriter(file if downsample == 1 else io.BytesIO(), width // downsample, height // downsample)
                for downsample in downsamples
            ]
            strips = map_in_threads(partial(encode_strip, renderer), range(0, height, STRIP_HEIGHT_PX))
            for index, jpegs in enumerate(strips):
                for writer, jpeg in zip(writers, jpegs, strict=True):
                    writer.append_strip(jpeg)
                yield Progress("Drawing the slide", index * STRIP_HEIGHT_PX, height)
            for writer, downsample in zip(writers, downsamples, strict=True):
                level_tags = {
                    **writer.finish_level(file),
                    **create_scanner_tags(mpp * downsample, scanner, 40 * MPP_AT_40X / mpp / downsample),
                    FOCAL_OFFSET_TAG: (SLONG, focal_offset_nm),
                    **(tags or {}),
                }
                link_offset = append_ifd(file, link_offset, {code: tag for code, tag in level_tags.items() if tag})
        if label_image is not None:
            offset = file.tell()
            length = file.write(_encode_jpeg(label_image, restart_interval=0))
            image_tags = create_image_tags(label_image.shape[1], label_image.shape[0], offset, length)
            append_ifd(file, link_offset, image_tags | create_scanner_tags(LABEL_MPP, scanner, MACRO_MAGNIFICATION))


class _LevelWriter:
    """Joins JPEG strips under one header, and records the offset of each restart segment."""

    def __init__(self, stream: BinaryIO, width: int, height: int) -> None:
        self._stream = stream
        self._width = width
        self._height = height
        self._segment_offsets: list[int] = []

    def append_strip(self, jpeg: bytes) -> None:
        header = JpegHeader.parse(jpeg)
        if not self._segment_offsets:
            self._segment_offsets.append(self._stream.write(header.encode_with_size(self._width, self._height)))
        data = bytearray(jpeg[len(header.data) :])
        segment_ends = [marker.end() for marker in _SEGMENT_END.finditer(data)]
        renumber_restart_markers(data, segment_ends, len(self._segment_offsets) - 1)
        self._segment_offsets += [self._segment_offsets[-1] + end for end in segment_ends]
        self._stream.write(data)

    def finish_level(self, file: BinaryIO) -> Tags:
        if isinstance(self._stream, io.BytesIO):
            file.write(self._stream.getbuffer())
        file.seek(-1, io.SEEK_CUR)
        file.write(bytes([END_OF_IMAGE]))
        offsets = np.array(self._segment_offsets[:-1])
        length = self._segment_offsets[-1]
        tags = create_image_tags(self._width, self._height, file.tell() - length, length)
        tags[MCU_STARTS_TAG] = LONG, offsets & 0xFFFFFFFF
        if length >> 32:
            tags[MCU_STARTS_HIGH_TAG] = LONG, offsets >> 32
        return tags


def _encode_jpeg(rgb: np.ndarray, restart_interval: int) -> bytes:
    if rgb.shape[1] > LIBJPEG_MAX_SIZE_PX:
        # Stacking the segments in one column changes neither their data nor their order.
        segment_width = MCU_SIZE_PX * restart_interval
        segments = rgb.reshape(-1, MCU_SIZE_PX, rgb.shape[1] // segment_width, segment_width, 3).swapaxes(1, 2)
        rgb = segments.reshape(-1, segment_width, 3)
    parameters = [
        *(cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY),
        *(cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval),
        *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
    ]
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), parameters)
    return jpeg.tobytes()
