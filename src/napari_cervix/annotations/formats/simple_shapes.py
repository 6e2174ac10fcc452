"""Decomposing annotations for the formats that support only single points, lines and polygons."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.geometry.shapes import create_ellipse, repair_geometry

ELLIPSE_TOLERANCE_PX = 0.25


class SimpleShape(NamedTuple):
    annotation: Annotation
    geometry: BaseGeometry
    """One part of the annotation's geometry."""
    vertices: np.ndarray
    """(n, 2). For a polygon, its exterior without the closing vertex."""


def iter_simple_shapes(annotations: Iterable[Annotation]) -> Iterator[SimpleShape]:
    """Yield each part of each of ``annotations``."""
    for annotation in annotations:
        geometry = repair_geometry(annotation.geometry)
        for part in getattr(geometry, "geoms", [geometry]):
            if isinstance(part, shapely.Polygon):
                yield SimpleShape(annotation, part, shapely.get_coordinates(part.exterior)[:-1])
            else:
                yield SimpleShape(annotation, part, shapely.get_coordinates(part))


def matches_ellipse(polygon: BaseGeometry, corner: np.ndarray, opposite_corner: np.ndarray) -> bool:
    """Return whether ``polygon`` is the upright ellipse between two corners, which a rotated or coarse one is not."""
    return shapely.hausdorff_distance(polygon, create_ellipse(corner, opposite_corner)) <= ELLIPSE_TOLERANCE_PX
