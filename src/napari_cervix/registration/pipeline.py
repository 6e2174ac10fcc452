"""Aligning an inked scan with the clean scan of the same physical slide, or rejecting the pair."""

import cv2
import numpy as np

from napari_cervix.geometry.transforms import compute_residuals, compute_rms, fit_similarity
from napari_cervix.imaging.warping import warp_image
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.registration.alignment import MIN_LANDMARK_COUNT, Alignment, AlignmentMethod
from napari_cervix.registration.coarse import compute_detail_image, generate_candidate_transforms, is_scale_plausible
from napari_cervix.registration.errors import LandmarkError, ScanMismatchError
from napari_cervix.registration.orb_homography import estimate_orb_homography
from napari_cervix.registration.refinement import (
    WINDOW_SIZE_PX,
    WindowMatches,
    get_finest_mpp,
    refine_transform,
    select_window_centers,
)
from napari_cervix.slide.thumbnail import Thumbnail

MAX_LANDMARK_RESIDUAL_UM = 150
MIN_LANDMARK_SPREAD_UM = 200
MIN_CELL_CONTRAST = 0.03
INK_MARGIN_PX = 8
MAX_PERSPECTIVE_DISTORTION = 0.1
"""The relative change of scale across the inked scan."""


class ScanAligner:
    """Aligns two scans, given their thumbnails at about the same scale and a mask of the ink on the first."""

    def __init__(self, inked_thumbnail: Thumbnail, clean_thumbnail: Thumbnail, ink_mask: np.ndarray) -> None:
        self._inked = inked_thumbnail
        self._clean = clean_thumbnail
        excluded_mask = inked_thumbnail.dilate_mask(ink_mask, INK_MARGIN_PX * inked_thumbnail.mpp)
        self._inked_detail = compute_detail_image(inked_thumbnail, excluded_mask)
        self._clean_detail = compute_detail_image(clean_thumbnail)

    def align_by_features(self) -> Job[Alignment]:
        """Refine candidate transforms from the thumbnails, and return the first that the cells confirm."""
        yield Progress("Matching the scans")
        scale = self._inked.mpp / self._clean.mpp
        for candidate in generate_candidate_transforms(self._inked_detail, self._clean_detail, scale):
            matches = yield from self._refine(self._clean.to_level0 @ candidate @ np.linalg.inv(self._inked.to_level0))
            if matches:
                return self._create_alignment(matches.matrix, matches, "features")
        raise self._create_mismatch_error()

    def align_as_published(self) -> Job[Alignment]:
        """Return the paper's homography unchanged. Matched windows only verify it and measure its residual."""
        yield Progress("Matching the scans")
        matrix = estimate_orb_homography(self._inked.slide, self._clean.slide)
        if matrix is not None and self._is_plausible(matrix):
            matches = yield from self._refine(matrix)
            if matches:
                return self._create_alignment(matrix, matches, "paper")
        raise self._create_mismatch_error()

    def align_by_landmarks(self, landmarks: np.ndarray) -> Job[Alignment]:
        """Start from the (n, 2, 2) ``landmarks``: pairs of level-0 points on the inked scan and on the clean scan."""
        inked_points, clean_points = landmarks.swapaxes(0, 1)
        mpp = self._clean.slide.require_mpp()
        subject = f"The points on {self._inked.slide.path} and {self._clean.slide.path}"
        if len(landmarks) < MIN_LANDMARK_COUNT or np.ptp(clean_points, axis=0).max() * mpp < MIN_LANDMARK_SPREAD_UM:
            raise LandmarkError(
                f"{subject} are too few or too close together: choose {MIN_LANDMARK_COUNT} that are far apart."
            )
        matrix = fit_similarity(inked_points, clean_points)
        residual_um = compute_rms(compute_residuals(matrix, inked_points, clean_points)) * mpp
        if residual_um > MAX_LANDMARK_RESIDUAL_UM or not self._is_plausible(matrix):
            raise LandmarkError(f"{subject} are not the same places: choose them again, in the same order on both.")
        matches = yield from self._refine(matrix)
        if matches:
            return self._create_alignment(matches.matrix, matches, "points")
        return Alignment(matrix, residual_um, 0, "points")

    def _is_plausible(self, matrix: np.ndarray) -> bool:
        inked_slide = self._inked.slide
        stated_scale = inked_slide.require_mpp() / self._clean.slide.require_mpp()
        distortion = np.abs(matrix[2, :2] / matrix[2, 2]) @ (inked_slide.width, inked_slide.height)
        return is_scale_plausible(matrix, stated_scale) and bool(distortion < MAX_PERSPECTIVE_DISTORTION)

    def _refine(self, matrix: np.ndarray) -> Job[WindowMatches | None]:
        """Refine ``matrix`` with windows where the inked scan shows cells and the clean scan overlaps it."""
        inked = self._inked
        clean = self._clean
        inked_to_clean = np.linalg.inv(clean.to_level0) @ matrix @ inked.to_level0
        overlap = warp_image(np.ones(clean.size[::-1], np.uint8), inked_to_clean, *inked.size)
        window_size_px = round(WINDOW_SIZE_PX * get_finest_mpp(inked.slide, clean.slide) / inked.mpp)
        overlap = cv2.erode(overlap, np.ones((window_size_px + 1, window_size_px + 1), np.uint8), borderValue=0)
        # A cell has gradients in every direction, like a corner, and the edge of a coverslip does not.
        corner_strength = np.sqrt(cv2.cornerMinEigenVal(self._inked_detail, 5).clip(0))
        min_strength = max(MIN_CELL_CONTRAST / 3, 0.2 * corner_strength.max())
        corner_strength[(overlap == 0) | (corner_strength <= min_strength)] = 0
        centers = select_window_centers(corner_strength, max(window_size_px // 2, 4)) * float(inked.resampled.scale)
        return refine_transform(inked.slide, clean.slide, matrix, centers, inked.mpp)

    def _create_alignment(self, matrix: np.ndarray, matches: WindowMatches, method: AlignmentMethod) -> Alignment:
        residual_px = compute_rms(compute_residuals(matrix, matches.inked_points, matches.clean_points))
        return Alignment(matrix, residual_px * self._clean.slide.require_mpp(), len(matches.inked_points), method)

    def _create_mismatch_error(self) -> ScanMismatchError:
        return ScanMismatchError(
            f"{self._inked.slide.path} and {self._clean.slide.path} are different slides or have too few cells in "
            "common to align."
        )
