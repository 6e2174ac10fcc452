"""Classifying strokes as rings, dots, brackets, lines or handwriting. Geometry is in µm from the slide's corner."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.ink.ring_detection import find_concavities, find_rings, find_single_stroke_ring
from napari_cervix.ink.stroke_geometry import find_connected_groups, is_dot, measure_length, measure_width
from napari_cervix.slide.thumbnail import STAIN_THRESHOLD, Thumbnail

SMUDGE_MARGIN_UM = 200
MIN_STROKE_LENGTH_UM = 150
MIN_CELL_GRADIENT = 15
MAX_CELL_GAP_UM = 1000
MAX_SCANTY_AREA_UM2 = 3e6
MAX_SPECIMEN_DISTANCE_UM = 400
MAX_GLYPH_SIZE_UM = 12000


class ClassifiedMark(NamedTuple):
    area: BaseGeometry
    """The area that the pen mark indicates."""
    kind: str
    """One of "ring", "open ring", "dotted ring", "dot", "bracket", "line" and, for the published method, "box"."""


def classify_strokes(thumbnail: Thumbnail, strokes: list[BaseGeometry], field_um: float) -> list[ClassifiedMark]:
    """Return the pen marks that ``strokes`` form, without handwriting and ink that is far from the specimen.

    A dot or a bracket indicates a circle of the diameter ``field_um``.
    """
    if not strokes:
        return []
    scan_area = shapely.box(0, 0, *np.multiply(thumbnail.size, thumbnail.mpp))
    specimen = _detect_specimen(thumbnail, strokes) or scan_area
    handwriting = _find_handwriting(strokes, specimen, scan_area)
    strokes = [stroke for stroke in strokes if stroke not in handwriting]
    rings = [ring for ring in find_rings(strokes, scan_area) if ring.area.intersects(specimen)]
    marks = [ClassifiedMark(ring.area, ring.kind) for ring in rings]
    # A stroke inside a ring, or nearly touching it, is part of that pen mark.
    ring_footprint = shapely.union_all([shape for ring in rings for shape in (ring.area, *ring.strokes)])
    # A pen makes no dot that is smaller than its tip.
    pen_width_um = min((max(map(measure_width, ring.strokes)) for ring in rings), default=0)
    min_length_um = max(MIN_STROKE_LENGTH_UM, 0.7 * pen_width_um)
    for stroke in strokes:
        if measure_length(stroke) <= min_length_um or stroke.dwithin(ring_footprint, measure_width(stroke)):
            continue
        if stroke.dwithin(specimen, MAX_SPECIMEN_DISTANCE_UM):
            marks.append(_classify_open_stroke(stroke, field_um))
    return marks


def _classify_open_stroke(stroke: BaseGeometry, field_um: float) -> ClassifiedMark:
    field = stroke.convex_hull.centroid.buffer(field_um / 2)
    if is_dot(stroke):
        return ClassifiedMark(field, "dot")
    if measure_length(stroke) <= field_um:
        return ClassifiedMark(field, "bracket")
    # One field around the center would miss the cells next to the line's ends.
    return ClassifiedMark(field.union(stroke.buffer(max(0, field_um - measure_width(stroke)) / 2)), "line")


def _detect_specimen(thumbnail: Thumbnail, strokes: list[BaseGeometry]) -> BaseGeometry:
    """Return the area that contains cells, with the gaps between them closed, without isolated specks and thin lines.

    On a scanty slide the gaps are too wide to close and every speck may be a cell, so the convex hull is used.
    """
    ink_mask = thumbnail.dilate_mask(thumbnail.rasterize_polygons(strokes), SMUDGE_MARGIN_UM)
    # A slide label is dark too, but uniform.
    gradient = cv2.morphologyEx(thumbnail.min_channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    cell_mask = (thumbnail.min_channel < STAIN_THRESHOLD) & (gradient > MIN_CELL_GRADIENT) & ~ink_mask
    if cell_mask.sum() * thumbnail.mpp**2 < MAX_SCANTY_AREA_UM2:
        rows, columns = np.nonzero(cell_mask)
        points = shapely.multipoints((np.column_stack([columns, rows]) + 0.5) * thumbnail.mpp)
        return points.convex_hull.buffer(SMUDGE_MARGIN_UM)
    dilated_mask = thumbnail.dilate_mask(cell_mask, MAX_CELL_GAP_UM)
    eroded_mask = ~thumbnail.dilate_mask(~dilated_mask, MAX_CELL_GAP_UM + SMUDGE_MARGIN_UM)
    return shapely.union_all(thumbnail.extract_polygons(thumbnail.dilate_mask(eroded_mask, SMUDGE_MARGIN_UM)))


def _find_handwriting(
    strokes: list[BaseGeometry], specimen: BaseGeometry, scan_area: BaseGeometry
) -> list[BaseGeometry]:
    """Return the groups of adjacent strokes of similar size that are shaped like letters or lie off the specimen."""
    candidates = [
        stroke
        for stroke in strokes
        if measure_length(stroke) < MAX_GLYPH_SIZE_UM and not _is_ring_on_specimen(stroke, specimen, scan_area)
    ]
    glyphs = np.array([stroke for stroke in candidates if not is_dot(stroke)], object)
    dots = np.array([stroke for stroke in candidates if is_dot(stroke)], object)
    sizes = np.array([measure_length(glyph) for glyph in glyphs])
    smaller_sizes = np.minimum.outer(sizes, sizes)
    is_adjacent = shapely.distance(glyphs[:, None], glyphs) < 0.6 * smaller_sizes
    is_similar_size = np.maximum.outer(sizes, sizes) < 4 * smaller_sizes
    handwriting = []
    for indices in find_connected_groups(is_adjacent & is_similar_size):
        ink = shapely.union_all(glyphs[indices])
        is_off_specimen = ink.convex_hull.intersection(specimen).area < 0.2 * ink.convex_hull.area
        if _is_word(glyphs[indices], is_off_specimen):
            handwriting += [*glyphs[indices], *dots[shapely.dwithin(dots, ink.convex_hull, measure_width(ink))]]
    return handwriting


def _is_word(glyphs: np.ndarray, is_off_specimen: bool) -> bool:
    # A letter often has several concavities, and a bracket has one.
    letter_count = sum(len(find_concavities(glyph, measure_width(glyph) / 2)) >= 2 for glyph in glyphs)
    if is_off_specimen:
        return letter_count >= 1 or len(glyphs) >= 2
    return letter_count >= 2 or (letter_count == 1 and len(glyphs) >= 3)


def _is_ring_on_specimen(stroke: BaseGeometry, specimen: BaseGeometry, scan_area: BaseGeometry) -> bool:
    ring = find_single_stroke_ring(stroke, scan_area)
    if ring is None or ring.area.intersection(specimen).area < 0.1 * ring.area.area:
        return False
    min_area_ratio = 0.5 if ring.kind == "ring" else 2
    return ring.area.area > min_area_ratio * stroke.area
