"""Hit testing of the selected annotation: whether a drag reshapes it, moves it or pans the view."""

from collections.abc import Callable
from functools import partial

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.shape_edits import get_handles, move_handle, translate_annotation

PICK_TOLERANCE_PX = 8
MIN_RESHAPE_SIZE_PX = 30
"""In screen pixels. A smaller shape can only be moved, because all of it would be within tolerance of a handle."""


def can_reshape(annotation: Annotation, downsample: float) -> bool:
    """Return whether ``annotation`` is large enough to reshape, at ``downsample`` level-0 pixels per screen pixel."""
    left, top, right, bottom = annotation.geometry.bounds
    return max(right - left, bottom - top) > MIN_RESHAPE_SIZE_PX * downsample


def find_drag_edit(
    annotation: Annotation, start: np.ndarray, downsample: float
) -> Callable[[np.ndarray], Annotation] | None:
    """Return the function from the mouse position to the edited ``annotation``, for a drag that begins at ``start``.

    Return None if ``start`` misses it. Positions are level-0 (x, y), and ``downsample`` is as in `can_reshape`.
    """
    tolerance = PICK_TOLERANCE_PX * downsample
    start_point = shapely.Point(start)
    geometry = annotation.geometry
    boundary = geometry.boundary if geometry.area else geometry
    if can_reshape(annotation, downsample):
        reshape_targets = [shapely.multipoints(get_handles(annotation))]
        if annotation.shape_type == "free":
            reshape_targets.append(boundary)
        for target in reshape_targets:
            if target.distance(start_point) <= tolerance:
                handle, _ = shapely.get_coordinates(shapely.shortest_line(target, start_point))
                return partial(move_handle, annotation, handle)
    move_target = geometry if annotation.kind == "cell" else boundary
    if move_target.distance(start_point) <= tolerance:
        return lambda position: translate_annotation(annotation, position - start)
    return None
