"""Spatial queries between a slide's annotations and its patches. Geometry is in patch pixels unless stated."""

from typing import NamedTuple

import numpy as np
import shapely

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.regions import compute_region_coverage, get_regions
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.geometry.box import Box
from napari_cervix.geometry.transforms import create_similarity, transform_geometry
from napari_cervix.labels import LabelCategory, normalize_label_name
from napari_cervix.slide.window_grid import WindowGrid

POINT_RADIUS_UM = 12.0
"""The assumed radius of a cell that is annotated only by a point, when deciding whether a patch touches it."""


class PatchCellPairs(NamedTuple):
    """The (k,) pairs of a patch and an abnormal cell that it contains."""

    patch_indices: np.ndarray
    cell_indices: np.ndarray


class _CategoryAnnotations(NamedTuple):
    geometries: np.ndarray
    planes: np.ndarray


class AnnotatedGrid:
    """The windows of ``grid`` and the annotations of ``document``, in the categories that ``options`` gives them.

    ``abnormal_cells`` and ``normal_cells`` are arrays of the geometries that patches may be taken from.
    """

    def __init__(self, document: Document, grid: WindowGrid, options: PatchOptions) -> None:
        resampled = grid.resampled
        overrides = options.parse_category_overrides()
        self.grid = grid
        self.scale = float(resampled.scale)
        self.categorized_annotations = [
            (annotation, overrides.get(normalize_label_name(annotation.label), annotation.category))
            for annotation in document
            if annotation.kind != "region"
        ]
        self.level0_scope = shapely.box(*resampled.slide.box.bounds)
        """The area from which patches may be taken, in level-0 pixels."""
        self._slide_area = shapely.box(0, 0, resampled.width, resampled.height)
        self._all_abnormal = self._collect_category("abnormal")
        self._all_normal = self._collect_category("normal")

        self.abnormal_cells = self._select_on_slide(self._all_abnormal)
        self.normal_cells = self._select_on_slide(self._all_normal)
        excluded_cells = self._select_on_slide(self._collect_category("excluded"))
        reviewed_areas = self._select_on_slide(self._collect_category("reviewed"))
        on_slide_count = sum(map(len, (self.abnormal_cells, self.normal_cells, excluded_cells, reviewed_areas)))
        self.off_slide_count = len(self.categorized_annotations) - on_slide_count
        self._non_normal_cells = np.append(self.abnormal_cells, excluded_cells)

        self.reviewed_area = self._slide_area
        if not document.is_negative:
            self.reviewed_area = shapely.union_all(reviewed_areas[shapely.area(reviewed_areas) > 0])
        if options.within == "regions":
            self._limit_to_regions(document, options)
        # With a tolerance of half a pixel, an area that is drawn exactly along a patch's edge covers that patch.
        self.reviewed_area = shapely.buffer(self.reviewed_area, 0.5, join_style="mitre")
        shapely.prepare(self.reviewed_area)

    def create_boxes(self, corners: np.ndarray) -> np.ndarray:
        """Return the polygons of the patches with the (n, 2) top left ``corners``."""
        return shapely.box(*corners.T, *(corners + self.grid.size_px).T)

    def find_nearby_corners(self, geometries: np.ndarray) -> np.ndarray:
        """Return the corners of the grid's windows that lie on the slide and overlap the bounds of ``geometries``."""
        is_nearby = np.zeros(self.grid.shape, bool)
        for level0_bounds in shapely.bounds(shapely.get_parts(geometries)) * self.scale:
            if np.isfinite(level0_bounds).all():
                is_nearby[self.grid.find_overlapping_windows(Box.from_bounds(*level0_bounds)).slices] = True
        rows, columns = np.nonzero(is_nearby)
        corners = np.column_stack([columns, rows]) * self.grid.stride
        return corners[(corners <= self._max_corner).all(axis=1)]

    def compute_centered_corners(self, geometries: np.ndarray) -> np.ndarray:
        """Return the corners of patches that are centered on ``geometries``, as far as the slide's border allows."""
        centers = shapely.get_coordinates(shapely.point_on_surface(shapely.intersection(geometries, self._slide_area)))
        return np.clip(np.round(centers - self.grid.size_px / 2), 0, self._max_corner).astype(int)

    def compute_abnormal_coverage(self, boxes: np.ndarray) -> np.ndarray:
        """Return the fraction of each of ``boxes`` that abnormal outlines cover."""
        outlines = self.abnormal_cells[shapely.area(self.abnormal_cells) > 0]
        components = shapely.get_parts(shapely.disjoint_subset_union_all(outlines))
        box_indices, component_indices = shapely.STRtree(components).query(boxes)
        areas = shapely.area(shapely.intersection(boxes[box_indices], components[component_indices]))
        return np.bincount(box_indices, areas, len(boxes)) / self.grid.size_px**2

    def find_contained_cells(self, boxes: np.ndarray) -> PatchCellPairs:
        """Pair each of ``boxes`` with the abnormal cells whose point, or at least half of whose area, it contains."""
        has_area = shapely.area(self.abnormal_cells) > 0
        cells = np.where(has_area, self.abnormal_cells, shapely.point_on_surface(self.abnormal_cells))
        tree = shapely.STRtree(cells)
        contained = PatchCellPairs(*tree.query(boxes, "contains"))
        overlapping = PatchCellPairs(*tree.query(boxes, "overlaps"))
        overlapping_cells = cells[overlapping.cell_indices]
        overlap_areas = shapely.area(shapely.intersection(boxes[overlapping.patch_indices], overlapping_cells))
        is_half_inside = overlap_areas >= shapely.area(overlapping_cells) / 2
        return PatchCellPairs(
            np.append(contained.patch_indices, overlapping.patch_indices[is_half_inside]),
            np.append(contained.cell_indices, overlapping.cell_indices[is_half_inside]),
        )

    def has_normal_cell(self, boxes: np.ndarray) -> np.ndarray:
        """Return whether each of ``boxes`` intersects a cell that is labeled normal."""
        box_indices, _ = shapely.STRtree(self.normal_cells).query(boxes, "intersects")
        return create_index_mask(box_indices, len(boxes))

    def is_clear(self, boxes: np.ndarray) -> np.ndarray:
        """Return whether each of ``boxes`` touches no abnormal or excluded cell."""
        has_area = shapely.area(self._non_normal_cells) > 0
        radii = np.where(has_area, 0, POINT_RADIUS_UM / self.grid.resampled.mpp)
        _, box_indices = shapely.STRtree(boxes).query(self._non_normal_cells, "dwithin", radii)
        return ~create_index_mask(box_indices, len(boxes))

    def select_planes(self, corners: np.ndarray, is_abnormal: np.ndarray) -> np.ndarray:
        """Return the focal plane of each patch, given its ``corners`` and its class ``is_abnormal``.

        It is that of the annotation of its class that is nearest to its center, or else the sharpest plane there.
        """
        slide = self.grid.resampled.slide
        planes = np.zeros(len(corners), int)
        if len(slide.planes) == 1:
            return planes
        centers = corners + self.grid.size_px / 2
        boxes = self.create_boxes(corners)
        has_annotation = np.zeros(len(corners), bool)
        for cells, is_in_class in ((self._all_abnormal, is_abnormal), (self._all_normal, ~is_abnormal)):
            patch_indices, cell_indices = shapely.STRtree(cells.geometries).query(boxes, "intersects")
            cell_points = shapely.point_on_surface(cells.geometries[cell_indices])
            # The nearest annotation comes last, and so overwrites the others.
            order = np.argsort(-shapely.distance(shapely.points(centers[patch_indices]), cell_points))
            order = order[is_in_class[patch_indices[order]]]
            planes[patch_indices[order]] = cells.planes[cell_indices[order]]
            has_annotation[patch_indices[order]] = True
        _, tops = corners.T
        for index in sorted(np.flatnonzero(~has_annotation), key=lambda index: tops[index]):
            planes[index] = slide.find_sharpest_plane(*centers[index] * self.scale)
        return planes

    @property
    def _max_corner(self) -> np.ndarray:
        resampled = self.grid.resampled
        return np.maximum(np.array([resampled.width, resampled.height]) - self.grid.size_px, 0)

    def _collect_category(self, category: LabelCategory) -> _CategoryAnnotations:
        slide = self.grid.resampled.slide
        annotations = [annotation for annotation, assigned in self.categorized_annotations if assigned == category]
        geometries = np.array([annotation.geometry for annotation in annotations], object)
        planes = np.array([slide.clamp_plane(annotation.plane) for annotation in annotations], int)
        return _CategoryAnnotations(shapely.transform(geometries, lambda xy: xy / self.scale), planes)

    def _select_on_slide(self, annotations: _CategoryAnnotations) -> np.ndarray:
        return annotations.geometries[shapely.intersects(annotations.geometries, self._slide_area)]

    def _limit_to_regions(self, document: Document, options: PatchOptions) -> None:
        level0_to_patch = create_similarity(1 / self.scale)
        self.level0_scope = self.level0_scope.intersection(compute_region_coverage(document))
        scope = transform_geometry(level0_to_patch, self.level0_scope)
        self.abnormal_cells = self.abnormal_cells[shapely.intersects(self.abnormal_cells, scope)]
        self.normal_cells = self.normal_cells[shapely.intersects(self.normal_cells, scope)]
        if options.rule == "paper":
            regions = shapely.union_all([region.geometry for region in get_regions(document)])
            self.reviewed_area = transform_geometry(level0_to_patch, regions)
        else:
            self.reviewed_area = self.reviewed_area.intersection(scope)


def create_index_mask(indices: np.ndarray, length: int) -> np.ndarray:
    """Return a Boolean array of ``length`` that is true at ``indices``."""
    return np.bincount(indices, minlength=length) > 0
