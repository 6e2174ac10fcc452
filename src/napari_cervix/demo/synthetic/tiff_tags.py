"""The TIFF image file directories (IFDs) of an NDPI, which tifffile cannot write."""

import io
import struct
from typing import BinaryIO

import numpy as np

from napari_cervix.slide.readers.ndpi import MAGNIFICATION_TAG
from napari_cervix.slide.readers.ndpi_levels import STRIP_BYTE_COUNTS_TAG, STRIP_OFFSETS_TAG

# TIFF field types.
ASCII = 2
SHORT = 3
LONG = 4
RATIONAL = 5
SLONG = 9
FLOAT = 11
_DTYPES = {SHORT: "<u2", LONG: "<u4", RATIONAL: "<u4", SLONG: "<i4", FLOAT: "<f4"}
_ITEM_BYTES = {ASCII: 1, SHORT: 2, LONG: 4, RATIONAL: 8, SLONG: 4, FLOAT: 4}

type Tag = tuple[int, object]
"""A field type and a value."""
type Tags = dict[int, Tag]
"""By tag code."""


def create_image_tags(width: int, height: int, offset: int, length: int) -> Tags:
    """Return the tags of a 4:4:4 JPEG of ``width`` by ``height`` pixels, stored in ``length`` bytes at ``offset``."""
    return {
        256: (LONG, width),  # ImageWidth
        257: (LONG, height),  # ImageLength
        258: (SHORT, (8, 8, 8)),  # BitsPerSample
        259: (SHORT, 7),  # Compression: JPEG
        262: (SHORT, 6),  # PhotometricInterpretation: YCbCr
        STRIP_OFFSETS_TAG: (LONG, offset),
        277: (SHORT, 3),  # SamplesPerPixel
        278: (LONG, height),  # RowsPerStrip
        STRIP_BYTE_COUNTS_TAG: (LONG, length),
        530: (SHORT, (1, 1)),  # YCbCrSubSampling
    }


def create_scanner_tags(mpp: float, scanner: str, magnification: float) -> Tags:
    """Return the tags that identify an NDPI and state its ``mpp``, ``scanner`` model and ``magnification``."""
    pixels_per_cm = RATIONAL, (round(10**7 / mpp), 1000)
    return {
        271: (ASCII, "Hamamatsu"),  # Make
        272: (ASCII, scanner),  # Model
        282: pixels_per_cm,  # XResolution
        283: pixels_per_cm,  # YResolution
        296: (SHORT, 3),  # ResolutionUnit: centimeter
        65420: (SHORT, 1),  # The NDPI format flag
        MAGNIFICATION_TAG: (FLOAT, magnification),
    }


def append_ifd(file: BinaryIO, link_offset: int, tags: Tags) -> int:
    """Append ``tags`` to ``file`` as an IFD with NDPI's 64-bit extensions, and store its offset at ``link_offset``.

    Return the ``link_offset`` for the next IFD.
    """
    entries = b""
    high_words = b""
    for code, (field_type, value) in sorted(tags.items()):
        if field_type == LONG and isinstance(value, int):
            count = 1
            value_or_offset = value
        else:
            data = f"{value}\0".encode() if field_type == ASCII else np.asarray(value, _DTYPES[field_type]).tobytes()
            count = len(data) // _ITEM_BYTES[field_type]
            if len(data) <= 4:
                value_or_offset = int.from_bytes(data, "little")
            else:
                value_or_offset = file.tell()
                file.write(data)
        entries += struct.pack("<HHII", code, field_type, count, value_or_offset & 0xFFFFFFFF)
        high_words += struct.pack("<I", value_or_offset >> 32)
    ifd_offset = file.tell()
    file.write(struct.pack("<H", len(tags)) + entries + bytes(8) + high_words)
    file.seek(link_offset)
    file.write(struct.pack("<Q", ifd_offset))
    file.seek(0, io.SEEK_END)
    return ifd_offset + 2 + len(entries)
