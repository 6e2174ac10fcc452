"""Separating ink from thick cell groups, whose interior can be as dark and as uniform as ink.

A group's edge is in the focal plane, and irregular at the scale of cells. Ink lies on the coverslip, so its edge is
defocused; at a low magnification it can be sharp, but is still regular. All geometry is in µm.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.imaging.color import apply_white_balance, compute_min_channel
from napari_cervix.ink.edge_analysis import EDGE_HALF_WIDTH_UM, has_ink_edge, measure_texture
from napari_cervix.ink.stroke_geometry import measure_length
from napari_cervix.ink.texture import MAX_TEXTURE_MPP, TEXTURE_MPP, TEXTURE_RADIUS_UM, rasterize_in_window
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

SAMPLE_SPACING_UM = 70
WINDOW_UM = 200
MIN_INK_EDGE_FRACTION = 0.35
"""Ink over crowded cells has about 0.5 or more, and a cell group 0.25 or less."""
MIN_GROUP_SAMPLE_COUNT = 4
"""A shorter run of samples without an ink edge is attributed to single cells under the ink's edge."""
MAX_ADDED_TEXTURE = 0.015
MIN_TRANSLUCENT_INTENSITY = 120
MIN_CURVED_LINE_UM = 1000
MAX_CURVED_LINE_SOLIDITY = 0.7


@dataclass(frozen=True)
class OutlineSamples:
    """Measurements at evenly spaced points of a stroke's outline."""

    points: np.ndarray
    """(n, 2)."""
    is_ink_edge: np.ndarray
    is_cell_group: np.ndarray
    """Whether each point lies in a long run without an ink edge."""
    added_texture: float
    """Cell-scale variation of optical density inside the outline, minus that outside. Ink adds none."""
    is_translucent: bool
    """Whether a quarter of the inside is bright in some channel, as under colored ink and not in an opaque group."""

    @property
    def is_mostly_ink(self) -> bool:
        return bool(self.is_ink_edge.mean() >= MIN_INK_EDGE_FRACTION)


def select_certain_ink(slide: Slide, stroke: BaseGeometry) -> BaseGeometry:
    """Return the part of ``stroke`` that screening may skip. What could be a cell group is excluded."""
    if slide.require_mpp() > MAX_TEXTURE_MPP:
        return stroke
    samples = sample_outline(slide, stroke)
    resembles_group = not samples.is_translucent and not _is_curved_line(stroke)
    if not samples.is_mostly_ink or (resembles_group and samples.added_texture > MAX_ADDED_TEXTURE):
        return shapely.Polygon()
    return _remove_cell_groups(stroke, samples)


def select_pen_mark(slide: Slide, stroke: BaseGeometry) -> BaseGeometry:
    """Return the part of ``stroke`` to read as a pen mark, which is empty for a cell group.

    A lost mark loses its region, so a long curved line is kept whatever its edge. It only loses the groups that touch
    it, which would otherwise be excluded from a ring's region, and only where that leaves it unbroken.
    """
    if slide.require_mpp() > MAX_TEXTURE_MPP:
        return stroke
    samples = sample_outline(slide, stroke)
    if not _is_curved_line(stroke):
        return stroke if samples.is_mostly_ink or samples.is_translucent else shapely.Polygon()
    if not samples.is_mostly_ink:
        return stroke
    parts = shapely.get_parts(_remove_cell_groups(stroke, samples))
    largest_part = max(parts, key=shapely.area, default=stroke)
    is_connected = largest_part.area >= 0.95 * shapely.area(parts).sum()
    is_still_closed = _measure_enclosed_area(largest_part) >= _measure_enclosed_area(stroke) / 2
    return largest_part if is_connected and is_still_closed else stroke


def _is_curved_line(stroke: BaseGeometry) -> bool:
    is_long = measure_length(stroke) > MIN_CURVED_LINE_UM
    return is_long and stroke.area < MAX_CURVED_LINE_SOLIDITY * stroke.convex_hull.area


def _measure_enclosed_area(polygon: BaseGeometry) -> float:
    return shapely.Polygon(polygon.exterior).area - polygon.area


def sample_outline(slide: Slide, stroke: BaseGeometry) -> OutlineSamples:
    """Measure ``stroke`` on a slide that is fine enough to resolve cells."""
    resampled = ResampledSlide.from_mpp(slide, max(TEXTURE_MPP, slide.require_mpp()))
    mpp = float(resampled.mpp)
    size_px = round(WINDOW_UM / mpp)
    interior = stroke.buffer(-EDGE_HALF_WIDTH_UM, quad_segs=2)
    footprint = stroke.buffer(EDGE_HALF_WIDTH_UM, quad_segs=2)
    points = []
    is_ink_edge = []
    is_cell_group = []
    inside_textures = []
    outside_textures = []
    inside_bright_masks = []
    for ring in shapely.get_rings(stroke):
        sample_count = max(MIN_GROUP_SAMPLE_COUNT, math.ceil(ring.length / SAMPLE_SPACING_UM))
        fractions = np.arange(sample_count) / sample_count
        ring_points = shapely.get_coordinates(shapely.line_interpolate_point(ring, fractions, normalized=True))
        ring_is_ink_edge = []
        for left, top in (ring_points / mpp - size_px / 2).astype(int).tolist():
            rgb = apply_white_balance(resampled.read_region(left, top, size_px, size_px).rgb, slide.background_color)
            inside_mask = rasterize_in_window(interior, left, top, mpp, (size_px, size_px))
            outside_mask = ~rasterize_in_window(footprint, left, top, mpp, (size_px, size_px))
            ring_is_ink_edge.append(has_ink_edge(compute_min_channel(rgb), inside_mask, mpp))
            texture = measure_texture(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), round(TEXTURE_RADIUS_UM / mpp))
            inside_textures.append(texture[inside_mask])
            outside_textures.append(texture[outside_mask])
            inside_bright_masks.append(rgb[inside_mask].max(axis=1) >= MIN_TRANSLUCENT_INTENSITY)
        points.append(ring_points)
        is_ink_edge += ring_is_ink_edge
        is_cell_group.append(_select_long_runs(~np.array(ring_is_ink_edge)))
    return OutlineSamples(
        points=np.concatenate(points),
        is_ink_edge=np.array(is_ink_edge),
        is_cell_group=np.concatenate(is_cell_group),
        added_texture=_compute_pooled_mean(inside_textures) - _compute_pooled_mean(outside_textures),
        is_translucent=_compute_pooled_mean(inside_bright_masks) >= 0.25,
    )


def _compute_pooled_mean(arrays: list[np.ndarray]) -> float:
    values = np.concatenate(arrays)
    return float(values.mean()) if len(values) else 0.0


def _remove_cell_groups(stroke: BaseGeometry, samples: OutlineSamples) -> BaseGeometry:
    """Return ``stroke`` without the area whose nearest outline sample belongs to a cell group."""
    if not samples.is_cell_group.any():
        return stroke
    # Voronoi cells are undefined for coincident points, which occur where two rings of the outline touch.
    points, indices = np.unique(samples.points, axis=0, return_index=True)
    voronoi_cells = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=stroke, ordered=True)
    group_cells = shapely.get_parts(voronoi_cells)[samples.is_cell_group[indices]]
    return stroke.difference(shapely.union_all(shapely.make_valid(group_cells)))


def _select_long_runs(mask: np.ndarray) -> np.ndarray:
    """Keep the runs of at least `MIN_GROUP_SAMPLE_COUNT` true elements of the circular ``mask``."""
    offsets = range(MIN_GROUP_SAMPLE_COUNT)
    run_starts = np.all([np.roll(mask, -offset) for offset in offsets], axis=0)
    return np.any([np.roll(run_starts, offset) for offset in offsets], axis=0)
