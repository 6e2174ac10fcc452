"""The reader of Hamamatsu's NDPI. OpenSlide is slower, shows only the focal plane at 0, and rejects JPEG XR."""

import copy
import io
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import Image, ImageCms

from napari_cervix.slide.errors import UnreadableBlockError
from napari_cervix.slide.readers.base import UM_PER_INCH, NativeLevel, SlideReader
from napari_cervix.slide.readers.ndpi_levels import JpegStripLevel, JpegXrTileLevel

MAGNIFICATION_TAG = 65421
X_OFFSET_TAG = 65422
Y_OFFSET_TAG = 65423
FOCAL_OFFSET_TAG = 65424
JPEG_XR_COMPRESSION = 22610
MACRO_MAGNIFICATION = -1
"""Identifies the photograph of the whole slide with its label."""
MAX_PAGE_COUNT = 2000
ASPECT_RATIO_TOLERANCE = 0.05
UM_PER_RESOLUTION_UNIT = {2: UM_PER_INCH, 3: 10000}

type StoredLevel = JpegStripLevel | JpegXrTileLevel


class _ReducedLevel(NamedTuple):
    """A stored level that libjpeg decodes at 1, 1/2, 1/4 or 1/8 of its size."""

    stored: StoredLevel
    reduction: int

    @property
    def size(self) -> tuple[int, int]:
        return self.stored.width // self.reduction, self.stored.height // self.reduction


class NdpiReader(SlideReader):
    """The default plane is the one nearest to the scanner's own focus."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file, tifffile.TiffFile(file, is_ndpi=True) as tiff:
            pages_by_offset: dict[int, list[tifffile.TiffPage]] = {}
            self._macro_image: StoredLevel | None = None
            for page in _read_pages(file, tiff):
                magnification = page.tags.valueof(MAGNIFICATION_TAG, 0)
                if magnification > 0:
                    pages_by_offset.setdefault(int(page.tags.valueof(FOCAL_OFFSET_TAG, 0)), []).append(page)
                elif magnification == MACRO_MAGNIFICATION:
                    with suppress(ValueError):
                        self._macro_image = _open_stored_level(path, file, page)
            self.plane_offsets_nm = sorted(pages_by_offset)
            self._default_index = int(np.abs(self.plane_offsets_nm).argmin())
            self._levels_by_plane = [
                _build_plane_levels(path, file, pages_by_offset[offset]) for offset in self.plane_offsets_nm
            ]
            default_pages = pages_by_offset[self.plane_offsets_nm[self._default_index]]
            self._read_metadata(max(default_pages, key=lambda page: page.imagewidth).tags)
        if len({levels[0].size for levels in self._levels_by_plane}) > 1:
            raise ValueError("its focal planes differ in size")
        self.planes = range(-self._default_index, len(self.plane_offsets_nm) - self._default_index)
        self._activate_plane(0)

    def _read_metadata(self, tags: tifffile.TiffTags) -> None:
        x_pixels, x_units = tags.valueof("XResolution", (0, 1))
        y_pixels, y_units = tags.valueof("YResolution", (0, 1))
        um_per_unit = UM_PER_RESOLUTION_UNIT.get(tags.valueof("ResolutionUnit"))
        if x_pixels and y_pixels and um_per_unit:
            self.stated_mpp_xy = um_per_unit * x_units / x_pixels, um_per_unit * y_units / y_pixels
        self.scanner = f"hamamatsu {tags.valueof('Model', '')}".strip()
        self.center_offset_nm = int(tags.valueof(X_OFFSET_TAG, 0)), int(tags.valueof(Y_OFFSET_TAG, 0))
        """The (x, y) of the image's center, from the center of the physical slide."""
        if profile := tags.valueof("InterColorProfile"):
            self.set_icc_profile(ImageCms.ImageCmsProfile(io.BytesIO(profile)))

    def _activate_plane(self, plane: int) -> None:
        self._reduced_levels = self._levels_by_plane[self._default_index + plane]
        full_width = self._reduced_levels[0].stored.width
        self.levels = [
            NativeLevel(*level.size, level.reduction * full_width / level.stored.width)
            for level in self._reduced_levels
        ]

    def select_plane(self, plane: int) -> SlideReader:
        reader = copy.copy(self)
        reader._activate_plane(plane)
        return reader

    def get_block_size(self, level: int) -> tuple[int, int]:
        stored, reduction = self._reduced_levels[level]
        return stored.get_block_size(reduction)

    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        stored, reduction = self._reduced_levels[level]
        try:
            rgb = stored.read_block(reduction, x, y, width, height)
        except (OSError, ValueError) as error:
            raise UnreadableBlockError(str(error)) from error
        return self.convert_to_srgb(Image.fromarray(rgb)) if self.icc_transform else rgb

    def read_label_image(self) -> np.ndarray | None:
        if self._macro_image:
            with suppress(OSError, ValueError, UnreadableBlockError):
                return self._macro_image.read_block(1, 0, 0, self._macro_image.width, self._macro_image.height)
        return None


def _read_pages(file: BinaryIO, tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    pages = [page.aspage() for page in islice(tiff.pages, MAX_PAGE_COUNT)]
    if len(pages) == MAX_PAGE_COUNT:
        raise ValueError(f"it has {MAX_PAGE_COUNT:,} images or more, the limit")
    # tifffile silently stops at an invalid offset to the next page, which could hide focal planes.
    file.seek(pages[-1].offset + 2 + 12 * len(pages[-1].tags))
    if file.read(8) != bytes(8):
        raise ValueError("its list of images is truncated")
    return pages


def _open_stored_level(path: Path, file: BinaryIO, page: tifffile.TiffPage) -> StoredLevel:
    if page.compression == JPEG_XR_COMPRESSION:
        return JpegXrTileLevel(path, page)
    return JpegStripLevel(path, file, page)


def _build_plane_levels(path: Path, file: BinaryIO, pages: list[tifffile.TiffPage]) -> list[_ReducedLevel]:
    """Return every level that can be decoded from the ``pages`` of one focal plane, largest first."""
    base_page, *smaller_pages = sorted(pages, key=lambda page: -page.imagewidth)
    base_level = _open_stored_level(path, file, base_page)
    stored_levels = [base_level]
    for page in smaller_pages:
        # An invalid smaller level is skipped, since the pyramid can compute it from a larger one.
        with suppress(ValueError):
            level = _open_stored_level(path, file, page)
            if abs(level.height * base_level.width / level.width / base_level.height - 1) < ASPECT_RATIO_TOLERANCE:
                stored_levels.append(level)
    levels_by_width = {
        level.width // reduction: _ReducedLevel(level, reduction)
        for level in stored_levels
        for reduction in level.reductions
        if min(level.width, level.height) >= reduction
    }
    return [levels_by_width[width] for width in sorted(levels_by_width, reverse=True)]
