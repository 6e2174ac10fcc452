"""Validating the shapes that a file contains, in batches, and converting them to annotations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation, ShapeType
from napari_cervix.errors import CervixError
from napari_cervix.geometry.shapes import repair_geometry
from napari_cervix.labels import UNLABELED

MAX_SHAPE_COUNT = 2_000_000
MAX_VERTEX_COUNT = 1_000_000
MAX_COORDINATE = 1e9
MAX_PERIMETER_RATIO = 40
"""Of a self-intersecting outline to its bounding box. The time to repair it is quadratic in this ratio."""
BATCH_SIZE = 2000

type RawGeometry = BaseGeometry | np.ndarray
"""A geometry, or the (n, 2) vertices of a polygon without holes."""


@dataclass(slots=True)
class RawShape:
    """A shape as a file states it, not yet validated. The fields are those of `Annotation`."""

    geometry: RawGeometry
    label: str = ""
    shape_type: ShapeType | None = None
    """None to infer "box" or "free" from the geometry."""
    nucleus: RawGeometry | None = None
    plane: int = 0
    color: str | None = None
    name: str = ""
    note: str = ""


def validate_shapes(path: Path, raw_shapes: Iterable[RawShape]) -> list[Annotation]:
    """Convert the ``raw_shapes`` of the file ``path`` to annotations with valid geometries.

    Each point of a group becomes its own annotation. An outline that encloses no area becomes a point.
    """
    annotations: list[Annotation] = []
    for batch in batched(raw_shapes, BATCH_SIZE, strict=False):
        annotations += _validate_batch(path, batch)
        if len(annotations) > MAX_SHAPE_COUNT:
            raise CervixError(f"{path} has over {MAX_SHAPE_COUNT:,} shapes, the limit.")
    return annotations


def create_line_or_point(points: np.ndarray) -> BaseGeometry:
    """Return the line through the (n, 2) ``points``, or a point if n is 1."""
    with np.errstate(invalid="ignore"):
        return shapely.LineString(points) if len(points) != 1 else shapely.Point(points[0])


def _validate_batch(path: Path, batch: Sequence[RawShape]) -> Iterator[Annotation]:
    geometries = _build_geometries(path, [shape.geometry for shape in batch])
    nuclei = _build_geometries(path, [shape.nucleus for shape in batch])
    group_types = shapely.GeometryType.MULTIPOINT, shapely.GeometryType.GEOMETRYCOLLECTION
    is_group = np.isin(shapely.get_type_id(geometries), group_types)
    is_valid = shapely.is_valid(geometries) & ~shapely.is_empty(geometries) & ~is_group
    areas = shapely.area(geometries)
    fills_envelope = np.isclose(areas, shapely.area(shapely.envelope(geometries)), rtol=1e-12, atol=0)
    is_box = (shapely.get_num_coordinates(geometries) == 5) & fills_envelope
    for index, shape in enumerate(batch):
        shape_type: ShapeType = "free"
        if is_valid[index] and areas[index]:
            shape_type = shape.shape_type or ("box" if is_box[index] else "free")
        nucleus = nuclei[index]
        if nucleus is not None:
            nucleus = _repair(path, nucleus) or None
        parts = [geometries[index]] if is_valid[index] else _split_and_repair(path, geometries[index])
        for geometry in parts:
            yield Annotation(
                geometry,
                shape.label or UNLABELED,
                shape_type,
                nucleus,
                plane=shape.plane,
                origin="imported",
                color=shape.color,
                name=shape.name,
                note=shape.note,
                author="",
            )


def _build_geometries(path: Path, raw_geometries: list[RawGeometry | None]) -> np.ndarray:
    """Return an object array of geometries. Vertex arrays are converted in one vectorized call."""
    rings = {index: raw for index, raw in enumerate(raw_geometries) if isinstance(raw, np.ndarray) and len(raw) > 3}
    geometries = np.array(
        [None if index in rings else _build_geometry(raw) for index, raw in enumerate(raw_geometries)], object
    )
    ring_vertices = np.vstack([np.empty((0, 2)), *rings.values()])
    if not all((np.abs(xy) < MAX_COORDINATE).all() for xy in (ring_vertices, shapely.get_coordinates(geometries))):
        raise CervixError(f"{path} has a coordinate that is not a number below {MAX_COORDINATE:,.0f}.")
    if rings:
        ring_indices = np.arange(len(rings)).repeat([len(ring) for ring in rings.values()])
        geometries[list(rings)] = shapely.polygons(shapely.linearrings(ring_vertices, indices=ring_indices))
    if shapely.get_num_coordinates(geometries).max() > MAX_VERTEX_COUNT:
        raise CervixError(f"{path} has a shape with over {MAX_VERTEX_COUNT:,} vertices, the limit.")
    return geometries


def _build_geometry(raw: RawGeometry | None) -> BaseGeometry | None:
    """Convert an array of at most three vertices. Anything else is returned as it is."""
    if not isinstance(raw, np.ndarray):
        return raw
    if len(raw) == 3 and np.isfinite(raw).all():
        return shapely.Polygon(raw)
    return create_line_or_point(raw)


def _split_and_repair(path: Path, geometry: BaseGeometry) -> Iterator[BaseGeometry]:
    if geometry.geom_type in ("MultiPoint", "GeometryCollection"):
        for part in shapely.get_parts(geometry):
            yield from _split_and_repair(path, part)
    elif not geometry.is_empty:
        yield _repair(path, geometry) or shapely.Point(np.reshape(geometry.bounds, (2, 2)).mean(0))


def _repair(path: Path, geometry: BaseGeometry) -> BaseGeometry:
    if geometry.length > MAX_PERIMETER_RATIO * geometry.envelope.length and not geometry.is_valid:
        raise CervixError(f"{path} has an outline that crosses itself too often to be repaired.")
    return repair_geometry(geometry)
