"""NDP.view's NDPA format, in nanometers from the center of the physical slide. A title is a label, details a note."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats import xml_io
from napari_cervix.annotations.formats.simple_shapes import SimpleShape, iter_simple_shapes, matches_ellipse
from napari_cervix.annotations.formats.validation import RawGeometry, RawShape, create_line_or_point
from napari_cervix.errors import CervixError
from napari_cervix.geometry.shapes import create_ellipse
from napari_cervix.slide.readers.ndpi import NdpiReader
from napari_cervix.slide.slide import Slide

ROOT_TAG = "annotations"
NM_PER_UM = 1000


def find_sidecar_path(slide: Slide) -> Path | None:
    """Return the NDPA file that NDP.view has saved next to ``slide``, if there is one."""
    if not isinstance(slide.reader, NdpiReader):
        return None
    paths = (slide.path.with_name(slide.path.name + suffix) for suffix in (".ndpa", ".NDPA"))
    return next((path for path in paths if path.is_file()), None)


class _CoordinateConverter:
    """Converts between NDPA nanometers and the level-0 pixels and focal planes of an NDPI slide."""

    def __init__(self, slide: Slide | None, file_description: str) -> None:
        if not (slide and isinstance(slide.reader, NdpiReader)):
            raise CervixError(f"{file_description} can only be placed on an NDPI slide: choose another format.")
        self._slide = slide
        self._plane_offsets_nm = np.array(slide.reader.plane_offsets_nm)
        self.pixel_size_nm = NM_PER_UM * np.array(slide.reader.stated_mpp_xy or slide.mpp_xy)
        self._origin_nm = slide.reader.center_offset_nm - self.pixel_size_nm * slide.box.center

    def to_pixels(self, points_nm: np.ndarray) -> np.ndarray:
        return (points_nm - self._origin_nm) / self.pixel_size_nm

    def to_nanometers(self, points_px: np.ndarray) -> list:
        return np.round(points_px * self.pixel_size_nm + self._origin_nm).astype(int).tolist()

    def find_nearest_plane(self, offset_nm: float) -> int:
        return self._slide.planes[np.abs(self._plane_offsets_nm - offset_nm).argmin()]

    def get_plane_offset_nm(self, plane: int) -> int:
        return self._plane_offsets_nm[self._slide.planes.index(self._slide.clamp_plane(plane))].item()


def read_ndpa(path: Path, slide: Slide | None) -> Iterator[RawShape]:
    converter = _CoordinateConverter(slide, str(path))
    for view_state in xml_io.iter_elements(path, "ndpviewstate"):
        # The view state's own x and y are the camera position, not the shape's.
        element = view_state.find("annotation")
        if element is None:
            continue
        units = view_state.findtext("coordformat", "nanometers").strip()
        if units != "nanometers":
            raise CervixError(f"{path} has coordinates in '{units}', expected nanometers.")
        (offset_nm,) = xml_io.parse_numbers(path, view_state, [view_state.findtext("z") or "0"])
        yield RawShape(
            _parse_geometry(path, element, converter),
            label=view_state.findtext("title", ""),
            shape_type="ellipse" if element.get("type") == "circle" else None,
            plane=converter.find_nearest_plane(offset_nm),
            color=xml_io.parse_color(element.get("color")),
            note=view_state.findtext("details", ""),
        )


def _parse_geometry(path: Path, element: xml_io.Element, converter: _CoordinateConverter) -> RawGeometry:
    def parse_children(*tags: str) -> np.ndarray:
        return xml_io.parse_numbers(path, element, [element.findtext(tag, "") for tag in tags])

    match element.get("type"):
        case "pin":
            return create_line_or_point(converter.to_pixels(parse_children("x", "y").reshape(1, 2)))
        case "linearmeasure" | "pointer":
            return create_line_or_point(converter.to_pixels(parse_children("x1", "y1", "x2", "y2").reshape(2, 2)))
        case "circle":
            center_nm = parse_children("x", "y")
            radius_nm = parse_children("radius")
            corners = converter.to_pixels(np.array([center_nm - radius_nm, center_nm + radius_nm]))
            ellipse = create_ellipse(*corners) if np.isfinite(corners).all() else None
            return ellipse or create_line_or_point(corners)
        case "freehand":
            x_texts = [child.text or "" for child in element.iter("x")]
            y_texts = [child.text or "" for child in element.iter("y")]
            if len(x_texts) != len(y_texts):
                raise CervixError(f"{path} has a point without x or y after line {element.sourceline}.")
            vertices = converter.to_pixels(xml_io.parse_numbers(path, element, x_texts + y_texts).reshape(2, -1).T)
            is_open = element.findtext("closed", "1").strip() == "0"
            return create_line_or_point(vertices) if is_open else vertices
    raise CervixError(f"{path} has a shape of the unknown type '{element.get('type')}' on line {element.sourceline}.")


class _EncodedShape(NamedTuple):
    type_name: str
    display_name: str
    content: str


def write_ndpa(path: Path, annotations: Sequence[Annotation], slide: Slide | None) -> None:
    converter = _CoordinateConverter(slide, f"An NDPA file for {slide.path}" if slide else "An NDPA file")
    xml_io.write_lines(path, _generate_lines(annotations, converter))


def _generate_lines(annotations: Sequence[Annotation], converter: _CoordinateConverter) -> Iterator[str]:
    yield f"<{ROOT_TAG}>"
    for view_id, shape in enumerate(iter_simple_shapes(annotations), 1):
        annotation = shape.annotation
        corners = np.reshape(shape.geometry.bounds, (2, 2))
        x_nm, y_nm = converter.to_nanometers(corners.mean(0))
        center_xml = f"<x>{x_nm}</x><y>{y_nm}</y>"
        z_nm = converter.get_plane_offset_nm(annotation.plane)
        type_name, display_name, content = _encode_shape(shape, corners, center_xml, converter)
        yield f'<ndpviewstate id="{view_id}"><title>{xml_io.escape_text(annotation.label)}</title>'
        yield f"<details>{xml_io.escape_text(annotation.note)}</details><coordformat>nanometers</coordformat>"
        yield f"<lens>20</lens>{center_xml}<z>{z_nm}</z><showtitle>1</showtitle>"
        yield "<showhistogram>0</showhistogram><showlineprofile>0</showlineprofile>"
        yield f'<annotation type="{type_name}" displayname="{display_name}" color="{annotation.display_color}">'
        yield f"<measuretype>0</measuretype>{content}</annotation></ndpviewstate>"
    yield f"</{ROOT_TAG}>"


def _encode_shape(
    shape: SimpleShape, corners: np.ndarray, center_xml: str, converter: _CoordinateConverter
) -> _EncodedShape:
    if shape.geometry.geom_type == "Point":
        return _EncodedShape("pin", "AnnotatePin", f"{center_xml}<icon>pinred</icon>")
    if shape.annotation.shape_type == "ellipse":
        radius_nm = round(float((np.ptp(corners, axis=0) * converter.pixel_size_nm).mean() / 2))
        center_px = corners.mean(0)
        radii_px = radius_nm / converter.pixel_size_nm
        if matches_ellipse(shape.geometry, center_px - radii_px, center_px + radii_px):
            return _EncodedShape("circle", "AnnotateCircle", f"{center_xml}<radius>{radius_nm}</radius>")
    is_closed = shape.geometry.area > 0
    points = "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in converter.to_nanometers(shape.vertices))
    content = f"<closed>{is_closed:d}</closed><pointlist>{points}</pointlist>"
    if shape.annotation.shape_type == "box":
        return _EncodedShape("freehand", "AnnotateRectangle", f"{content}<specialtype>rectangle</specialtype>")
    return _EncodedShape("freehand", "AnnotateFreehand" if is_closed else "AnnotateFreehandLine", content)
