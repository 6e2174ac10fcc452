"""Coarse-to-fine template matching of small windows of two scans, down to the scale of single cells."""

import math
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from napari_cervix.geometry.transforms import (
    compute_residuals,
    compute_rms,
    create_similarity,
    create_translation,
    fit_affine,
    fit_similarity,
    transform_points,
)
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.warping import read_warped_region

TARGET_WINDOW_COUNT = 36
WINDOW_SIZE_PX = 96
SEARCH_RADIUS_PX = 24
FINEST_MPP = 0.9
MAX_STAGE_SCALE_RATIO = 4
INLIER_TOLERANCE_PX = 4.0
MIN_INLIER_TOLERANCE_UM = 8.0
"""A scanner stitches its strips to within a few µm, so no single transform fits better than that."""
MIN_WINDOW_STD = 0.01
MIN_CORRELATION = 0.45
MIN_PEAK_MARGIN = 0.03
PEAK_RADIUS_PX = 8
MIN_INLIER_COUNT = 6
MIN_INLIER_FRACTION = 0.5


@dataclass(frozen=True)
class WindowMatches:
    matrix: np.ndarray
    """From level-0 pixels of the inked scan to those of the clean scan."""
    inked_points: np.ndarray
    clean_points: np.ndarray
    """(n, 2) level-0 positions on each scan at which the same cells were found."""


def get_finest_mpp(inked_slide: Slide, clean_slide: Slide) -> float:
    return max(FINEST_MPP, inked_slide.require_mpp(), clean_slide.require_mpp())


def select_window_centers(strength: np.ndarray, min_distance_px: int) -> np.ndarray:
    """Return the (n, 2) x and y of the maximum of the image ``strength`` in each tile, ``min_distance_px`` apart."""
    occupied_fraction = np.count_nonzero(cv2.resize(strength, (64, 64), interpolation=cv2.INTER_AREA)) / 64**2
    tile_size = max(min_distance_px, round((occupied_fraction * strength.size / TARGET_WINDOW_COUNT) ** 0.5))
    remaining = strength.copy()
    height, width = strength.shape
    centers = []
    for top in range(0, height, tile_size):
        for left in range(0, width, tile_size):
            _, maximum, _, (x, y) = cv2.minMaxLoc(remaining[top : top + tile_size, left : left + tile_size])
            if maximum > 0:
                centers.append((left + x + 0.5, top + y + 0.5))
                cv2.circle(remaining, (left + x, top + y), min_distance_px, color=0, thickness=cv2.FILLED)
    return np.reshape(centers, (-1, 2))


def refine_transform(
    inked_slide: Slide, clean_slide: Slide, matrix: np.ndarray, centers: np.ndarray, initial_mpp: float
) -> Job[WindowMatches | None]:
    """Refine ``matrix``, which is accurate to a few pixels of ``initial_mpp``, with windows at ``centers``.

    ``centers`` are (n, 2) level-0 points on ``inked_slide``. Return None unless most windows agree on one transform
    at the scale of cells. Windows are the only evidence, so two specimens with the same outline never pass.
    """
    finest_mpp = get_finest_mpp(inked_slide, clean_slide)
    clean_mpp = clean_slide.require_mpp()
    stage_count = 1 + max(1, math.ceil(np.log(initial_mpp / finest_mpp) / np.log(MAX_STAGE_SCALE_RATIO)))
    matches = None
    for stage, stage_mpp in enumerate(np.geomspace(max(initial_mpp, finest_mpp), finest_mpp, stage_count)):
        match_window = partial(_match_window, inked_slide, clean_slide, matrix, stage_mpp / clean_mpp)
        inked_points = []
        clean_points = []
        with closing(map_in_threads(match_window, centers)) as results:
            for index, clean_point in enumerate(results):
                if clean_point is not None:
                    inked_points.append(centers[index])
                    clean_points.append(clean_point)
                yield Progress("Matching cells", stage * len(centers) + index + 1, stage_count * len(centers))
        # The windows of the first stage are wide enough to include ink, so fewer of them have to agree.
        min_fraction = MIN_INLIER_FRACTION if stage else MIN_INLIER_FRACTION / 2
        min_count = max(MIN_INLIER_COUNT, min_fraction * len(centers))
        if len(inked_points) < min_count:
            return None
        tolerance_px = max(INLIER_TOLERANCE_PX * stage_mpp, MIN_INLIER_TOLERANCE_UM) / clean_mpp
        matches = _fit_inliers(np.array(inked_points), np.array(clean_points), tolerance_px)
        if matches is None or len(matches.inked_points) < min_count:
            return None
        matrix = matches.matrix
    return matches


def _match_window(
    inked_slide: Slide, clean_slide: Slide, matrix: np.ndarray, downsample: float, center: np.ndarray
) -> np.ndarray | None:
    """Return the point of ``clean_slide`` that shows the window at ``center``, or None without a distinct match."""
    expected_point = transform_points(matrix, center)
    window_to_clean = create_translation(*expected_point) @ create_similarity(downsample)
    inked_area = _read_search_area(inked_slide, np.linalg.inv(matrix) @ window_to_clean)
    template = inked_area[SEARCH_RADIUS_PX:-SEARCH_RADIUS_PX, SEARCH_RADIUS_PX:-SEARCH_RADIUS_PX]
    clean_area = _read_search_area(clean_slide, window_to_clean)
    if min(template.std(), clean_area.std()) < MIN_WINDOW_STD:
        return None
    correlation = cv2.matchTemplate(clean_area, template, cv2.TM_CCOEFF_NORMED)
    _, peak, _, (x, y) = cv2.minMaxLoc(correlation)
    # A straight edge matches equally well along its whole length.
    second_peak = cv2.circle(correlation.copy(), (x, y), PEAK_RADIUS_PX, color=-1, thickness=cv2.FILLED).max()
    is_at_border = min(x, y) == 0 or max(x, y) == 2 * SEARCH_RADIUS_PX
    if peak < max(MIN_CORRELATION, second_peak + MIN_PEAK_MARGIN) or is_at_border:
        return None
    peak_x = x + _interpolate_peak(*correlation[y, x - 1 : x + 2])
    peak_y = y + _interpolate_peak(*correlation[y - 1 : y + 2, x])
    return expected_point + (np.array([peak_x, peak_y]) - SEARCH_RADIUS_PX) * downsample


def _read_search_area(slide: Slide, window_to_slide: np.ndarray) -> np.ndarray:
    """Read the area centered on the origin of ``window_to_slide``. A band-pass filter removes shading and defocus."""
    size_px = WINDOW_SIZE_PX + 2 * SEARCH_RADIUS_PX
    output_to_slide = window_to_slide @ create_translation(-size_px / 2, -size_px / 2)
    rgb, unreadable = read_warped_region(slide, output_to_slide, size_px, size_px)
    if unreadable is not None:
        return np.zeros((size_px, size_px), np.float32)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.tanh((cv2.GaussianBlur(gray, (0, 0), 1.2) - cv2.GaussianBlur(gray, (0, 0), 5)) / 12)


def _interpolate_peak(previous: float, peak: float, following: float) -> float:
    """Return the subpixel offset of the vertex of the parabola through three adjacent values."""
    return 0.5 * (previous - following) / min(previous - 2 * peak + following, -1e-9)


def _fit_inliers(source: np.ndarray, target: np.ndarray, tolerance_px: float) -> WindowMatches | None:
    affine, inliers = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2 * tolerance_px)
    if affine is None:
        return None
    is_inlier = inliers.ravel() > 0
    for _ in range(3):
        matrix = _fit_transform(source[is_inlier], target[is_inlier])
        is_inlier = compute_residuals(matrix, source, target) < tolerance_px
        if is_inlier.sum() < 3:
            return None
    return WindowMatches(matrix, source[is_inlier], target[is_inlier])


def _fit_transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Fit a similarity, or an affine transform if the points clearly show that one scanner stretches or shears."""
    similarity = fit_similarity(source, target)
    minor_variance, major_variance = np.linalg.eigvalsh(np.cov(source.T))
    if len(source) >= 2 * MIN_INLIER_COUNT and minor_variance > major_variance / 25:
        affine = fit_affine(source, target)
        affine_error = compute_rms(compute_residuals(affine, source, target))
        similarity_error = compute_rms(compute_residuals(similarity, source, target))
        if affine_error < 0.7 * similarity_error:
            return affine
    return similarity
