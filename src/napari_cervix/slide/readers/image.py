"""The reader of a microscope field saved as PNG, JPEG, BMP or TIFF."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, ImageSequence

from napari_cervix.errors import CervixError
from napari_cervix.slide.readers.base import UM_PER_INCH, NativeLevel, SlideReader

MAX_PIXELS = 150_000_000
MAX_STACK_PIXELS = 4 * MAX_PIXELS
"""Summed over the pages of a TIFF."""


class ImageReader(SlideReader):
    def __init__(self, path: Path, content: bytes | None = None, page: int = 0) -> None:
        """Decode ``page`` of the image ``path``, or of ``content`` for a file in an archive.

        The pages of a TIFF are focal planes if all have the same size.
        """
        self._path = path
        too_large_message = f"{path} has over {MAX_PIXELS // 10**6} megapixels: save it as a tiled, pyramidal TIFF."
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(path if content is None else io.BytesIO(content)) as image,
            ):
                if image.width * image.height > MAX_PIXELS:
                    raise CervixError(too_large_message)
                self._rgb = self._decode_page(image, page)
        except Image.DecompressionBombError as error:
            raise CervixError(too_large_message) from error
        except (OSError, ValueError, SyntaxError, TypeError, ImageCms.PyCMSError) as error:
            raise CervixError(f"{path} is not a complete image: it is damaged or only partly copied.") from error
        height, width, _ = self._rgb.shape
        self.levels = [NativeLevel(width, height, 1.0)]

    def _decode_page(self, image: Image.Image, page: int) -> np.ndarray:
        if image.format == "TIFF":
            page_sizes = [frame.size for frame in ImageSequence.Iterator(image)]
            if len(set(page_sizes)) == 1:
                self.planes = range(len(page_sizes))
            if len(self.planes) * image.width * image.height > MAX_STACK_PIXELS:
                raise CervixError(
                    f"{self._path} has over {MAX_STACK_PIXELS // 10**6} megapixels in its pages, the limit."
                )
            image.seek(page)
        dpi = image.info.get("dpi")
        if dpi and min(dpi) > 0:
            self.stated_mpp_xy = (UM_PER_INCH / float(dpi[0]), UM_PER_INCH / float(dpi[1]))
        if profile := image.info.get("icc_profile"):
            self.set_icc_profile(ImageCms.ImageCmsProfile(io.BytesIO(profile)))
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            # Pillow would clip these to white. Cameras often fill only 10 to 14 of the 16 bits.
            gray = np.asarray(image, np.float32)
            image = Image.fromarray((gray.clip(0) * (255 / (gray.max() or 1))).round().astype(np.uint8))
        return self.convert_to_srgb(image)

    def select_plane(self, plane: int) -> SlideReader:
        return ImageReader(self._path, page=plane)

    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        return self._rgb[y : y + height, x : x + width]
