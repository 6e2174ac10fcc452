"""Reading a slide through a transform: one region of it, or a whole pyramid in another slide's coordinates."""

import math
from fractions import Fraction

import numpy as np

from napari_cervix.geometry.transforms import create_similarity, create_translation, get_scale, transform_points
from napari_cervix.imaging.warping import warp_image
from napari_cervix.slide.cache import Pixels
from napari_cervix.slide.readers.base import NativeLevel, SlideReader
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

LEVEL_TOLERANCE_OCTAVES = 0.25
"""Without it, a scale just under a power of two would read four times the pixels."""


def read_warped_region(slide: Slide, output_to_slide: np.ndarray, width: int, height: int) -> Pixels:
    """Return ``width`` by ``height`` pixels, which the matrix ``output_to_slide`` maps to level 0 of ``slide``.

    Outside the slide they have its background color.
    """
    downsample = 2 ** max(0, math.floor(math.log2(get_scale(output_to_slide)) + LEVEL_TOLERANCE_OCTAVES))
    output_to_level = create_similarity(1 / downsample) @ output_to_slide
    corners = transform_points(output_to_level, [(0, 0), (width, 0), (0, height), (width, height)])
    left, top = (np.floor(corners.min(0)).astype(int) - 1).tolist()
    right, bottom = (np.ceil(corners.max(0)).astype(int) + 1).tolist()
    rgb, unreadable = ResampledSlide(slide, Fraction(downsample)).read_region(left, top, right - left, bottom - top)
    output_to_region = create_translation(-left, -top) @ output_to_level
    if unreadable is not None:
        unreadable = warp_image(unreadable.astype(np.uint8), output_to_region, width, height) > 0
    return Pixels(warp_image(rgb, output_to_region, width, height), unreadable)


class AlignedReader(SlideReader):
    """Reads ``moving_slide``, through the matrix ``moving_to_fixed``, with the pyramid levels of ``fixed_slide``."""

    def __init__(self, moving_slide: Slide, moving_to_fixed: np.ndarray, fixed_slide: Slide) -> None:
        self._moving_slide = moving_slide
        self._fixed_to_moving = np.linalg.inv(moving_to_fixed)
        self.levels = [
            NativeLevel(level.width, level.height, 2.0**index) for index, level in enumerate(fixed_slide.pyramid.levels)
        ]

    def read_block(self, level: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        level_to_moving = self._fixed_to_moving @ create_similarity(self.levels[level].downsample)
        return read_warped_region(self._moving_slide, level_to_moving @ create_translation(x, y), width, height).rgb
