"""Aperio ImageScope's XML format. A layer's name is a label, a region's text a note, and a negative region a hole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats import xml_io
from napari_cervix.annotations.formats.simple_shapes import SimpleShape, iter_simple_shapes, matches_ellipse
from napari_cervix.annotations.formats.validation import RawShape, create_line_or_point, validate_shapes
from napari_cervix.geometry.shapes import create_box, create_ellipse
from napari_cervix.labels import get_label
from napari_cervix.slide.slide import Slide

ROOT_TAG = "Annotations"
# Values of a region's Type attribute.
FREEHAND = "0"
BOX = "1"
ELLIPSE = "2"
ARROW = "3"
RULER = "4"
COUNTER = "5"
# Values of a layer's Type attribute.
DRAWING_LAYER = "4"
COUNTER_LAYER = "9"
MAX_COLOR_DIGITS = 11


class _LayerKey(NamedTuple):
    label: str
    color: str
    layer_type: str
    shape_index: int | None
    """A hole applies to its whole layer, so a shape that has one gets a layer of its own."""


def read_imagescope(path: Path, _slide: Slide | None) -> Iterator[RawShape]:
    shapes: list[RawShape] = []
    holes: list[RawShape] = []
    # A layer's element ends after those of its regions.
    for element in xml_io.iter_elements(path, "Region", "Annotation"):
        if element.tag == "Annotation":
            yield from _apply_layer_attributes(element, _subtract_holes(path, shapes, holes) if holes else shapes)
            shapes = []
            holes = []
        elif element.get("NegativeROA") == "1":
            holes.append(_parse_region(path, element))
        else:
            shapes.append(_parse_region(path, element))


def _apply_layer_attributes(layer: xml_io.Element, shapes: list[RawShape]) -> Iterator[RawShape]:
    name = layer.get("Name", "").strip()
    attribute = _parse_layer_attribute(layer)
    color = _parse_bgr_color(layer.get("LineColor", ""))
    for shape in shapes:
        # Layers are unnamed by default, and many users type the label into each region's text instead.
        if not name and (not attribute or get_label(shape.note).description):
            yield replace(shape, label=shape.note, note="", color=color)
        else:
            yield replace(shape, label=name or attribute, color=color)


def _parse_layer_attribute(layer: xml_io.Element) -> str:
    element = layer.find("Attributes/Attribute")
    if element is None:
        return ""
    text = element.get("Value") or element.get("Name", "")
    return "" if text == "Description" else text


def _parse_bgr_color(text: str) -> str | None:
    if not text.isdecimal() or len(text) > MAX_COLOR_DIGITS:
        return None
    return "#" + (int(text) & 0xFFFFFF).to_bytes(3, "little").hex()


def _parse_region(path: Path, region: xml_io.Element) -> RawShape:
    vertices = xml_io.parse_vertices(path, region, list(region.iter("Vertex", "V")))
    region_type = region.get("Type")
    note = region.get("Text", "")
    has_two_corners = len(vertices) == 2 and np.isfinite(vertices).all()
    if region_type == BOX and has_two_corners:
        return RawShape(create_box(*vertices) or create_line_or_point(vertices), note=note)
    if region_type == ELLIPSE and has_two_corners:
        return RawShape(create_ellipse(*vertices) or create_line_or_point(vertices), shape_type="ellipse", note=note)
    if region_type in (ARROW, RULER):
        return RawShape(create_line_or_point(vertices), note=note)
    if region_type == COUNTER:
        return RawShape(shapely.MultiPoint(vertices), note=note)
    return RawShape(vertices, note=note)


def _subtract_holes(path: Path, shapes: list[RawShape], holes: list[RawShape]) -> list[RawShape]:
    """Subtract each hole from the smallest shape that covers it, or else from all shapes that it overlaps."""
    annotations = validate_shapes(path, shapes)
    geometries = [annotation.geometry for annotation in annotations]
    tree = shapely.STRtree([geometry if geometry.area else None for geometry in geometries])
    for hole in validate_shapes(path, holes):
        covering = sorted(tree.query(hole.geometry, "covered_by"), key=lambda index: annotations[index].geometry.area)
        for index in covering[:1] or tree.query(hole.geometry, "overlaps"):
            geometries[index] = geometries[index].difference(hole.geometry) or geometries[index]
    results = []
    for annotation, geometry in zip(annotations, geometries, strict=True):
        shape_type = annotation.shape_type if geometry is annotation.geometry else "free"
        results.append(RawShape(geometry, shape_type=shape_type, note=annotation.note))
    return results


def write_imagescope(path: Path, annotations: Sequence[Annotation], slide: Slide | None) -> None:
    xml_io.write_lines(path, _generate_lines(annotations, slide.mpp if slide else None))


def _generate_lines(annotations: Sequence[Annotation], mpp: float | None) -> Iterator[str]:
    layers = defaultdict[_LayerKey, list[str]](list)
    region_ids = count(1)
    for index, shape in enumerate(iter_simple_shapes(annotations)):
        annotation = shape.annotation
        holes = [
            _format_region(next(region_ids), FREEHAND, np.array(ring.coords), is_hole=True)
            for ring in getattr(shape.geometry, "interiors", ())
        ]
        region_type, vertices = _convert_to_region(shape)
        layer_type = COUNTER_LAYER if region_type == COUNTER else DRAWING_LAYER
        key = _LayerKey(annotation.label, annotation.display_color, layer_type, index if holes else None)
        layers[key] += [_format_region(next(region_ids), region_type, vertices, annotation.note), *holes]
    yield f'<{ROOT_TAG} MicronsPerPixel="{mpp or 0:.6f}">'
    for layer_id, (key, regions) in enumerate(layers.items(), 1):
        name = xml_io.escape_text(key.label)
        bgr = int.from_bytes(bytes.fromhex(key.color[1:]), "little")
        yield f'<Annotation Id="{layer_id}" Name="{name}" Type="{key.layer_type}" LineColor="{bgr}" Visible="1">'
        yield "<Attributes/><Regions>"
        yield from regions
        yield "</Regions></Annotation>"
    yield f"</{ROOT_TAG}>"


def _convert_to_region(shape: SimpleShape) -> tuple[str, np.ndarray]:
    """Return the region type for ``shape``, and the (n, 2) vertices that this type is stored with."""
    match shapely.get_dimensions(shape.geometry):
        case 0:
            return COUNTER, shape.vertices
        case 1:
            return RULER, shape.vertices
    if shape.annotation.shape_type == "box":
        return BOX, shape.vertices
    if shape.annotation.shape_type == "ellipse":
        corners = np.reshape(shape.geometry.bounds, (2, 2))
        if matches_ellipse(shape.geometry, *corners):
            return ELLIPSE, corners
    return FREEHAND, np.vstack([shape.vertices, shape.vertices[:1]])


def _format_region(
    region_id: int, region_type: str, vertices: np.ndarray, note: str = "", is_hole: bool = False
) -> str:
    text = xml_io.escape_text(note)
    vertex_elements = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in vertices.tolist())
    return (
        f'<Region Id="{region_id}" Type="{region_type}" Text="{text}" NegativeROA="{is_hole:d}" Analyze="1">'
        f"<Attributes/><Vertices>{vertex_elements}</Vertices></Region>"
    )
