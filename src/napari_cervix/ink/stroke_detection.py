"""Detecting pen ink. A stroke is one connected piece of it, as a polygon in µm from the slide's corner."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.transforms import create_similarity, transform_geometry
from napari_cervix.imaging.warping import warp_image
from napari_cervix.ink.cell_groups import select_certain_ink, select_pen_mark
from napari_cervix.ink.stroke_filters import (
    extract_components,
    is_hairline,
    is_line_or_dot,
    join_components,
    select_pixels,
)
from napari_cervix.ink.texture import has_ink_texture
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import STAIN_THRESHOLD, Thumbnail


class HsvRange(NamedTuple):
    """Inclusive bounds of hue (in OpenCV's half degrees), saturation and value."""

    low: tuple[int, int, int]
    high: tuple[int, int, int]


# The hue of hematoxylin lies between the blue and the red ranges.
BLUE_OR_GREEN_PEN = [HsvRange((40, 75, 0), (126, 255, 255))]
RED_PEN = [
    HsvRange((168, 190, 0), (180, 255, 255)),
    HsvRange((177, 115, 0), (180, 255, 255)),
    HsvRange((0, 115, 0), (4, 255, 255)),
]
BLACK_PEN = [HsvRange((0, 0, 0), (180, 255, 118)), HsvRange((0, 0, 0), (180, 80, 150))]
OPAQUE_BLACK_PEN = [HsvRange((0, 0, 0), (180, 255, 62))]
"""Black ink without the dark cells that it touches, which would distort the shape of a dot."""

FRINGE_WIDTH_UM = 30
MIN_ADDED_DENSITY = 0.2
MIN_CELL_DENSITY = 0.15
GAIN_MARGIN = 1.15
MAX_OPAQUE_INTENSITY = 50


def detect_ink_area(slide: Slide) -> BaseGeometry:
    """Return the area of ``slide`` that ink hides, with handwriting and the blurred fringe, in level-0 pixels."""
    candidates = detect_stroke_candidates(Thumbnail.from_slide(slide))
    strokes = [select_certain_ink(slide, candidate) for candidate in candidates]
    ink_um = shapely.union_all(strokes).buffer(FRINGE_WIDTH_UM, quad_segs=2)
    ink_px = transform_geometry(create_similarity(1 / slide.require_mpp()), ink_um)
    return ink_px.intersection(shapely.box(*slide.box.bounds))


def detect_strokes(thumbnail: Thumbnail) -> list[BaseGeometry]:
    """Return the pen strokes of one scan alone, without the thick cell groups that resemble them."""
    strokes = (select_pen_mark(thumbnail.slide, candidate) for candidate in detect_stroke_candidates(thumbnail))
    return [stroke for stroke in strokes if not stroke.is_empty]


def detect_stroke_candidates(thumbnail: Thumbnail) -> list[BaseGeometry]:
    """Return what has the color of a pen, the shape of a line or a dot, and a smooth texture in ``thumbnail``."""
    hsv = cv2.cvtColor(thumbnail.balanced_rgb, cv2.COLOR_RGB2HSV)
    candidates = []
    # One pen at a time, so that a red line is not merged with a blue clump that it touches.
    for pen in (BLUE_OR_GREEN_PEN, RED_PEN, BLACK_PEN, OPAQUE_BLACK_PEN):
        color_mask = np.max([cv2.inRange(hsv, np.array(low), np.array(high)) for low, high in pen], axis=0)
        components = extract_components(thumbnail, cv2.bitwise_and(~thumbnail.min_channel, color_mask))
        if pen in (BLACK_PEN, OPAQUE_BLACK_PEN):
            components = [component for component in components if not is_hairline(component)]
        candidates += [component for component in components if _is_stroke_candidate(thumbnail, component)]
    return join_components(candidates)


def detect_added_strokes(inked: Thumbnail, clean: Thumbnail, matrix: np.ndarray) -> list[BaseGeometry]:
    """Return the strokes, of any color, that ``inked`` has and ``clean`` lacks.

    ``matrix`` maps level-0 pixels of the inked scan to those of the clean scan.
    """
    inked_to_clean = np.linalg.inv(clean.to_level0) @ matrix @ inked.to_level0
    aligned_clean_rgb = warp_image(clean.balanced_rgb, inked_to_clean, *inked.size, fill_value=255)
    added_density = _compute_added_density(inked.balanced_rgb, aligned_clean_rgb)
    opacity = np.where(added_density > MIN_ADDED_DENSITY, 255 * (1 - np.exp(-added_density)), 0).astype(np.uint8)
    clean_min_channel = aligned_clean_rgb.min(axis=2)
    stained_mask = clean_min_channel < STAIN_THRESHOLD
    opaque_mask = clean_min_channel < MAX_OPAQUE_INTENSITY

    def is_ink(component: BaseGeometry) -> bool:
        # A blank area of the clean scan may not have been scanned, and then cells are added density too.
        # In an opaque area, such as a thick cell group, a difference in black level looks like added density.
        is_scanned = select_pixels(inked, stained_mask, component).mean() > 0.02
        if is_scanned and select_pixels(inked, opaque_mask, component).mean() < 0.8:
            return True
        return _is_stroke_candidate(inked, component) and not select_pen_mark(inked.slide, component).is_empty

    return join_components([component for component in extract_components(inked, opacity) if is_ink(component)])


def _is_stroke_candidate(thumbnail: Thumbnail, component: BaseGeometry) -> bool:
    return is_line_or_dot(thumbnail, component) and has_ink_texture(thumbnail.slide, component)


def _compute_added_density(inked_rgb: np.ndarray, clean_rgb: np.ndarray) -> np.ndarray:
    """Return the largest increase of optical density in any channel, from ``clean_rgb`` to ``inked_rgb``."""
    clean_channels = cv2.split(_compute_smoothed_density(clean_rgb))
    inked_channels = cv2.split(_compute_smoothed_density(inked_rgb))
    added_density: np.ndarray = np.zeros(clean_rgb.shape[:2], np.float32)
    for clean, inked in zip(clean_channels, inked_channels, strict=True):
        # Exposure and gamma differ between scans. Ink covers too little of a scan to bias a median.
        clean_sample = clean[::3, ::3]
        inked_sample = inked[::3, ::3]
        offset = np.median((inked_sample - clean_sample)[clean_sample <= np.median(clean_sample)])
        is_cell = clean_sample > MIN_CELL_DENSITY
        gain = np.median((inked_sample[is_cell] - offset) / clean_sample[is_cell]) if is_cell.any() else 1
        expected = GAIN_MARGIN * float(np.clip(gain, 0.5, 2)) * clean
        added_density = cv2.max(added_density, inked - float(offset) - expected)
    return added_density


def _compute_smoothed_density(rgb: np.ndarray) -> np.ndarray:
    """Smoothing tolerates a difference in focus. The offset bounds the density, as a ratio of two blacks is noise."""
    return -cv2.log((cv2.GaussianBlur(rgb, (0, 0), 1).astype(np.float32) + 15) / 270)
