"""Choosing the reader for a file, and reporting why there is none."""

import struct
from pathlib import Path

import openslide
from PIL import ImageCms

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.slide.discovery import IMAGE_SUFFIXES, SCANNER_SUFFIXES
from napari_cervix.slide.readers.base import SlideReader
from napari_cervix.slide.readers.image import ImageReader
from napari_cervix.slide.readers.ndpi import NdpiReader
from napari_cervix.slide.readers.openslide import OpenSlideReader

MAX_SIZE_PX = 1_000_000
MAX_PLANE_COUNT = 200
# tifffile returns whatever a corrupt tag contains, of any type.
_PARSING_ERRORS = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError, struct.error)


def open_reader(path: Path) -> SlideReader:
    """Return the reader of the default focal plane of ``path``, or raise `CervixError`."""
    reader = _create_reader(path)
    base_level = reader.levels[0]
    if max(base_level.width, base_level.height) > MAX_SIZE_PX or len(reader.planes) > MAX_PLANE_COUNT:
        raise CervixError(
            f"{path} is past the limits of {MAX_SIZE_PX:,} pixels a side and {MAX_PLANE_COUNT} focal planes."
        )
    return reader


def _create_reader(path: Path) -> SlideReader:
    with translate_os_errors(path, "read"), path.open("rb") as file:
        signature = file.read(4)
    if not signature:
        raise CervixError(f"{path} is empty.")
    vendor = openslide.OpenSlide.detect_format(path)
    suffix = path.suffix.lower()
    if vendor is None and suffix in IMAGE_SUFFIXES:
        return ImageReader(path)
    is_tiff = signature.startswith((b"II", b"MM"))
    if vendor is None and not (is_tiff and suffix in SCANNER_SUFFIXES):
        raise CervixError(f"{path} is not a slide or image in a format that napari-cervix reads.")
    try:
        return NdpiReader(path) if vendor == "hamamatsu" and is_tiff else OpenSlideReader(path)
    except (openslide.OpenSlideError, ImageCms.PyCMSError, *_PARSING_ERRORS) as error:
        detail = f" ({error})" if vendor and type(error) in (ValueError, openslide.OpenSlideError) else ""
        raise CervixError(f"{path} cannot be opened: it is damaged or only partly copied{detail}.") from error
