"""Areas that strokes enclose: closed, open, broken and dotted rings. All geometry is in µm."""

from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from shapely.geometry.base import BaseGeometry

from napari_cervix.ink.stroke_geometry import find_connected_groups, is_dot, measure_width

MIN_INTERIOR_WIDTH_UM = 160
MIN_OPEN_INKED_FRACTION = 0.68
"""Of an open ring's outline. A semicircle or a square bracket has about 0.6, and two thirds of a circle 0.71."""
MIN_BROKEN_INKED_FRACTION = 0.6
MIN_CLOSED_INKED_FRACTION = 0.92
FINE_PEN_WIDTH_UM = 250
MAX_FRINGE_WIDTH_UM = 130
MAX_GAP_UM = 3000
MIN_DOT_COUNT = 5


class Ring(NamedTuple):
    area: BaseGeometry
    kind: Literal["ring", "open ring", "dotted ring"]
    strokes: list[BaseGeometry]


def find_concavities(shape: BaseGeometry, pen_width_um: float) -> list[BaseGeometry]:
    """Return the holes and concavities of ``shape``, largest first, without slivers narrower than the pen."""
    concavities = []
    min_width_um = max(MIN_INTERIOR_WIDTH_UM, 0.7 * pen_width_um)
    for part in shapely.get_parts(shape.convex_hull.difference(shape)):
        if part.area > 0.7 * min_width_um**2:
            opening_radius_um = max(min_width_um / 2, min(pen_width_um, _measure_inscribed_radius(part) / 4))
            eroded_parts = shapely.get_parts(part.buffer(-opening_radius_um))
            concavities += [eroded.buffer(opening_radius_um, quad_segs=4) for eroded in eroded_parts if eroded.area]
    return sorted(concavities, key=lambda concavity: -concavity.area)


def find_single_stroke_ring(stroke: BaseGeometry, scan_area: BaseGeometry) -> Ring | None:
    """Return the ring that ``stroke`` forms by itself. The edge of ``scan_area`` closes a ring that crosses it."""
    width_um = measure_width(stroke)
    inked_fractions = {
        concavity: _measure_inked_fraction(concavity, stroke, width_um, scan_area)
        for concavity in find_concavities(stroke, width_um)
        if concavity.length > stroke.length / 16
    }
    holes = [area for area, fraction in inked_fractions.items() if fraction > MIN_CLOSED_INKED_FRACTION]
    open_areas = [
        area
        for area, fraction in inked_fractions.items()
        if MIN_OPEN_INKED_FRACTION < fraction <= MIN_CLOSED_INKED_FRACTION
    ]
    # A closed ring may have a concavity on its outside, and an open ring a small loop where the pen turned.
    if open_areas:
        largest = open_areas[0]
        if largest.length > stroke.length / 5 and largest.area > 2 * sum(hole.area for hole in holes):
            return Ring(_trim_fringe(largest, width_um), "open ring", [stroke])
    if holes:
        interiors = [_trim_fringe(hole, width_um) for hole in holes if hole.area > holes[0].area / 20]
        return Ring(shapely.union_all(interiors), "ring", [stroke])
    return None


def find_rings(strokes: list[BaseGeometry], scan_area: BaseGeometry) -> list[Ring]:
    """Return the rings that ``strokes`` form, singly or in groups, inside the rectangle ``scan_area``."""
    single_rings = {stroke: find_single_stroke_ring(stroke, scan_area) for stroke in strokes}
    rings = [ring for ring in single_rings.values() if ring and ring.kind == "ring"]
    open_strokes = np.array(
        [stroke for stroke, ring in single_rings.items() if not ring or ring.kind != "ring"], object
    )
    gaps_um = shapely.distance(open_strokes[:, None], open_strokes).astype(float)
    pending_groups = find_connected_groups(gaps_um <= MAX_GAP_UM)
    # A group that is not a ring is split at its widest gap, until only rings and single strokes remain.
    while pending_groups:
        group = pending_groups.pop()
        member_rings = [ring for ring in map(single_rings.get, open_strokes[group]) if ring]
        if len(group) == 1:
            rings += member_rings
            continue
        # The offset keeps a gap of zero from being read as a missing edge.
        tree = minimum_spanning_tree(gaps_um[np.ix_(group, group)] + 1).toarray()
        ring = _find_multi_stroke_ring(open_strokes[group], np.argwhere(tree), scan_area)
        if ring and all(ring.area.intersection(member.area).area > 0.8 * member.area.area for member in member_rings):
            rings.append(ring)
        else:
            pending_groups += [group[indices] for indices in find_connected_groups((tree > 0) & (tree < tree.max()))]
    return rings


def _find_multi_stroke_ring(strokes: np.ndarray, edges: np.ndarray, scan_area: BaseGeometry) -> Ring | None:
    """Return the ring that ``strokes`` form once the (n, 2) index pairs ``edges`` are bridged."""
    ink = shapely.union_all(strokes)
    width_um = float(np.median([measure_width(stroke) for stroke in strokes]))
    bridges = shapely.shortest_line(*strokes[edges.T])
    bridged_ink = shapely.union_all([ink, *shapely.buffer(bridges, width_um / 2, quad_segs=2)])
    area = next(iter(find_concavities(bridged_ink, width_um)), None)
    if area is None or area.area < 0.8 * area.convex_hull.area:
        return None
    if _measure_inked_fraction(area, bridged_ink, width_um, scan_area) < MIN_OPEN_INKED_FRACTION:
        return None
    border_strokes = strokes[shapely.dwithin(strokes, area, width_um)]
    is_mostly_lines = sum(map(is_dot, border_strokes)) < 0.7 * len(border_strokes)
    if is_mostly_lines and _measure_inked_fraction(area, ink, width_um, scan_area) > MIN_BROKEN_INKED_FRACTION:
        return Ring(_trim_fringe(area, width_um), "open ring", list(border_strokes))
    gaps_um = shapely.length(bridges)
    is_evenly_spaced = gaps_um.max() < 2.5 * np.median(gaps_um) + width_um
    if is_evenly_spaced and len(border_strokes) >= max(MIN_DOT_COUNT, 0.75 * len(strokes)):
        return Ring(area, "dotted ring", list(border_strokes))
    return None


def _measure_inked_fraction(
    area: BaseGeometry, ink: BaseGeometry, pen_width_um: float, scan_area: BaseGeometry
) -> float:
    """Return the fraction of the outline of ``area`` that follows ``ink``. The scan's edge has a low weight."""
    uninked = area.exterior.difference(ink.buffer(max(pen_width_um / 3, MIN_INTERIOR_WIDTH_UM / 4), quad_segs=2))
    length_at_edge_um = uninked.intersection(scan_area.exterior.buffer(MIN_INTERIOR_WIDTH_UM / 2)).length
    return (area.exterior.length - uninked.length) / (area.exterior.length - 0.7 * length_at_edge_um)


def _trim_fringe(area: BaseGeometry, pen_width_um: float) -> BaseGeometry:
    """Erode ``area``, since strokes are outlined at half opacity and a broad pen's ink fades out further inside."""
    fringe_um = max(0, pen_width_um - FINE_PEN_WIDTH_UM)
    return area.buffer(-min(fringe_um, MAX_FRINGE_WIDTH_UM, _measure_inscribed_radius(area) / 14))


def _measure_inscribed_radius(area: BaseGeometry) -> float:
    return shapely.maximum_inscribed_circle(area, area.length / 500).length
