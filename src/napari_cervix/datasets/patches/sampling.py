"""The rules that select and label the patches of one slide. Geometry is in patch pixels."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import shapely

from napari_cervix.datasets.patches.annotated_grid import AnnotatedGrid, PatchCellPairs, create_index_mask
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.foreground import ForegroundStatistics, measure_foreground
from napari_cervix.slide.window_grid import WindowGrid

ABNORMAL_COVERAGE_THRESHOLD = 0.2
SINGLE_CELL_RULES = "centred", "cells"
PROGRESS_MESSAGE = "Finding patches"


@dataclass(frozen=True)
class PatchSelection:
    corners: np.ndarray
    """(n, 2) x and y of the top left corners."""
    is_abnormal: np.ndarray
    pairs: PatchCellPairs
    unreadable_count: int = 0
    cells: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    """Under the rule "cells", the annotation that each patch is a window around."""


def select_default_patches(annotated: AnnotatedGrid, options: PatchOptions) -> Job[PatchSelection]:
    """Put every abnormal cell in an abnormal patch, and take normal patches only from what was reviewed or labeled."""
    corners = annotated.find_nearby_corners(np.append(annotated.abnormal_cells, annotated.reviewed_area))
    boxes = annotated.create_boxes(corners)
    foreground = yield from _measure_foreground_at(annotated.grid, corners)
    pairs = annotated.find_contained_cells(boxes)
    is_covered = annotated.compute_abnormal_coverage(boxes) > ABNORMAL_COVERAGE_THRESHOLD
    is_abnormal = create_index_mask(pairs.patch_indices, len(boxes)) | (is_covered & ~foreground.is_background)
    has_content = ~foreground.is_background | annotated.has_normal_cell(boxes)
    is_normal = shapely.covers(annotated.reviewed_area, boxes) & annotated.is_clear(boxes) & has_content
    is_lost = foreground.is_unreadable & (is_abnormal | is_normal)

    abnormal_corners, pairs = _collect_abnormal_patches(annotated, corners, is_abnormal & ~is_lost, pairs)
    normal_indices = np.random.default_rng(options.seed).permutation(np.flatnonzero(is_normal & ~is_lost))
    all_corners = [abnormal_corners, corners[normal_indices[: options.max_normal_count]], _center_on_normal(annotated)]
    corners, first_indices, inverse = np.unique(np.vstack(all_corners), axis=0, return_index=True, return_inverse=True)
    pairs = PatchCellPairs(inverse.ravel()[pairs.patch_indices], pairs.cell_indices)
    return PatchSelection(corners, first_indices < len(abnormal_corners), pairs, int(is_lost.sum()))


def select_paper_patches(annotated: AnnotatedGrid, options: PatchOptions) -> Job[PatchSelection]:
    """Apply the published rule to reviewed areas or regions: abnormal above 20% coverage, and otherwise normal.

    Patches that are mostly background are excluded.
    """
    corners = annotated.find_nearby_corners(np.array([annotated.reviewed_area]))
    corners = corners[shapely.covers(annotated.reviewed_area, annotated.create_boxes(corners))]
    foreground = yield from _measure_foreground_at(annotated.grid, corners)
    corners = corners[~foreground.is_mostly_background & ~foreground.is_unreadable]
    is_abnormal = annotated.compute_abnormal_coverage(annotated.create_boxes(corners)) > ABNORMAL_COVERAGE_THRESHOLD
    no_pairs = PatchCellPairs(np.empty(0, int), np.empty(0, int))
    return PatchSelection(corners, is_abnormal, no_pairs, int(foreground.is_unreadable.sum()))


def select_centered_patches(annotated: AnnotatedGrid, options: PatchOptions) -> Job[PatchSelection]:
    """Center one patch on each labeled cell. That of a normal cell is excluded if it shows an abnormal one."""
    yield Progress(PROGRESS_MESSAGE)
    abnormal_corners = annotated.compute_centered_corners(annotated.abnormal_cells)
    all_corners = np.vstack([abnormal_corners, _center_on_normal(annotated)])
    corners, first_indices = np.unique(all_corners, axis=0, return_index=True)
    is_abnormal = first_indices < len(abnormal_corners)
    return PatchSelection(corners, is_abnormal, _create_identity_pairs(is_abnormal))


def select_cell_windows(annotated: AnnotatedGrid, options: PatchOptions) -> Job[PatchSelection]:
    """Center a window on each outlined cell, from which its crop is taken."""
    yield Progress(PROGRESS_MESSAGE)
    cells = []
    abnormal_flags = []
    level0_centers = []
    for annotation, category in annotated.categorized_annotations:
        if category not in ("abnormal", "normal"):
            continue
        outline = annotation.geometry.intersection(annotated.level0_scope)
        if outline.area:
            cells.append(annotation)
            abnormal_flags.append(category == "abnormal")
            level0_centers.append(outline.envelope.centroid)
    centers = shapely.get_coordinates(level0_centers) / annotated.scale
    corners = np.round(centers - annotated.grid.size_px / 2).astype(int)
    is_abnormal = np.array(abnormal_flags, bool)
    return PatchSelection(corners, is_abnormal, _create_identity_pairs(is_abnormal), cells=np.array(cells, object))


SAMPLING_RULES: dict[str, Callable[[AnnotatedGrid, PatchOptions], Job[PatchSelection]]] = {
    "default": select_default_patches,
    "paper": select_paper_patches,
    "centred": select_centered_patches,
    "cells": select_cell_windows,
}


def _collect_abnormal_patches(
    annotated: AnnotatedGrid, grid_corners: np.ndarray, is_abnormal: np.ndarray, grid_pairs: PatchCellPairs
) -> tuple[np.ndarray, PatchCellPairs]:
    """Return the abnormal ones of ``grid_corners``, and a centered patch for each cell that none of those shows."""
    corners = grid_corners[is_abnormal]
    is_retained = is_abnormal[grid_pairs.patch_indices]
    patch_indices = np.cumsum(is_abnormal)[grid_pairs.patch_indices[is_retained]] - 1
    cell_indices = grid_pairs.cell_indices[is_retained]

    # A patch in another plane than a cell's own may show it blurred, so it does not count for that cell.
    centered_corners = annotated.compute_centered_corners(annotated.abnormal_cells)
    cell_planes = annotated.select_planes(centered_corners, np.ones(len(centered_corners), bool))
    patch_planes = annotated.select_planes(corners, np.ones(len(corners), bool))
    is_in_focus = patch_planes[patch_indices] == cell_planes[cell_indices]
    missed_indices = np.flatnonzero(~create_index_mask(cell_indices[is_in_focus], len(centered_corners)))

    pairs = PatchCellPairs(
        np.append(patch_indices, len(corners) + np.arange(len(missed_indices))), np.append(cell_indices, missed_indices)
    )
    return np.vstack([corners, centered_corners[missed_indices]]), pairs


def _center_on_normal(annotated: AnnotatedGrid) -> np.ndarray:
    """Return the corners of the patches on normal cells that show no abnormal or excluded cell."""
    corners = annotated.compute_centered_corners(annotated.normal_cells)
    return corners[annotated.is_clear(annotated.create_boxes(corners))]


def _create_identity_pairs(is_abnormal: np.ndarray) -> PatchCellPairs:
    indices = np.flatnonzero(is_abnormal)
    return PatchCellPairs(indices, indices)


def _measure_foreground_at(grid: WindowGrid, corners: np.ndarray) -> Job[ForegroundStatistics]:
    """Return the statistics of the windows at ``corners``, reading only the tiles that contain one."""
    columns, rows = corners.T // grid.stride
    is_requested = np.zeros(grid.shape, bool)
    is_requested[rows, columns] = True
    tiles = [tile for tile in grid.list_tiles(grid.resampled.slide.box) if is_requested[tile.slices].any()]
    slide_masks = [np.zeros(grid.shape, bool) for _ in ForegroundStatistics._fields]
    results = map_in_threads(lambda tile: measure_foreground(grid, tile), tiles)
    for done_count, (tile, statistics) in enumerate(zip(tiles, results, strict=True), 1):
        for slide_mask, tile_mask in zip(slide_masks, statistics, strict=True):
            slide_mask[tile.slices] = tile_mask
        yield Progress(PROGRESS_MESSAGE, done_count, len(tiles))
    return ForegroundStatistics(*(slide_mask[rows, columns] for slide_mask in slide_masks))
