"""Bounding-box queries over annotations."""

from collections.abc import Collection, Iterable

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.geometry.box import Box


class SpatialIndex:
    """All bounds in one array. Unlike a packed tree it needs no rebuild after an edit, and scans 100,000 in 1 ms."""

    def __init__(self) -> None:
        self._indices_by_id: dict[str, int] = {}
        self._ids = np.empty(0, object)
        self._bounds = np.empty((4, 0))

    def put(self, annotations: Collection[Annotation]) -> None:
        """Insert ``annotations``, or update the bounds of those that are already indexed."""
        ids = [annotation.id for annotation in annotations]
        indices = [self._indices_by_id.setdefault(annotation_id, len(self._indices_by_id)) for annotation_id in ids]
        if len(self._indices_by_id) > len(self._ids):
            added_capacity = len(self._indices_by_id)
            self._ids = np.append(self._ids, np.empty(added_capacity, object))
            self._bounds = np.append(self._bounds, np.full((4, added_capacity), np.nan), axis=1)
        self._ids[indices] = ids
        self._bounds[:, indices] = shapely.bounds([annotation.geometry for annotation in annotations]).T

    def remove(self, ids: Iterable[str]) -> None:
        self._bounds[:, [self._indices_by_id[annotation_id] for annotation_id in ids]] = np.nan

    def query(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids, in insertion order, and the (n, 4) bounds of annotations whose bounds intersect ``box``."""
        x0, y0, x1, y1 = box.bounds
        left, top, right, bottom = self._bounds
        intersects = (left <= x1) & (right >= x0) & (top <= y1) & (bottom >= y0)
        return self._ids[intersects], self._bounds[:, intersects].T
