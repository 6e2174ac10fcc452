"""Recognizing imported annotations that already exist, even after a format has rounded them or dropped their holes."""

from collections.abc import Sequence

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation

TOLERANCE_PX = 0.5
NEIGHBOR_COUNT = 4
MAX_NUCLEUS_DISTANCE_UM = 2
"""How far from a nucleus a point may be for outlining to replace it with that cell."""
NOMINAL_MPP = 0.25


def remove_duplicates(
    imported: Sequence[Annotation], existing: Sequence[Annotation], mpp: float | None = None
) -> list[Annotation]:
    """Return the ``imported`` annotations that are not among ``existing``, on a slide of scale ``mpp``.

    An annotation that adds a note, a name or a plane is not a duplicate. A point that has since been outlined is.
    """
    if not (imported and existing):
        return list(imported)
    existing_keys = _compute_identity_keys(existing)
    imported_keys = _compute_identity_keys(imported)
    matched_keys = set(existing_keys).intersection(imported_keys)
    candidates = [
        annotation for annotation, key in zip(imported, imported_keys, strict=True) if key not in matched_keys
    ]
    if not candidates:
        return candidates

    unmatched = []
    for candidate, indices in zip(candidates, _find_similar_shapes(candidates, existing), strict=True):
        matches = [existing_keys[index] for index in indices if _is_subsumed(candidate, existing[index])]
        matched_keys.update(matches)
        if not matches:
            unmatched.append(candidate)
    outlined_cells = [
        annotation
        for annotation, key in zip(existing, existing_keys, strict=True)
        if annotation.nucleus is not None and key not in matched_keys
    ]
    max_distance_px = MAX_NUCLEUS_DISTANCE_UM / (mpp or NOMINAL_MPP) + TOLERANCE_PX
    return _drop_outlined_points(unmatched, outlined_cells, max_distance_px)


def _find_similar_shapes(candidates: Sequence[Annotation], existing: Sequence[Annotation]) -> list[list[int]]:
    """Return, for each candidate, the indices of the ``existing`` annotations with its label and nearly its shape."""
    from scipy.spatial import KDTree

    # A format may have kept the whole geometry, one part, one part without its holes, or only the center.
    geometries = np.array([annotation.geometry for annotation in existing], object)
    parts, part_owners = shapely.get_parts(geometries, return_index=True)
    filled_parts = shapely.polygons(shapely.get_exterior_ring(parts))
    centers = shapely.point_on_surface([annotation.anchor_geometry for annotation in existing])
    variants = np.concatenate([geometries, parts, filled_parts, centers])
    existing_indices = np.arange(len(existing))
    owners = np.concatenate([existing_indices, part_owners, part_owners, existing_indices])

    _, label_codes = np.unique([annotation.label for annotation in (*existing, *candidates)], return_inverse=True)
    signatures = _compute_signatures(variants, label_codes[owners])
    is_defined = np.isfinite(signatures).all(axis=1)
    # Identical variants of one annotation would otherwise use up the neighbors.
    _, unique_indices = np.unique(np.column_stack([signatures, owners])[is_defined], axis=0, return_index=True)
    signatures = signatures[is_defined][unique_indices]
    signature_owners = owners[is_defined][unique_indices].tolist()

    candidate_geometries = np.array([candidate.geometry for candidate in candidates], object)
    queries = _compute_signatures(candidate_geometries, label_codes[len(existing) :])
    _, neighbors = KDTree(signatures).query(queries, NEIGHBOR_COUNT, p=np.inf, distance_upper_bound=TOLERANCE_PX)
    return [[signature_owners[index] for index in row if index < len(signatures)] for row in neighbors.tolist()]


def _is_subsumed(annotation: Annotation, other: Annotation) -> bool:
    """Return whether ``other`` has every attribute that ``annotation`` states."""
    return (
        annotation.label == other.label
        and annotation.note in ("", other.note)
        and annotation.name in ("", other.name)
        and annotation.plane in (0, other.plane)
        and (annotation.nucleus is None or other.nucleus is not None)
    )


def _drop_outlined_points(
    annotations: list[Annotation], cells: list[Annotation], max_distance_px: float
) -> list[Annotation]:
    """Drop at most one point for each of ``cells``, the nearest, so the point of a touching nucleus is still new."""
    geometries = (annotation.geometry for annotation in annotations)
    points = np.array([geometry if geometry.geom_type == "Point" else None for geometry in geometries], object)
    nuclei = np.array([cell.nucleus for cell in cells], object)
    point_indices, cell_indices = shapely.STRtree(nuclei).query(points, "dwithin", max_distance_px)
    distances = shapely.distance(points[point_indices], nuclei[cell_indices])
    center_distances = shapely.distance(points[point_indices], shapely.centroid(nuclei[cell_indices]))
    order = np.lexsort((center_distances, distances))
    matched_points: set[int] = set()
    matched_cells: set[int] = set()
    for point_index, cell_index in zip(point_indices[order].tolist(), cell_indices[order].tolist(), strict=True):
        is_available = point_index not in matched_points and cell_index not in matched_cells
        if is_available and _is_subsumed(annotations[point_index], cells[cell_index]):
            matched_points.add(point_index)
            matched_cells.add(cell_index)
    return [annotation for index, annotation in enumerate(annotations) if index not in matched_points]


def _compute_identity_keys(annotations: Sequence[Annotation]) -> list[tuple[object, ...]]:
    encoded_geometries = shapely.to_wkb([annotation.geometry for annotation in annotations])
    return [
        (annotation.label, annotation.plane, annotation.name, annotation.note, encoded_geometry)
        for annotation, encoded_geometry in zip(annotations, encoded_geometries, strict=True)
    ]


def _compute_signatures(geometries: np.ndarray, label_codes: np.ndarray) -> np.ndarray:
    """Return one search vector for each geometry: its bounds, a characteristic point, its size, and its label."""
    is_line = shapely.get_type_id(geometries) == shapely.GeometryType.LINESTRING
    points = np.where(is_line, shapely.get_point(geometries, 0), shapely.centroid(geometries))
    # Unlike get_x, bounds accepts an empty point.
    x, y, _, _ = shapely.bounds(points).T
    return np.column_stack([shapely.bounds(geometries), x, y, np.sqrt(shapely.area(geometries)), label_codes])
