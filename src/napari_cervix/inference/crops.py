"""The crops that the second stage classifies, from a slide or from an image. They are read one at a time."""

from collections.abc import Iterator

import cv2
import numpy as np

from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.models.screener_spec import CLASSIFIER_MPP, CROP_SIZE_PX
from napari_cervix.slide.focus_stacking import FocusStackReader
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

STRIP_WIDTH_PX = 8192
"""In level-0 pixels. The block cache holds several rows of blocks of this width."""


def read_slide_crops(slide: Slide, xy: np.ndarray) -> Iterator[np.ndarray | None]:
    """Yield the white-balanced crop at each level-0 point of ``xy``, or None if part of it is unreadable.

    If ``slide`` is all in focus, a crop comes from the one plane that the first stage selected for its nucleus.
    """
    scale = ResampledSlide.from_mpp(slide, CLASSIFIER_MPP).scale
    if isinstance(slide.reader, FocusStackReader):
        views = [slide.select_plane(plane) for plane in slide.reader.get_planes_at(xy).tolist()]
    else:
        views = [slide] * len(xy)
    for view, (x, y) in zip(views, xy.tolist(), strict=True):
        pixels = ResampledSlide(view, scale).read_centered(x, y, CROP_SIZE_PX)
        yield apply_white_balance(pixels.rgb, slide.background_color) if pixels.unreadable is None else None


def extract_image_crops(rgb: np.ndarray, xy: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the crop at each pixel position of ``xy`` in ``rgb``, which is at `CLASSIFIER_MPP` and white outside."""
    for left, top in np.round(xy - CROP_SIZE_PX / 2):
        translation = np.array([[1, 0, -left], [0, 1, -top]])
        size = CROP_SIZE_PX, CROP_SIZE_PX
        yield cv2.warpAffine(rgb, translation, size, flags=cv2.INTER_NEAREST, borderValue=(255, 255, 255))


def order_for_reading(xy: np.ndarray) -> np.ndarray:
    """Return the indices of the level-0 points ``xy`` in an order that decodes each block of a slide about once."""
    x, y = xy.T
    return np.lexsort((x, y, x // STRIP_WIDTH_PX))
