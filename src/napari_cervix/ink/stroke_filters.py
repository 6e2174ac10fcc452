"""Extracting the connected components of an opacity image, and testing whether a pen could have drawn them.

All geometry is in µm from the slide's corner.
"""

import math

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.ink.stroke_geometry import measure_length, measure_width
from napari_cervix.ink.texture import rasterize_in_window
from napari_cervix.slide.thumbnail import Thumbnail

MIN_STROKE_WIDTH_UM = 70
MAX_STROKE_WIDTH_UM = 2600
MIN_COMPONENT_DIAMETER_UM = 100
MIN_DOT_DIAMETER_UM = 220
MIN_DOT_SOLIDITY = 0.85
MAX_DOT_INTENSITY = 115
MIN_LINE_LENGTH_UM = 500
MIN_LINE_ELONGATION = 3.5
MAX_EDGE_WIDTH_UM = 130
"""How far a stroke's blurred edge may lie from its darkest part."""
# In OpenCV's half degrees.
MIN_HEMATOXYLIN_HUE = 123
MAX_HEMATOXYLIN_HUE = 160
MIN_HEMATOXYLIN_SATURATION = 110
MAX_CLUMP_LENGTH_UM = 1500
MAX_HAIRLINE_WIDTH_UM = 180
MIN_MANUFACTURED_EDGE_UM = 9000
MANUFACTURED_EDGE_TOLERANCE_UM = 45


def extract_components(thumbnail: Thumbnail, opacity: np.ndarray) -> list[BaseGeometry]:
    """Return the parts of the uint8 image ``opacity`` that have a pen's width, outlined at half their local maximum."""
    pen_kernel = thumbnail.create_disk_kernel(max(MIN_STROKE_WIDTH_UM, 2 * thumbnail.mpp))
    opened = cv2.morphologyEx(opacity, cv2.MORPH_OPEN, pen_kernel)
    if not opened.any():
        return []
    local_maximum = cv2.dilate(opened, np.ones(thumbnail.create_disk_kernel(2 * MAX_EDGE_WIDTH_UM).shape, np.uint8))
    mask = cv2.morphologyEx((opened > local_maximum // 2).view(np.uint8), cv2.MORPH_OPEN, pen_kernel)
    components = thumbnail.extract_polygons(mask.view(bool), math.pi * MIN_COMPONENT_DIAMETER_UM**2 / 4)
    return [
        component
        for component in components
        if component.buffer(-MAX_STROKE_WIDTH_UM / 2).is_empty and not _is_manufactured_edge(thumbnail, component)
    ]


def join_components(components: list[BaseGeometry]) -> list[BaseGeometry]:
    """Merge adjacent ``components``: one line may change color, as when blue ink crosses a clump and turns black."""
    dilated = shapely.union_all(shapely.buffer(np.array(components, object), MIN_STROKE_WIDTH_UM, quad_segs=3))
    return [part for part in shapely.get_parts(dilated.buffer(-MIN_STROKE_WIDTH_UM, quad_segs=3)) if not part.is_empty]


def is_line_or_dot(thumbnail: Thumbnail, component: BaseGeometry) -> bool:
    """Return whether ``component`` is a line or a dot that is darker than its surroundings.

    A line may be faint, but a dot could be a cell clump unless it is dark and convex.
    """
    length_um = measure_length(component)
    is_line = length_um > max(MIN_LINE_LENGTH_UM, MIN_LINE_ELONGATION * measure_width(component))
    is_convex = component.area >= MIN_DOT_SOLIDITY * component.convex_hull.area
    if not is_line and (length_um < MIN_DOT_DIAMETER_UM or not is_convex):
        return False
    color = np.median(select_pixels(thumbnail, thumbnail.balanced_rgb, component), axis=0).astype(np.uint8)
    hue, saturation, _ = cv2.cvtColor(color[None, None], cv2.COLOR_RGB2HSV).ravel()
    is_hematoxylin = MIN_HEMATOXYLIN_HUE <= hue <= MAX_HEMATOXYLIN_HUE and saturation > MIN_HEMATOXYLIN_SATURATION
    is_short = length_um < MAX_CLUMP_LENGTH_UM
    if is_hematoxylin and is_short:
        return False
    surroundings = component.buffer(2 * MAX_EDGE_WIDTH_UM, quad_segs=2).difference(component)
    surrounding_intensities = select_pixels(thumbnail, thumbnail.min_channel, surroundings)
    if len(surrounding_intensities) == 0:
        return False
    max_intensity_ratio = 0.5 if is_short else 0.75
    has_contrast = color.min() < max_intensity_ratio * np.median(surrounding_intensities)
    return bool(has_contrast and (is_line or color.min() < MAX_DOT_INTENSITY))


def is_hairline(component: BaseGeometry) -> bool:
    """Return whether ``component`` is thin and straight, like a fiber, a scratch or part of the coverslip's edge."""
    return component.convex_hull.buffer(-MAX_HAIRLINE_WIDTH_UM / 2).is_empty


def select_pixels(thumbnail: Thumbnail, image: np.ndarray, polygon: BaseGeometry) -> np.ndarray:
    """Return the pixels of ``image``, which has the size of ``thumbnail``, that lie inside ``polygon``."""
    left, top, right, bottom = (np.array(polygon.bounds) / thumbnail.mpp).astype(int).clip(0)
    window = image[top : bottom + 1, left : right + 1]
    return window[rasterize_in_window(polygon, left, top, thumbnail.mpp, window.shape[:2])]


def _is_manufactured_edge(thumbnail: Thumbnail, component: BaseGeometry) -> bool:
    """Return whether ``component`` is long, and straighter or rounder than a hand draws, like a coverslip's edge."""
    min_length_um = min(MIN_MANUFACTURED_EDGE_UM, 0.9 * min(thumbnail.size) * thumbnail.mpp)
    if measure_length(component) < min_length_um:
        return False
    outline = component.exterior
    segments = np.diff(outline.simplify(MANUFACTURED_EDGE_TOLERANCE_UM).coords, axis=0)
    segment_lengths = np.linalg.norm(segments, axis=1)
    is_straight = segment_lengths[segment_lengths > min_length_um].sum() > 0.7 * outline.length
    radii = shapely.distance(shapely.points(outline.coords), component.convex_hull.centroid)
    is_circle = radii.min() > MIN_MANUFACTURED_EDGE_UM / 2 and np.ptp(radii) < 2 * MANUFACTURED_EDGE_TOLERANCE_UM
    return bool(is_circle or is_straight)
