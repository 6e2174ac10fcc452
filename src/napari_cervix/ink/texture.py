"""Distinguishing ink from a dense cell clump of the same color: at high magnification, only ink is smooth."""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.rasterization import fill_polygons
from napari_cervix.geometry.transforms import create_similarity, create_translation, transform_geometry
from napari_cervix.imaging.color import apply_white_balance, compute_min_channel
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

TEXTURE_MPP = 3.6
MAX_TEXTURE_MPP = 8.0
"""A coarser scan does not resolve cells."""
TEXTURE_RADIUS_UM = 10
SAMPLE_COUNT = 5
SAMPLE_SIZE_UM = 200
DECISIVE_VOTE_MARGIN = 2
MAX_INK_ROUGHNESS = 0.08


def has_ink_texture(slide: Slide, polygon: BaseGeometry) -> bool:
    """Return whether most of ``polygon``, in µm, is smooth. This is true of any scan too coarse to resolve cells."""
    if slide.require_mpp() > MAX_TEXTURE_MPP:
        return True
    resampled = ResampledSlide.from_mpp(slide, max(TEXTURE_MPP, slide.require_mpp()))
    interior = polygon.buffer(-0.6 * polygon.area / polygon.length)
    if interior.is_empty:
        return False
    fractions = np.arange(SAMPLE_COUNT) / SAMPLE_COUNT
    centers_um = shapely.get_coordinates(shapely.line_interpolate_point(interior.boundary, fractions, normalized=True))
    size_px = round(SAMPLE_SIZE_UM / resampled.mpp)
    vote_margin = 0
    for left, top in (centers_um / resampled.mpp - size_px / 2).astype(int).tolist():
        interior_mask = rasterize_in_window(interior, left, top, resampled.mpp, (size_px, size_px))
        if interior_mask.any():
            rgb = apply_white_balance(resampled.read_region(left, top, size_px, size_px).rgb, slide.background_color)
            vote_margin += 1 if _measure_roughness(rgb, interior_mask, resampled.mpp) < MAX_INK_ROUGHNESS else -1
        # Reading dominates the cost, and a crowded slide has dozens of clumps to reject.
        if abs(vote_margin) == DECISIVE_VOTE_MARGIN:
            break
    return vote_margin > 0


def rasterize_in_window(polygon: BaseGeometry, left: int, top: int, mpp: float, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask of ``polygon``, in µm, for the window of ``shape`` at pixel (``left``, ``top``) at ``mpp``."""
    um_to_window = create_translation(-left, -top) @ create_similarity(1 / mpp)
    return fill_polygons(transform_geometry(um_to_window, polygon), shape)


def _measure_roughness(balanced_rgb: np.ndarray, mask: np.ndarray, mpp: float) -> float:
    """Return the cell-scale contrast of the most absorbed channel. Ink attenuates that contrast, and adds none."""
    min_channel = compute_min_channel(balanced_rgb)
    detail = cv2.absdiff(min_channel, cv2.medianBlur(min_channel, 2 * round(TEXTURE_RADIUS_UM / mpp) + 1))
    return float(detail[mask].mean() / (min_channel[mask].mean() + 25))
