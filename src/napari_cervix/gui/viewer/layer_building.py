"""Copying annotations to ordinary Shapes, Points and Labels layers, which other plugins can use."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.geometry.label_images import rasterize_label_image
from napari_cervix.gui.viewer.coordinates import get_layer_transform, to_data
from napari_cervix.gui.viewer.layer_reading import INDEX_FEATURE, LABEL_FEATURE, PLANE_FEATURE
from napari_cervix.slide.slide import Slide

MAX_LABEL_IMAGE_SIZE_PX = 8192
MAX_SHAPE_COUNT = 5000
"""napari triangulates each shape on the UI thread."""
POINT_SIZE_UM = 26

type LayerData = tuple[Any, dict[str, Any], str]
"""napari's tuple of a layer's data, attributes and type."""


def build_shapes_layer(annotations: Sequence[Annotation], slide: Slide) -> LayerData:
    """Return a shape for each outline or line among the ``annotations`` of ``slide``. Holes are filled."""
    owners = []
    vertex_arrays = []
    shape_types = []
    for annotation in annotations:
        for part in shapely.get_parts(annotation.geometry):
            if part.geom_type == "Polygon":
                vertex_arrays.append(to_data(part.exterior.coords[:-1]))
                shape_types.append("polygon")
                owners.append(annotation)
            elif part.geom_type == "LineString":
                vertex_arrays.append(to_data(part.coords))
                shape_types.append("path")
                owners.append(annotation)
    if not 0 < len(owners) <= MAX_SHAPE_COUNT:
        raise CervixError(f"The slide has {len(owners):,} outlines and lines. Expected 1 to {MAX_SHAPE_COUNT:,}.")
    attributes = {
        "name": "Annotation shapes",
        "shape_type": shape_types,
        "features": _build_feature_table(owners),
        "edge_color": [annotation.display_color for annotation in owners],
        "edge_width": 2,
        "face_color": "transparent",
    }
    return vertex_arrays, attributes | get_layer_transform(slide), "shapes"


def build_points_layer(annotations: Sequence[Annotation], slide: Slide) -> LayerData:
    """Return a point at the center of each cell among the ``annotations`` of ``slide``."""
    cells = [annotation for annotation in annotations if annotation.kind == "cell"]
    if not cells:
        raise CervixError("The slide has no annotated cell.")
    attributes = {
        "name": "Annotation points",
        "features": _build_feature_table(cells),
        "border_color": [cell.display_color for cell in cells],
        "face_color": "transparent",
        "size": POINT_SIZE_UM / (slide.mpp or 1),
    }
    centers = shapely.get_coordinates([cell.center for cell in cells])
    return to_data(centers), attributes | get_layer_transform(slide), "points"


def build_labels_layer(annotations: Sequence[Annotation], slide: Slide, box: Box) -> LayerData:
    """Return a label image, in level-0 pixels of ``slide``, of the outlined cells of ``annotations`` in ``box``."""
    area = shapely.box(*box.bounds)
    outlined_cells = (
        annotation for annotation in annotations if annotation.kind == "cell" and annotation.geometry.area
    )
    cells = [cell for cell in outlined_cells if cell.geometry.intersects(area)]
    if not cells:
        raise CervixError("No outlined cell is in view.")
    left, top, right, bottom = shapely.total_bounds([cell.geometry for cell in cells])
    origin = math.floor(left), math.floor(top)
    width = math.ceil(right) - origin[0]
    height = math.ceil(bottom) - origin[1]
    if max(width, height) > MAX_LABEL_IMAGE_SIZE_PX:
        raise CervixError(
            f"The cells in view span {width:,} × {height:,} pixels, and a Labels layer may span "
            f"{MAX_LABEL_IMAGE_SIZE_PX:,}: zoom in."
        )
    geometries = [shapely.transform(cell.geometry, lambda xy: xy - origin) for cell in cells]
    label_image = rasterize_label_image(geometries, (height, width))
    features = _build_feature_table(cells) | {INDEX_FEATURE: np.arange(1, len(cells) + 1)}
    transform = get_layer_transform(slide, label_image.shape, Box(*origin, width, height))
    return label_image, {"name": "Annotation masks", "features": features} | transform, "labels"


def _build_feature_table(annotations: Sequence[Annotation]) -> dict[str, Any]:
    return {
        LABEL_FEATURE: [annotation.label for annotation in annotations],
        PLANE_FEATURE: [annotation.plane for annotation in annotations],
    }
