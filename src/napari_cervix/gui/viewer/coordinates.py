"""The only conversions between level-0 pixel coordinates and napari's: (y, x), with pixel centers on integers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_cervix.geometry.box import Box
from napari_cervix.slide.slide import Slide


def get_pixel_size(slide: Slide | None) -> float:
    """Return the size of a level-0 pixel of ``slide`` in world units: µm, or pixels if it has no scale."""
    if slide is None or not slide.mpp:
        return 1.0
    return slide.mpp


def to_data(xy: ArrayLike) -> np.ndarray:
    """Convert level-0 points ``xy``, of shape (..., 2), to a layer's data coordinates."""
    return np.asarray(xy, float)[..., ::-1] - 0.5


def to_world(xy: ArrayLike, pixel_size: float) -> np.ndarray:
    """Convert level-0 points ``xy``, of shape (..., 2), to world coordinates, given ``pixel_size`` in world units."""
    return to_data(xy) * pixel_size


def from_world(position: ArrayLike, pixel_size: float) -> np.ndarray:
    """Convert ``position``, whose last two components are world y and x, to level-0 points of shape (..., 2)."""
    return np.asarray(position, float)[..., :-3:-1] / pixel_size + 0.5


def get_layer_transform(slide: Slide, shape: tuple[int, ...] | None = None, box: Box | None = None) -> dict[str, Any]:
    """Return the ``scale``, ``translate`` and ``units`` of a layer over ``slide``.

    Without ``shape``, the layer holds `to_data` coordinates. With it, the layer is an image of that shape that spans
    ``box``, by default the whole slide.
    """
    box = box or slide.box
    step_yx = np.array([box.height, box.width]) / shape[:2] if shape else np.ones(2)
    first_center_yx = (step_yx - 1) / 2 + (box.y, box.x)
    pixel_size = get_pixel_size(slide)
    return {
        "scale": step_yx * pixel_size,
        "translate": first_center_yx * pixel_size,
        "units": "µm" if slide.mpp else "pixel",
    }
