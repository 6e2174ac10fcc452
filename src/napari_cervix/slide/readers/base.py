"""The interface between a slide and the reader of its file format."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

from napari_cervix.slide.errors import NonSquarePixelsError

STATED_MPP_RANGE = (0.02, 40.0)
"""The range of microscopes and overview scans. A coarser tag is a screen or print resolution, of 600 dpi or less."""
PRINT_DPI = (720, 800, 900, 960, 1000, 1200, 1440, 1500, 1600, 1800, 2000, 2400, 2880, 3000, 3600, 4800, 5760)
"""The print resolutions that lie within `STATED_MPP_RANGE`."""
DPI_TOLERANCE = 0.05
"""PNG stores whole pixels per meter, which is a step of 0.0254 dpi."""
UM_PER_INCH = 25400
MAX_PIXEL_ASPECT_RATIO = 1.15
"""A scanner's two scales differ by under 1%. Models and areas use their mean."""
DEFAULT_BLOCK_SIZE_PX = 512


class NativeLevel(NamedTuple):
    """A resolution that a reader can decode directly."""

    width: int
    height: int
    downsample: float


class SlideReader(ABC):
    """The levels and the metadata of one focal plane of a file."""

    levels: list[NativeLevel]
    """Largest first."""
    stated_mpp_xy: tuple[float, float] | None = None
    """µm per pixel in x and y, as the file states it."""
    scanner: str = ""
    planes: range = range(1)
    """The focal planes, counted from the default one."""
    icc_transform: ImageCms.ImageCmsTransform | None = None
    """From the file's color profile to sRGB."""
    fill_color: tuple[int, int, int] = (255, 255, 255)
    """The color of areas that were not scanned."""

    @abstractmethod
    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        """Return RGB uint8 of a rectangle in the pixels of ``level``, or raise `UnreadableBlockError`."""

    def get_block_size(self, level: int) -> tuple[int, int]:
        """Return the width and height of the blocks of ``level`` that are cheapest to read."""
        return DEFAULT_BLOCK_SIZE_PX, DEFAULT_BLOCK_SIZE_PX

    def select_plane(self, plane: int) -> SlideReader:
        """Return a reader of ``plane``, which is one of `planes`."""
        return self

    def read_label_image(self) -> np.ndarray | None:
        """Return the RGB photograph of the slide's label, if there is one. It may name the patient."""
        return None

    def close(self) -> None:  # noqa: B027 - a reader that holds no handle has nothing to close
        """Release the file."""

    def set_icc_profile(self, profile: ImageCms.ImageCmsProfile) -> None:
        """Make `convert_to_srgb` apply ``profile``, if it is an RGB profile."""
        if profile.profile.xcolor_space.strip() == "RGB":
            intent = ImageCms.Intent(ImageCms.getDefaultIntent(profile))
            self.icc_transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent)

    def convert_to_srgb(self, image: Image.Image) -> np.ndarray:
        """Return ``image`` as sRGB uint8, with its transparent (unscanned) areas in `fill_color`."""
        if image.has_transparency_data:
            rgba_image = image.convert("RGBA")
            image = Image.new("RGB", image.size, self.fill_color)
            image.paste(rgba_image, mask=rgba_image)
        image = image.convert("RGB")
        return np.asarray(self.icc_transform.apply(image) if self.icc_transform else image)

    def get_stated_mpp(self, path: Path) -> float | None:
        """Return the mean stated scale if it is a microscope's, or raise `NonSquarePixelsError` naming ``path``."""
        if not self.stated_mpp_xy:
            return None
        min_mpp, max_mpp = STATED_MPP_RANGE
        if not all(min_mpp <= mpp <= max_mpp for mpp in self.stated_mpp_xy):
            return None
        if all(map(_is_print_resolution, self.stated_mpp_xy)):
            return None
        mpp_x, mpp_y = self.stated_mpp_xy
        if max(mpp_x / mpp_y, mpp_y / mpp_x) > MAX_PIXEL_ASPECT_RATIO:
            raise NonSquarePixelsError(f"{path} has pixels that are far from square ({mpp_x:.3f} by {mpp_y:.3f} µm).")
        return (mpp_x + mpp_y) / 2


def _is_print_resolution(mpp: float) -> bool:
    return any(abs(UM_PER_INCH / mpp - dpi) < DPI_TOLERANCE for dpi in PRINT_DPI)
