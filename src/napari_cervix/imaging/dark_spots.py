"""A fast estimate of where nuclei are, for drawing only: it needs no model, and includes dark debris."""

import cv2
import numpy as np

MAX_SPOT_SIZE_UM = 20
SMOOTHING_UM = 1
MAX_RELATIVE_BRIGHTNESS = 0.78


def detect_dark_spots(rgb: np.ndarray, mpp: float) -> np.ndarray:
    """Return the mask of the spots in ``rgb``, at ``mpp``, that are darker than their surroundings, with a margin."""
    gray = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), SMOOTHING_UM / mpp)
    kernel_size_px = round(MAX_SPOT_SIZE_UM / mpp) | 1
    surroundings = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, np.ones((kernel_size_px, kernel_size_px), np.uint8))
    is_dark = gray < MAX_RELATIVE_BRIGHTNESS * surroundings
    return cv2.dilate(is_dark.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
