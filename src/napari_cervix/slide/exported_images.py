"""Recognizes the images that napari-cervix exports, by the metadata that every release has written."""

import re
import struct
from pathlib import Path

# A corrupt header is not an export: opening the file as a slide reports the cause.
_HEADER_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
)
_MASK_KEY_ENTRY = "Other nucleus"
_HEATMAP_CHANNEL = 'Name="abnormal"'
_CROP_FILENAME = re.compile(r"region-\d{2,}\.tif")


def is_derived_image(path: Path) -> bool:
    """Return whether ``path`` is an exported mask, heatmap or screenshot."""
    suffix = path.suffix.lower()
    if suffix == ".png":
        text_chunks = _read_png_text(path)
        return _MASK_KEY_ENTRY in text_chunks.get("values", "") or text_chunks.get("Software") == "napari-cervix"
    if suffix in (".tif", ".tiff"):
        description = _read_tiff_description(path)
        return "<OME" in description and (_MASK_KEY_ENTRY in description or _HEATMAP_CHANNEL in description)
    return False


def is_region_crop(path: Path) -> bool:
    """Return whether ``path`` has the filename and the ImageDescription of an exported ink region."""
    return bool(_CROP_FILENAME.fullmatch(path.name)) and _read_tiff_description(path).startswith('{"shape"')


def _read_png_text(path: Path) -> dict[str, str]:
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(path) as image:
            return {str(key): value for key, value in image.info.items() if isinstance(value, str)}
    except _HEADER_ERRORS:
        return {}


def _read_tiff_description(path: Path) -> str:
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.description
    except _HEADER_ERRORS:
        return ""
