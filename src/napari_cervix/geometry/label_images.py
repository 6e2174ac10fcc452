"""Converting between geometries and label images, in which each object has its own non-zero integer."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.box import Box
from napari_cervix.geometry.rasterization import rasterize_geometry


def vectorize_label_image(label_image: np.ndarray) -> Iterator[tuple[int, BaseGeometry]]:
    """Yield each non-zero value of the 2-D ``label_image`` and the exact area of its pixels, including any holes."""
    padded = np.pad(label_image, ((0, 0), (1, 1)))
    rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
    # Each change of value starts a horizontal run, and a non-zero run ends at the next change in the same row.
    values = padded[rows, columns + 1]
    runs = np.flatnonzero(values)
    runs = runs[np.argsort(values[runs], kind="stable")]
    unique_values, first_indices = np.unique(values[runs], return_index=True)
    for value, object_runs in zip(unique_values.tolist(), np.split(runs, first_indices)[1:], strict=True):
        boxes = shapely.box(columns[object_runs], rows[object_runs], columns[object_runs + 1], rows[object_runs] + 1)
        yield value, shapely.union_all(boxes).simplify(0)


def rasterize_label_image(geometries: Sequence[BaseGeometry], shape: tuple[int, int]) -> np.ndarray:
    """Return an int32 image of ``shape`` in which the nth of ``geometries``, in its pixels, has the value n, from 1.

    Where geometries overlap, the smaller one is kept.
    """
    label_image = np.zeros(shape, np.int32)
    image_box = Box(0, 0, *shape[::-1])
    for value, geometry in sorted(enumerate(geometries, 1), key=lambda item: -item[1].area):
        box = Box.from_bounds(*geometry.bounds).expand(1).clip_to(image_box)
        if not box.is_empty:
            left, top, right, bottom = map(int, box.bounds)
            window = label_image[top:bottom, left:right]
            window[rasterize_geometry(geometry, (left, top), window.shape)] = value
    return label_image
