"""QuPath's GeoJSON format, in level-0 pixel coordinates."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pydantic_core import to_json
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.validation import RawGeometry, RawShape
from napari_cervix.errors import CervixError
from napari_cervix.geometry.shapes import repair_geometry
from napari_cervix.labels import UNLABELED
from napari_cervix.slide.slide import Slide

NOTE_KEY = "ANNOTATION_DESCRIPTION"
_STRUCTURE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, shapely.errors.ShapelyError)


def read_geojson(path: Path, slide: Slide | None) -> Iterator[RawShape]:
    """Yield the shapes of ``path``, which contains a FeatureCollection, a list of features, or a single feature."""
    try:
        features = list(_iter_features(json.loads(path.read_bytes(), object_hook=_pack_polygon)))
        # QuPath omits the plane of its first one, which is the lowest if it has read the whole focal stack.
        first_plane = 0
        if slide and any("plane" in feature["geometry"] for feature in features):
            first_plane = slide.planes[0]
        for number, feature in enumerate(features, 1):
            try:
                yield _parse_feature(feature, first_plane)
            except _STRUCTURE_ERRORS as error:
                raise CervixError(f"{path} has a shape that is not valid GeoJSON (number {number}).") from error
    except RecursionError as error:
        raise CervixError(f"{path} is nested too deeply to be an annotation file.") from error
    except ValueError as error:
        raise CervixError(f"{path} is not a valid JSON file: {error}.") from error
    except _STRUCTURE_ERRORS as error:
        raise CervixError(f"{path} is JSON, but not GeoJSON features.") from error


def _pack_polygon(node: dict[str, Any]) -> dict[str, Any]:
    """Convert a polygon without holes to an array during parsing, which takes a tenth of the memory of lists."""
    with suppress(*_STRUCTURE_ERRORS):
        if node.get("type") == "Polygon" and len(node["coordinates"]) == 1:
            rings = np.array(node["coordinates"], float)
            node["coordinates"] = rings[:, :, :2].reshape(1, rings.shape[1], 2)
    return node


def _iter_features(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list) or node["type"] == "FeatureCollection":
        for child in node if isinstance(node, list) else node["features"]:
            yield from _iter_features(child)
    elif node["type"] != "Feature":
        yield {"geometry": node}
    else:
        # The root of QuPath's hierarchy has children and no geometry.
        if node.get("geometry"):
            yield node
        yield from _iter_features((node.get("properties") or {}).get("childObjects", []))


def _parse_feature(feature: dict[str, Any], first_plane: int) -> RawShape:
    properties = feature.get("properties") or {}
    geometry_node = feature["geometry"]
    nucleus_node = feature.get("nucleusGeometry")
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        classification = {"name": classification}
    colors = classification.get("color"), classification.get("colorRGB"), properties.get("color")
    plane_index = int(np.int32((geometry_node.get("plane") or {}).get("z", 0)))
    return RawShape(
        _parse_geometry(geometry_node),
        label=_parse_text(classification.get("name") or ": ".join(classification.get("names", []))),
        shape_type="ellipse" if geometry_node.get("isEllipse") else None,
        nucleus=_parse_geometry(nucleus_node) if nucleus_node else None,
        plane=first_plane + plane_index,
        color=next((_parse_color(color) for color in colors if isinstance(color, int | list)), None),
        name=_parse_text(properties.get("name")),
        note=_parse_text((properties.get("metadata") or {}).get(NOTE_KEY)),
    )


def _parse_text(value: object) -> str:
    # JSON can encode a lone surrogate, which no file or database can store.
    return str(value or "").encode(errors="replace").decode()


def _parse_geometry(node: dict[str, Any]) -> RawGeometry:
    rings = node.get("coordinates")
    if isinstance(rings, np.ndarray):
        return rings[0]
    if node["type"] == "GeometryCollection":
        parts = map(_parse_geometry, node["geometries"])
        return shapely.GeometryCollection(
            [shapely.Polygon(part) if isinstance(part, np.ndarray) else part for part in parts]
        )
    with np.errstate(invalid="ignore"):
        return shapely.force_2d(shape(node))


def _parse_color(color: int | list[int]) -> str:
    if isinstance(color, int):
        return f"#{color & 0xFFFFFF:06x}"
    red, green, blue, *_ = color
    return "#" + bytes(map(int, (red, green, blue))).hex()


def write_geojson(path: Path, annotations: Sequence[Annotation], slide: Slide | None) -> None:
    """Write ``annotations`` to ``path`` at full precision, since rounding can make an outline cross itself."""
    with open_feature_writer(path, first_plane=get_first_plane(annotations, slide)) as add_feature:
        for annotation in annotations:
            add_feature(annotation)


def get_first_plane(annotations: Sequence[Annotation], slide: Slide | None) -> int | None:
    """Return the plane of ``slide`` that QuPath numbers 0, or None if all ``annotations`` are in the default plane.

    Through OpenSlide, the default plane is the only one that QuPath reads.
    """
    if not any(annotation.plane for annotation in annotations):
        return None
    return slide.planes[0] if slide else 0


@contextmanager
def open_feature_writer(
    path: Path, provenance: Mapping[str, Any] | None = None, first_plane: int | None = None
) -> Iterator[Callable[..., None]]:
    """Yield a function that appends an annotation, optionally with measurements, to the FeatureCollection ``path``.

    ``provenance`` records how the features were produced. ``first_plane`` is the result of `get_first_plane`.
    """
    with path.open("wb") as file:
        separators = chain([b""], repeat(b",\n"))

        def add_feature(annotation: Annotation, measurements: Mapping[str, float] | None = None) -> None:
            feature = _encode_feature(annotation)
            if first_plane is not None:
                feature["geometry"]["plane"] = {"c": -1, "z": annotation.plane - first_plane, "t": 0}
            if measurements:
                feature["properties"]["measurements"] = measurements
            file.write(next(separators) + to_json(feature))

        file.write(b'{"type": "FeatureCollection", "features": [\n')
        yield add_feature
        file.write(b"\n]")
        if provenance:
            file.write(b', "napari-cervix": ' + to_json(provenance))
        file.write(b"}\n")


def _encode_geometry(geometry: BaseGeometry) -> dict[str, Any]:
    geometry = repair_geometry(geometry)
    if geometry.geom_type == "Polygon" and not shapely.get_num_interior_rings(geometry):
        # Five times as fast as shapely's mapping, which matters with 100,000 cells.
        return {"type": "Polygon", "coordinates": [shapely.get_coordinates(geometry).tolist()]}
    return mapping(geometry)


def _encode_feature(annotation: Annotation) -> dict[str, Any]:
    geometry = _encode_geometry(annotation.geometry)
    if annotation.shape_type == "ellipse":
        geometry["isEllipse"] = True
    properties: dict[str, Any] = {"objectType": "annotation" if annotation.nucleus is None else "cell"}
    color = list(bytes.fromhex((annotation.color or annotation.display_color)[1:]))
    if annotation.label != UNLABELED:
        properties["classification"] = {"name": annotation.label, "color": color}
    elif annotation.color:
        properties["color"] = color
    if annotation.name:
        properties["name"] = annotation.name
    if annotation.note:
        properties["metadata"] = {NOTE_KEY: annotation.note}
    feature = {"type": "Feature", "id": annotation.id, "geometry": geometry, "properties": properties}
    if annotation.nucleus is not None:
        feature["nucleusGeometry"] = _encode_geometry(annotation.nucleus)
    return feature
