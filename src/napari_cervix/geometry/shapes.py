"""Creating, repairing and decomposing shapely geometries."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

ELLIPSE_VERTEX_COUNT = 64


def repair_geometry(geometry: BaseGeometry) -> BaseGeometry:
    """Return ``geometry`` if it is valid, and otherwise the area that its boundary encloses, which may be empty."""
    if geometry.is_valid:
        return geometry
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def create_polygon(points: np.ndarray) -> BaseGeometry:
    """Return the area inside the path of (n, 2) ``points``, which may intersect itself. It is empty if n < 3."""
    if len(points) < 3:
        return shapely.Polygon()
    return repair_geometry(shapely.Polygon(points))


def create_box(corner: np.ndarray, opposite_corner: np.ndarray) -> BaseGeometry:
    """Return the rectangle between the (x, y) points ``corner`` and ``opposite_corner``."""
    return repair_geometry(shapely.box(*np.minimum(corner, opposite_corner), *np.maximum(corner, opposite_corner)))


def create_ellipse(corner: np.ndarray, opposite_corner: np.ndarray) -> BaseGeometry:
    """Return the ellipse inscribed in the rectangle between the (x, y) points ``corner`` and ``opposite_corner``."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_VERTEX_COUNT, endpoint=False)
    center = (corner + opposite_corner) / 2
    radii = np.abs(opposite_corner - corner) / 2
    return create_polygon(center + radii * np.column_stack([np.cos(angles), np.sin(angles)]))


def extract_edges(geometry: BaseGeometry | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2, 2) start and end points of the edges of ``geometry``, including those of holes.

    ``geometry`` may be an array. The second result is the (n,) index in it of the geometry that has each edge.
    """
    parts, part_geometry_indices = shapely.get_parts(geometry, return_index=True)
    rings, ring_part_indices = shapely.get_rings(parts, return_index=True)
    is_line = shapely.get_dimensions(parts) == 1
    lines = np.concatenate([rings, parts[is_line]])
    line_geometry_indices = np.concatenate([part_geometry_indices[ring_part_indices], part_geometry_indices[is_line]])
    points, point_line_indices = shapely.get_coordinates(lines, return_index=True)
    is_edge = point_line_indices[:-1] == point_line_indices[1:]
    edges = np.stack([points[:-1], points[1:]], axis=1)[is_edge]
    return edges, line_geometry_indices[point_line_indices[:-1][is_edge]]
