"""Deciding whether the edge in a small window is that of ink, which is defocused or regular, or that of cells."""

import math

import cv2
import numpy as np

EDGE_HALF_WIDTH_UM = 30
NORMAL_SIGMA_UM = 18
EDGE_CONTRAST_RANGE = (0.03, 0.3)
"""The edge is measured between these fractions of the way from ink to background, which excludes most nearby cells."""
MAX_IRREGULARITY = 0.08
RAMP_CONTRAST_RANGE = (0.05, 0.5)
RAMP_MEDIAN_RADIUS_UM = 15
MAX_RAMP_TEXTURE = 0.1
MAX_RAMP_GRADIENT_PER_UM = 0.07
"""Of `LOG_INTENSITY`. Black ink blurred by 10 µm has about 0.055, and a cell group 0.1 to 0.25."""
LOG_INTENSITY = np.log(np.arange(256, dtype=np.float32) + 15)
"""By gray level. The offset keeps noise in opaque areas from counting as texture."""


def has_ink_edge(min_channel: np.ndarray, inside_mask: np.ndarray, mpp: float) -> bool:
    """Return whether the edge at the center of the window ``min_channel`` is regular or defocused."""
    if not inside_mask.any():
        return False
    ink_level = float(np.median(min_channel[inside_mask]))
    if _measure_irregularity(min_channel, ink_level, mpp) < MAX_IRREGULARITY:
        return True
    # Cells under the edge make it irregular, but leave most of a defocused ramp smooth and shallow.
    ramp_mask = _find_ramp(min_channel, inside_mask, ink_level, mpp)
    if not ramp_mask.any():
        return False
    texture = measure_texture(min_channel, round(RAMP_MEDIAN_RADIUS_UM / mpp))
    gradient_per_um = np.abs(_compute_gradient(LOG_INTENSITY[min_channel], 0.7)) / mpp
    is_smooth = np.median(texture[ramp_mask]) < MAX_RAMP_TEXTURE
    return bool(is_smooth and np.median(gradient_per_um[ramp_mask]) < MAX_RAMP_GRADIENT_PER_UM)


def _find_ramp(min_channel: np.ndarray, inside_mask: np.ndarray, ink_level: float, mpp: float) -> np.ndarray:
    """Return the mask of the darker half of the transition from ink to background, near the window's center."""
    median = cv2.medianBlur(min_channel, 2 * round(RAMP_MEDIAN_RADIUS_UM / mpp) + 1)
    distance_um = mpp * cv2.distanceTransform((~inside_mask).view(np.uint8), cv2.DIST_L2, 5)
    depth_um = mpp * cv2.distanceTransform(inside_mask.view(np.uint8), cv2.DIST_L2, 5)
    is_background = distance_um > 2.5 * EDGE_HALF_WIDTH_UM
    background_level = float(np.median(median[is_background])) if is_background.any() else 255
    low, high = (ink_level + fraction * (background_level - ink_level) for fraction in RAMP_CONTRAST_RANGE)
    is_central = np.abs(np.arange(len(min_channel)) - len(min_channel) / 2) * mpp < 2 * EDGE_HALF_WIDTH_UM
    is_near_edge = ~is_background & (depth_um < EDGE_HALF_WIDTH_UM) & np.outer(is_central, is_central)
    return is_near_edge & (median > low) & (median < high)


def _measure_irregularity(min_channel: np.ndarray, ink_level: float, mpp: float) -> float:
    """Return the RMS sine of the angle between the gradient and the smoothed edge's normal, at the window's center.

    It is near 0 for a smooth edge, whatever its blur and curvature.
    """
    contrast = (min_channel.astype(np.float32) - ink_level) / max(255 - ink_level, 1)
    edge = contrast.clip(*EDGE_CONTRAST_RANGE)
    gradient = _compute_gradient(edge, 0.8)
    normal_angle = np.angle(_compute_gradient(edge, NORMAL_SIGMA_UM / mpp))
    tangential_gradient = (gradient * np.exp(-1j * normal_angle)).imag
    kernel = cv2.getGaussianKernel(len(edge), EDGE_HALF_WIDTH_UM / mpp)
    weights = kernel @ kernel.T
    total_energy = np.sum(weights * np.abs(gradient) ** 2)
    if total_energy == 0:
        return 1.0
    return math.sqrt(np.sum(weights * tangential_gradient**2) / total_energy)


def _compute_gradient(image: np.ndarray, sigma_px: float) -> np.ndarray:
    """Return d/dx + i d/dy of the smoothed ``image``, per pixel."""
    smoothed = cv2.GaussianBlur(image, (0, 0), sigma_px)
    x_gradient = cv2.Scharr(smoothed, cv2.CV_32F, 1, 0, scale=1 / 32)
    y_gradient = cv2.Scharr(smoothed, cv2.CV_32F, 0, 1, scale=1 / 32)
    return x_gradient + 1j * y_gradient


def measure_texture(gray: np.ndarray, radius_px: int) -> np.ndarray:
    """Return each pixel's absolute difference in optical density from the local median."""
    median: np.ndarray = cv2.medianBlur(gray, 2 * radius_px + 1)
    return np.abs(LOG_INTENSITY[gray] - LOG_INTENSITY[median])
