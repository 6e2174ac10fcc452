"""Moving, reshaping, painting, merging and splitting annotations, in level-0 pixel coordinates.

Painted outlines remain polygons, so the brush works at any zoom on a slide of any size.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation, create_annotation_id
from napari_cervix.geometry.shapes import create_box, create_ellipse, extract_edges, repair_geometry
from napari_cervix.labels import get_severity

SNAP_TOLERANCE_PX = 1e-6


def get_handles(annotation: Annotation) -> np.ndarray:
    """Return the (n, 2) points that reshape ``annotation``: its vertices, or a box's or ellipse's four corners."""
    geometry = annotation.geometry if annotation.shape_type == "free" else annotation.geometry.envelope
    edges, _ = extract_edges(geometry)
    return np.unique(edges.reshape(-1, 2), axis=0)


def translate_annotation(annotation: Annotation, offset: np.ndarray) -> Annotation:
    """Return ``annotation`` moved by the (x, y) ``offset``."""
    geometry, nucleus = shapely.transform(np.array([annotation.geometry, annotation.nucleus]), lambda xy: xy + offset)
    return replace(annotation, geometry=geometry, nucleus=nucleus)


def move_handle(annotation: Annotation, handle: np.ndarray, destination: np.ndarray) -> Annotation:
    """Move the point ``handle`` to ``destination``. A point on an edge becomes a new vertex; no other vertex moves."""
    geometry = annotation.geometry
    if annotation.shape_type != "free":
        opposite_corner = np.reshape(geometry.bounds, (2, 2)).sum(axis=0) - handle
        create_shape = create_box if annotation.shape_type == "box" else create_ellipse
        return replace(annotation, geometry=create_shape(opposite_corner, destination))
    geometry = shapely.snap(geometry, shapely.Point(handle), SNAP_TOLERANCE_PX)
    geometry = shapely.transform(
        geometry, lambda xy: np.where((xy == handle).all(axis=1, keepdims=True), destination, xy)
    )
    return replace(annotation, geometry=repair_geometry(geometry))


def create_brush_stroke(points: np.ndarray, radius_px: float) -> BaseGeometry:
    """Return the area that a round brush of ``radius_px`` covers along the (n, 2) ``points``."""
    path = shapely.LineString(points).simplify(radius_px / 10) if len(points) > 1 else shapely.Point(points[0])
    return path.buffer(radius_px, quad_segs=6)


def paint_annotation(annotation: Annotation, area: BaseGeometry, erase: bool, edit_nucleus: bool = False) -> Annotation:
    """Add ``area`` to the outline or to the nucleus, or subtract it if ``erase``. The nucleus stays inside the cell."""
    cell = annotation.geometry
    nucleus = annotation.nucleus or shapely.Polygon()
    if erase:
        nucleus = nucleus.difference(area)
        if not edit_nucleus:
            cell = cell.difference(area)
    else:
        cell = _extract_polygons(cell).union(area)
        if edit_nucleus:
            nucleus = nucleus.union(area)
    return _replace_outlines(annotation, cell, nucleus)


def merge_cells(cells: Sequence[Annotation]) -> Annotation:
    """Return the union of ``cells``, with the most severe of their labels and all their notes."""
    most_severe = max(cells, key=lambda cell: get_severity(cell.label))
    geometry = shapely.union_all([cell.geometry for cell in cells])
    nucleus = shapely.union_all([cell.nucleus for cell in cells])
    note = "; ".join(dict.fromkeys(cell.note for cell in cells if cell.note))
    return replace(_replace_outlines(most_severe, geometry, nucleus), note=note)


def split_annotation(annotation: Annotation, points: np.ndarray) -> list[Annotation]:
    """Split ``annotation`` along the line through the (n, 2) ``points``. The largest part is first and keeps the id."""
    edges = shapely.union_all([annotation.geometry.boundary, shapely.LineString(points)])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    faces = faces[shapely.contains(annotation.geometry, shapely.point_on_surface(faces))]
    if len(faces) < 2:
        return [annotation]
    nucleus = annotation.nucleus or shapely.Polygon()
    largest, *others = (
        _replace_outlines(annotation, face, face.intersection(nucleus))
        for face in sorted(faces, key=lambda face: -face.area)
    )
    return [largest, *(replace(part, id=create_annotation_id()) for part in others)]


def _replace_outlines(annotation: Annotation, geometry: BaseGeometry, nucleus: BaseGeometry) -> Annotation:
    return replace(
        annotation, geometry=_extract_polygons(geometry), nucleus=_extract_polygons(nucleus) or None, shape_type="free"
    )


def _extract_polygons(geometry: BaseGeometry) -> BaseGeometry:
    """Return ``geometry`` without the points and lines that an overlay operation can produce."""
    polygons = [part for part in shapely.get_parts(shapely.get_parts(geometry)) if part.area]
    return polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)
