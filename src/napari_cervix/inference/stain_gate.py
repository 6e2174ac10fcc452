"""Finding the parts of a white-balanced image that are stained, so that the network is not run on background."""

import cv2
import numpy as np

from napari_cervix.models.screener_spec import BLOCK_SIZE_PX

SPOT_SIZE_PX = 4
"""The size of the smallest object that could be a nucleus."""
MIN_BACKGROUND_INTENSITY = 232
"""A spot that is darker than this in any channel is stained."""
BLOCK_NEIGHBORHOOD = np.ones((3, 3), np.uint8)


def average_spots(rgb: np.ndarray) -> np.ndarray:
    """Return the mean color of each square of `SPOT_SIZE_PX` in ``rgb``."""
    return cv2.resize(rgb, None, fx=1 / SPOT_SIZE_PX, fy=1 / SPOT_SIZE_PX, interpolation=cv2.INTER_AREA)


def find_stained_blocks(spot_colors: np.ndarray) -> np.ndarray:
    """Return whether each block, or an adjacent one, has a stained spot. ``spot_colors`` is from `average_spots`."""
    background_mask = cv2.inRange(spot_colors, np.full(3, float(MIN_BACKGROUND_INTENSITY)), np.full(3, 255.0))
    return find_blocks_near(255 - background_mask, BLOCK_SIZE_PX // SPOT_SIZE_PX)


def find_blocks_near(mask: np.ndarray, block_size: int) -> np.ndarray:
    """Return whether the uint8 ``mask`` is nonzero in each block of ``block_size`` elements, or in an adjacent one."""
    block_maxima = cv2.dilate(mask, np.ones((block_size, block_size), np.uint8), anchor=(0, 0))
    return cv2.dilate(block_maxima[::block_size, ::block_size], BLOCK_NEIGHBORHOOD) > 0


def contains_stain(rgb: np.ndarray) -> bool:
    """Return whether any 3 x 3 pixels of ``rgb`` are stained on average."""
    return bool(cv2.blur(rgb, (3, 3)).min() < MIN_BACKGROUND_INTENSITY)
