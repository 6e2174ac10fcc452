"""ASAP's XML format. A shape's group is its label, and its name is its note."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats import xml_io
from napari_cervix.annotations.formats.simple_shapes import SimpleShape, iter_simple_shapes
from napari_cervix.annotations.formats.validation import RawGeometry, RawShape, create_line_or_point
from napari_cervix.slide.slide import Slide

ROOT_TAG = "ASAP_Annotations"
_DEFAULT_NAME = re.compile(r"Annotation \d+")


def read_asap(path: Path, _slide: Slide | None) -> Iterator[RawShape]:
    for element in xml_io.iter_elements(path, "Annotation"):
        geometry = _parse_geometry(path, element)
        color = xml_io.parse_color(element.get("Color"))
        group = element.get("PartOfGroup", "")
        name = element.get("Name", "")
        if _DEFAULT_NAME.fullmatch(name):
            name = ""
        if group in ("", "None"):
            yield RawShape(geometry, name, color=color)
        else:
            yield RawShape(geometry, group, color=color, note=name)


def _parse_geometry(path: Path, element: xml_io.Element) -> RawGeometry:
    coordinates = list(element.iter("Coordinate"))
    order = xml_io.parse_numbers(path, element, [coordinate.get("Order", "0") for coordinate in coordinates])
    vertices = xml_io.parse_vertices(path, element, coordinates)[np.argsort(order, kind="stable")]
    match element.get("Type", "").casefold():
        case "dot" | "pointset":
            return shapely.MultiPoint(vertices)
        case "measurement":
            return create_line_or_point(vertices)
    return vertices


def write_asap(path: Path, annotations: Sequence[Annotation], _slide: Slide | None) -> None:
    xml_io.write_lines(path, _generate_lines(annotations))


def _generate_lines(annotations: Sequence[Annotation]) -> Iterator[str]:
    yield f"<{ROOT_TAG}><Annotations>"
    for index, shape in enumerate(iter_simple_shapes(annotations)):
        name = xml_io.escape_text(shape.annotation.note or f"Annotation {index}")
        group = xml_io.escape_text(shape.annotation.label)
        color = shape.annotation.display_color
        yield f'<Annotation Name="{name}" Type="{_get_type_name(shape)}" PartOfGroup="{group}" Color="{color}">'
        coordinates = "".join(
            f'<Coordinate Order="{order}" X="{x}" Y="{y}"/>' for order, (x, y) in enumerate(shape.vertices.tolist())
        )
        yield f"<Coordinates>{coordinates}</Coordinates></Annotation>"
    yield "</Annotations><AnnotationGroups>"
    for label, color in {annotation.label: annotation.display_color for annotation in annotations}.items():
        yield f'<Group Name="{xml_io.escape_text(label)}" PartOfGroup="None" Color="{color}"><Attributes/></Group>'
    yield f"</AnnotationGroups></{ROOT_TAG}>"


def _get_type_name(shape: SimpleShape) -> str:
    match shapely.get_dimensions(shape.geometry):
        case 0:
            return "Dot"
        case 1:
            return "Measurement"
    return "Rectangle" if shape.annotation.shape_type == "box" else "Polygon"
