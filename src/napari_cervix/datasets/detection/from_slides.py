"""Extracting a screener's samples from a slide and its stored annotations."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.detection.sample import OVERSAMPLING, SAMPLE_MPP, DetectionSample
from napari_cervix.datasets.splits.groups import SlideOrigin
from napari_cervix.datasets.taxonomy import GRADES_BY_LABEL, UNGRADED
from napari_cervix.geometry.rasterization import rasterize_geometry
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.tiling import Tile, TileGrid

TILE_SIZE_PX = 576
HALO_PX = 96
"""A sample is valid only within its tile, and shows this much context around it. Both are at `SAMPLE_MPP`."""
MAX_UNLABELED_TILE_COUNT = 40
"""The most reviewed tiles without a labeled cell to take from one slide."""
NUCLEUS_RADIUS_UM = 7.0
EXCLUSION_RADIUS_UM = 12.0
"""Around a point whose label is neither normal nor abnormal."""
NUCLEUS_BLUR_SIGMA_UM = 3

NucleusFinder = Callable[[DetectionSample], np.ndarray]
"""Returns the (n, 2) points of all nuclei in a sample."""


def extract_detection_samples(document: Document, find_nuclei: NucleusFinder, seed: int) -> Job[list[DetectionSample]]:
    """Return a sample for each tile with a labeled cell of ``document``, and for reviewed tiles drawn with ``seed``.

    Nobody annotates every normal nucleus, so ``find_nuclei``, an existing screener, locates those.
    """
    slide = document.slide
    grid = TileGrid(ResampledSlide.create_for_analysis(slide.select_plane(None), SAMPLE_MPP), TILE_SIZE_PX, HALO_PX)
    if document.is_negative:
        reviewed_area = shapely.box(*slide.box.bounds)
    else:
        reviewed_area = shapely.union_all([item.geometry for item in document if item.category == "reviewed"])
    tiles = _select_tiles(document, grid, reviewed_area, seed)

    def extract_sample(tile: Tile) -> DetectionSample | None:
        sample = _read_sample(document, grid, tile, reviewed_area)
        if sample is None:
            return None
        nuclei = find_nuclei(sample)
        distances = np.linalg.norm(nuclei[:, None] - sample.abnormal_points, axis=2).min(1, initial=np.inf)
        return replace(sample, normal_points=nuclei[distances > NUCLEUS_RADIUS_UM / grid.resampled.mpp / OVERSAMPLING])

    samples = []
    for done_count, sample in enumerate(map_in_threads(extract_sample, tiles), 1):
        if sample is not None:
            samples.append(sample)
        yield Progress(f"Reading {slide.path.name}", done_count, len(tiles))
    return samples


def _select_tiles(document: Document, grid: TileGrid, reviewed_area: BaseGeometry, seed: int) -> list[Tile]:
    """A position here is the column and row of a tile."""
    slide = document.slide
    slide_area = shapely.box(*slide.box.bounds)
    tile_size = float(TILE_SIZE_PX * grid.resampled.scale)
    centers = [
        annotation.center
        for annotation in document
        if annotation.category in ("abnormal", "normal") and annotation.geometry.intersects(slide_area)
    ]
    labeled_positions = np.unique(shapely.get_coordinates(centers) // tile_size, axis=0).astype(int).tolist()
    positions = np.argwhere(np.ones(np.ceil(np.array([slide.width, slide.height]) / tile_size).astype(int)))
    is_reviewed = shapely.intersects(
        reviewed_area, shapely.box(*positions.T * tile_size, *(positions.T + 1) * tile_size)
    )
    unlabeled_positions = set(map(tuple, positions[is_reviewed].tolist())) - set(map(tuple, labeled_positions))
    drawn_positions = np.random.default_rng(seed).permutation(sorted(unlabeled_positions))[:MAX_UNLABELED_TILE_COUNT]
    return [grid.get_tile(row, column) for column, row in labeled_positions + drawn_positions.tolist()]


def _read_sample(document: Document, grid: TileGrid, tile: Tile, reviewed_area: BaseGeometry) -> DetectionSample | None:
    """Return the sample of ``tile`` without its normal points, or None if part of it is unreadable."""
    rgb, unreadable = grid.read_tile(tile)
    if unreadable is not None:
        return None
    slide = document.slide
    rgb = apply_white_balance(rgb, slide.background_color)
    origin = np.array(grid.get_origin_px(tile))
    scale = float(grid.resampled.scale)
    mpp = grid.resampled.mpp
    nearby_ids, _ = document.index.query(grid.get_halo_box(tile))
    annotations = [document[annotation_id] for annotation_id in nearby_ids]
    abnormal_cells = [annotation for annotation in annotations if annotation.category == "abnormal"]
    normal_cells = [annotation for annotation in annotations if annotation.category == "normal"]
    excluded_cells = [annotation for annotation in annotations if annotation.category == "excluded"]

    def to_sample(geometry: BaseGeometry) -> BaseGeometry:
        return shapely.transform(geometry, lambda xy: xy / scale - origin)

    def compute_footprint(cells: list[Annotation], point_radius_um: float) -> BaseGeometry:
        geometries = (cell.center if cell.nucleus else cell.geometry for cell in cells)
        areas = [geometry.buffer(0 if geometry.area else point_radius_um / mpp * scale) for geometry in geometries]
        return to_sample(shapely.union_all(areas))

    nuclei = [locate_nucleus(to_sample(cell.anchor_geometry), rgb) for cell in abnormal_cells]
    abnormal_points = np.reshape(nuclei, (-1, 2))
    # An outline may contain several abnormal nuclei, of which only one is located, so the rest of it is not valid.
    unknown_area = compute_footprint(abnormal_cells, 0).union(compute_footprint(excluded_cells, EXCLUSION_RADIUS_UM))
    valid_area = to_sample(reviewed_area).union(compute_footprint(normal_cells, NUCLEUS_RADIUS_UM))
    valid_area = valid_area.difference(unknown_area)
    valid_area = valid_area.union(shapely.multipoints(abnormal_points).buffer(NUCLEUS_RADIUS_UM / mpp))
    valid_mask = np.zeros(rgb.shape[:2], np.uint8)
    core = grid.core_pixel_slices
    valid_mask[core] = np.where(rasterize_geometry(valid_area, (0, 0), valid_mask.shape)[core], 255, 0)
    return DetectionSample(
        pixels=np.dstack([rgb, valid_mask]),
        abnormal_points=abnormal_points / OVERSAMPLING,
        grades=np.array([GRADES_BY_LABEL.get(cell.label, UNGRADED) for cell in abnormal_cells], int),
        normal_points=np.empty((0, 2)),
        source_id=slide.id,
        group=SlideOrigin.from_document(document).key,
        rejected_points=shapely.get_coordinates([to_sample(cell.center) for cell in normal_cells]) / OVERSAMPLING,
        path=slide.path,
        corner=tuple(origin * scale),
        scale=scale * OVERSAMPLING,
        paired_scan_ids=frozenset(document.same_slide_ids),
        is_negative=document.is_negative,
        has_reviewed_area=bool(rasterize_geometry(to_sample(reviewed_area), (0, 0), valid_mask.shape)[core].any()),
    )


def locate_nucleus(geometry: BaseGeometry, rgb: np.ndarray) -> np.ndarray:
    """Return a point's own coordinates, or those of the darkest nucleus-sized spot within an outline."""
    mask = rasterize_geometry(geometry, (0, 0), rgb.shape[:2]).astype(np.uint8)
    if not mask.any():
        return shapely.get_coordinates(geometry.point_on_surface())[0]
    green = cv2.extractChannel(rgb, 1).astype(np.float32)
    _, _, darkest_pixel, _ = cv2.minMaxLoc(cv2.GaussianBlur(green, (0, 0), NUCLEUS_BLUR_SIGMA_UM / SAMPLE_MPP), mask)
    return np.add(darkest_pixel, 0.5)
