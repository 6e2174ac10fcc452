"""White balance and optical density."""

import cv2
import numpy as np


def apply_white_balance(rgb: np.ndarray, background_color: np.ndarray) -> np.ndarray:
    """Scale each channel of the (height, width, 3) uint8 image ``rgb`` so that ``background_color`` becomes white."""
    lookup_table = np.arange(256)[:, None] * (255 / np.maximum(background_color, 1))
    return cv2.LUT(rgb, lookup_table.round().clip(0, 255).astype(np.uint8)[None])


def compute_min_channel(rgb: np.ndarray) -> np.ndarray:
    """Return the (height, width) minimum over the channels of ``rgb``, much faster than ``rgb.min(2)``."""
    red, green, blue = cv2.split(rgb)
    return cv2.min(cv2.min(red, green), blue)


def compute_optical_density(intensity: np.ndarray, offset: float, full_scale: float) -> np.ndarray:
    """Return the natural-log density of ``intensity`` relative to ``full_scale``. ``offset`` keeps black finite."""
    return -np.log((intensity + offset) / full_scale)
