"""The heatmap: float32 scores over the whole slide, with NaN where there is none."""

import math
import uuid
from pathlib import Path

import cv2
import numpy as np
import tifffile

from napari_cervix.geometry.box import Box
from napari_cervix.slide.slide import Slide

COLOR_RAMP = np.array([(0, 170, 255), (0, 235, 110), (150, 255, 0), (255, 255, 0)], np.float32)
"""From the threshold up to 1. It brightens monotonically, and no Pap stain has the colors of its upper half."""
UNSCREENED_COLOR = (90, 100, 115)
ALPHA_RANGE = (110, 255)
"""Over the first segment of the ramp. Most findings just above the threshold are false, so they are faint."""
MAX_LEVEL = 255
"""A color table has one entry for scores below the threshold, at index 0, and this many for the others."""
LEVELS_PER_BAND = 85
"""An outline separates the scores of each third of the ramp from lower ones."""
OUTLINE_RGBA = (0, 0, 0, 255)
LOWEST_BAND_OUTLINE_RGBA = (0, 0, 0, 110)
OUTLINE_WIDTH_PX = 2
"""On the screen, or in a report's overview."""
OVERLAY_OPACITY = 0.7


def resample_to_slide(grid_scores: np.ndarray, step: float, slide: Slide, oversampling: int) -> np.ndarray:
    """Return ``grid_scores``, whose grid overhangs ``slide``, as an image with the same edges as the slide.

    A grid element is ``step`` level-0 pixels wide, and becomes about ``oversampling`` pixels.
    """

    def compute_nearest_indices(slide_size_px: int, element_count: int) -> np.ndarray:
        pixel_count = max(1, round(oversampling * slide_size_px / step))
        centers = (np.arange(pixel_count) + 0.5) * (slide_size_px / pixel_count / step)
        return np.minimum(centers, element_count - 1).astype(int)

    row_count, column_count = grid_scores.shape
    rows = compute_nearest_indices(slide.height, row_count)
    columns = compute_nearest_indices(slide.width, column_count)
    return grid_scores.take(rows, 0).take(columns, 1)


def create_color_table() -> np.ndarray:
    """Return the (`MAX_LEVEL` + 1, 4) uint8 RGBA colors of `COLOR_RAMP`, after one transparent entry."""
    ramp_positions = np.linspace(0, len(COLOR_RAMP) - 1, MAX_LEVEL + 1)
    channels = [np.interp(ramp_positions, np.arange(len(COLOR_RAMP)), channel) for channel in COLOR_RAMP.T]
    alpha = np.interp(ramp_positions, (0, 1), ALPHA_RANGE)
    alpha[0] = 0
    return np.column_stack([*channels, alpha]).astype(np.uint8)


def quantize_scores(heatmap: np.ndarray, threshold: float) -> np.ndarray:
    """Return the uint8 color table index of each score in ``heatmap``: 0 for NaN, 0 and below ``threshold``."""
    levels = 1 + (heatmap - threshold) * ((MAX_LEVEL - 1) / max(1 - threshold, 1e-6))
    return np.where((heatmap >= threshold) & (heatmap > 0), levels, 0).astype(np.uint8)


def colorize_heatmap(heatmap: np.ndarray, threshold: float) -> np.ndarray:
    """Return ``heatmap`` as RGBA uint8: transparent below ``threshold``, and opaque gray where it is NaN."""
    rgba = create_color_table()[quantize_scores(heatmap, threshold)]
    rgba[np.isnan(heatmap)] = (*UNSCREENED_COLOR, 255)
    return rgba


def render_outlines(levels: np.ndarray, color_table: np.ndarray) -> np.ndarray:
    """Return RGBA uint8 outlines around the hot spots of ``levels``, which index ``color_table``.

    A spot gets a ring of its color inside a black one, so that even one pixel shows on any stain and on glass. In the
    lowest band it gets only a faint ring. No outline covers its own spot.
    """
    kernel = np.ones((3, 3), np.uint8)
    inner_levels: np.ndarray = cv2.dilate(levels, kernel)
    outer_levels = cv2.dilate(inner_levels, kernel)
    band_table = np.ceil(np.arange(MAX_LEVEL + 1) / LEVELS_PER_BAND).astype(np.uint8)
    bands, inner_bands, outer_bands = (cv2.LUT(image, band_table) for image in (levels, inner_levels, outer_levels))
    rgba = np.zeros((*levels.shape, 4), np.uint8)
    rgba[inner_bands > bands] = LOWEST_BAND_OUTLINE_RGBA
    rgba[outer_bands > np.maximum(inner_bands, 1)] = OUTLINE_RGBA
    is_colored = inner_bands > np.maximum(bands, 1)
    rgba[is_colored] = color_table[inner_levels[is_colored]]
    return rgba


def resample_by_maximum(heatmap: np.ndarray, box: Box, width: int, height: int) -> np.ndarray:
    """Return ``box``, in pixels of ``heatmap`` and within it, at ``width`` by ``height``. No isolated cell is lost."""
    left, top, right, bottom = box.bounds
    crop = heatmap[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
    rows = (top % 1 + np.arange(height) * (box.height / height)).astype(int)
    columns = (left % 1 + np.arange(width) * (box.width / width)).astype(int)
    return np.fmax.reduceat(np.fmax.reduceat(crop, rows, 0), columns, 1)


def downsample_heatmap(heatmap: np.ndarray, max_size_px: int) -> np.ndarray:
    """Reduce ``heatmap`` to at most ``max_size_px`` in each dimension, by maximum, so no isolated cell is lost."""
    factor = math.ceil(max(heatmap.shape) / max_size_px)
    for axis in (0, 1):
        heatmap = np.fmax.reduceat(heatmap, np.arange(0, heatmap.shape[axis], factor), axis)
    return heatmap


def overlay_heatmap(rgb: np.ndarray, heatmap: np.ndarray, threshold: float) -> np.ndarray:
    """Return ``rgb``, an image of the whole slide, blended with ``heatmap`` from ``threshold`` up."""
    height, width = rgb.shape[:2]
    heatmap_box = Box(0, 0, *heatmap.shape[::-1])
    scores = resample_by_maximum(
        heatmap, heatmap_box, math.ceil(width / OUTLINE_WIDTH_PX), math.ceil(height / OUTLINE_WIDTH_PX)
    )
    tinted_rgb = _blend_overlay(rgb, colorize_heatmap(scores, threshold), OVERLAY_OPACITY)
    return _blend_overlay(tinted_rgb, render_outlines(quantize_scores(scores, threshold), create_color_table()), 1)


def _blend_overlay(rgb: np.ndarray, rgba: np.ndarray, opacity: float) -> np.ndarray:
    height, width = rgb.shape[:2]
    rgba = cv2.resize(rgba, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    alpha = rgba[..., 3:] * np.float32(opacity / 255)
    return (rgb + alpha * (rgba[..., :3].astype(np.float32) - rgb)).astype(np.uint8)


def write_heatmap(path: Path, heatmap: np.ndarray, slide: Slide) -> None:
    """Write ``heatmap`` to the OME-TIFF file ``path``, with the pixel size that makes it span ``slide``."""
    pixel_height_um, pixel_width_um = np.array([slide.height, slide.width]) * slide.require_mpp() / heatmap.shape
    metadata = {
        "axes": "YX",
        "PhysicalSizeX": pixel_width_um,
        "PhysicalSizeY": pixel_height_um,
        "Channel": {"Name": ["abnormal"]},
        # Without a UUID, tifffile derives one from the machine's network address.
        "UUID": f"urn:uuid:{uuid.uuid4()}",
    }
    tifffile.imwrite(
        path, heatmap, ome=True, metadata=metadata, tile=(256, 256), compression="zlib", compressionargs={"level": 1}
    )
