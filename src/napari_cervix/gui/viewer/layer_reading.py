"""Reading the user's own Shapes, Points and Labels layers as annotations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from napari.utils.transforms import Affine, CompositeAffine

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.errors import CervixError
from napari_cervix.geometry.label_images import vectorize_label_image
from napari_cervix.geometry.shapes import create_ellipse, create_polygon
from napari_cervix.gui.viewer.coordinates import from_world, get_pixel_size, to_data
from napari_cervix.slide.slide import Slide

LABEL_FEATURE = "label"
PLANE_FEATURE = "focal_plane"
INDEX_FEATURE = "index"
"""napari's name for the column that holds a Labels layer's values."""
MAX_LABEL_IMAGE_PIXEL_COUNT = 2**28


def read_layer_annotations(
    data: Any, attributes: dict[str, Any], layer_type: str, slide: Slide | None
) -> Iterator[Annotation]:
    """Yield an annotation of ``slide`` for each object in napari's tuple of ``data``, ``attributes``, ``layer_type``.

    The label is the object's `LABEL_FEATURE` if that is text, and otherwise the layer's name.
    """
    pixel_size = _get_layer_pixel_size(attributes, slide)
    feature_table = attributes["features"]
    if layer_type == "labels":
        geometries = _convert_labels(data, attributes, pixel_size)
        keys = feature_table.get(INDEX_FEATURE, feature_table.index)
    else:
        geometries = enumerate(_convert_shapes(data, attributes, pixel_size))
        keys = range(len(feature_table))
    features_by_key = dict(zip(keys, feature_table.to_dict("records"), strict=False))
    for key, geometry in geometries:
        features = features_by_key.get(key, {})
        label = features.get(LABEL_FEATURE)
        if not isinstance(label, str) or not label:
            label = attributes["name"]
        if not geometry.is_empty:
            yield Annotation(geometry, label, plane=int(np.nan_to_num(features.get(PLANE_FEATURE, 0))))


def _convert_labels(data: Any, attributes: dict[str, Any], pixel_size: float) -> Iterator[tuple[int, shapely.Geometry]]:
    """Yield each value in the label image ``data``, and its area in level-0 pixels."""
    label_image = data[0] if attributes["multiscale"] else data
    if label_image.ndim != 2 or np.prod(label_image.shape, dtype=float) > MAX_LABEL_IMAGE_PIXEL_COUNT:
        raise CervixError(
            f"The layer '{attributes['name']}' has the shape {label_image.shape}. Expected 2 dimensions and at most "
            f"{MAX_LABEL_IMAGE_PIXEL_COUNT:,} pixels."
        )
    data_to_world = _compose_data_to_world(attributes)
    for value, geometry in vectorize_label_image(np.asarray(label_image)):
        yield value, shapely.transform(geometry, lambda xy: from_world(data_to_world(to_data(xy)), pixel_size))


def _get_layer_pixel_size(attributes: dict[str, Any], slide: Slide | None) -> float:
    """Return the size of a level-0 pixel of ``slide`` in the layer's own world unit, such as mm."""
    if slide is None:
        return attributes["scale"][-1]
    unit = attributes["units"][-1]
    if slide.mpp and unit.is_compatible_with("µm"):
        return float(slide.mpp / (1 * unit).m_as("µm"))
    return get_pixel_size(slide)


def _compose_data_to_world(attributes: dict[str, Any]) -> Affine:
    """Return a layer's transform as napari composes it: ``affine`` after scale, shear, rotate and translate."""
    data_to_physical = CompositeAffine(
        attributes["scale"], attributes["translate"], rotate=attributes["rotate"], shear=attributes["shear"]
    )
    return Affine(affine_matrix=attributes["affine"]).compose(data_to_physical)


def _convert_shapes(data: Any, attributes: dict[str, Any], pixel_size: float) -> Iterator[shapely.Geometry]:
    """Yield each point or shape in ``data`` as a geometry in level-0 pixels."""
    data_to_world = _compose_data_to_world(attributes)
    shape_types = attributes.get("shape_type") or ["point"] * len(data)
    for vertices, shape_type in zip(data, shape_types, strict=True):
        xy = from_world(data_to_world(vertices), pixel_size)
        if shape_type == "point":
            yield shapely.Point(xy)
        elif shape_type in ("line", "path"):
            yield shapely.LineString(xy)
        elif shape_type == "ellipse":
            # napari stores the four corners of the bounding box, which may be rotated.
            unit_ellipse = shapely.get_coordinates(create_ellipse(np.zeros(2), np.ones(2)))
            edge_vectors = xy[[1, 3]] - xy[0]
            yield create_polygon(xy[0] + unit_ellipse @ edge_vectors)
        else:
            yield create_polygon(xy)
