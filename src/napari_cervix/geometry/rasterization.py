"""Converting geometries to boolean masks."""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.shapes import extract_edges

SUBPIXEL_BITS = 4


def rasterize_geometry(geometry: BaseGeometry, origin: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask of ``shape`` (height, width) that is true exactly where a pixel's center lies in ``geometry``.

    ``origin`` is the (x, y) of the mask's top-left corner in the coordinates of ``geometry``, whose unit is one pixel.
    """
    height, width = shape
    edges, _ = extract_edges(geometry)
    (start_x, start_y), (end_x, end_y) = np.moveaxis(edges - origin - 0.5, 0, 2)
    # A pixel is inside when an odd number of edges cross its row to the left of it.
    all_rows = np.arange(height)
    edge_indices, rows = np.nonzero((start_y[:, None] <= all_rows) != (end_y[:, None] <= all_rows))
    edge_fractions = (rows - start_y[edge_indices]) / (end_y - start_y)[edge_indices]
    crossing_x = start_x[edge_indices] + edge_fractions * (end_x - start_x)[edge_indices]
    parity_changes = np.zeros((height, width + 1), bool)
    np.logical_xor.at(parity_changes, (rows, np.ceil(crossing_x).clip(0, width).astype(int)), True)
    return np.logical_xor.accumulate(parity_changes, axis=1)[:, :-1]


def fill_polygons(polygons: BaseGeometry | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask of ``shape`` (height, width) with the union of ``polygons``, which are in the mask's pixels.

    Unlike `rasterize_geometry` it accepts overlapping polygons, and also sets the pixels along their boundaries.
    """
    mask = np.zeros(shape, np.uint8)
    for polygon in filter(shapely.area, shapely.get_parts(polygons)):
        rings = [(shapely.get_coordinates(ring) - 0.5) * 2**SUBPIXEL_BITS for ring in shapely.get_rings(polygon)]
        cv2.fillPoly(mask, [ring.round().astype(np.int32) for ring in rings], 1, shift=SUBPIXEL_BITS)
    return mask.view(bool)
