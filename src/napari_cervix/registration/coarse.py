"""Candidate transforms between two scans, from their thumbnails. Only `refinement` can confirm a candidate."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from napari_cervix.geometry.transforms import create_similarity, create_translation, get_scale
from napari_cervix.imaging.warping import warp_image
from napari_cervix.slide.thumbnail import Thumbnail

ORB_FEATURE_COUNT = 4000
MIN_MATCH_COUNT = 4
# How far the ratio of the scans' stated scales may be from the true ratio.
MIN_SCALE_RATIO = 0.8
MAX_SCALE_RATIO = 1.25
CORRELATION_SIZE_PX = 320
MAX_TILT_DEGREES = 6.0
TILT_STEP_DEGREES = 0.75
CORRELATION_CANDIDATE_COUNT = 3


def compute_detail_image(thumbnail: Thumbnail, excluded_mask: np.ndarray | None = None) -> np.ndarray:
    """Return ``thumbnail`` band-pass filtered to the scale of cells, as float32 in (-1, 1), 0 in ``excluded_mask``.

    The filter removes exposure, shading and the outline of the specimen.
    """
    gray = cv2.cvtColor(thumbnail.balanced_rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(gray, (0, 0), 5) - cv2.GaussianBlur(gray, (0, 0), 0.8)
    if excluded_mask is not None:
        detail[excluded_mask] = 0
    # Without saturation, a label or the edge of a coverslip would outweigh all the cells of a sparse slide.
    return np.tanh(detail / 20)


def is_scale_plausible(matrix: np.ndarray, stated_scale: float) -> bool:
    return bool(MIN_SCALE_RATIO < get_scale(matrix) / stated_scale < MAX_SCALE_RATIO)


def match_orb_features(source: np.ndarray, target: np.ndarray, level_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2) positions of ORB keypoints in the uint8 image ``source``, and their matches in ``target``."""
    no_matches = np.empty((0, 2)), np.empty((0, 2))
    orb = cv2.ORB.create(ORB_FEATURE_COUNT, nlevels=level_count, fastThreshold=10)
    if min(*source.shape, *target.shape) < orb.getPatchSize():
        return no_matches
    source_keypoints, source_descriptors = orb.detectAndCompute(source, None)
    target_keypoints, target_descriptors = orb.detectAndCompute(target, None)
    if not (source_keypoints and target_keypoints):
        return no_matches
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(source_descriptors, target_descriptors)
    best_matches = sorted(matches, key=lambda match: match.distance)[: max(50, len(matches) // 3)]
    # OpenCV puts pixel centers at integer coordinates.
    source_points = np.array([source_keypoints[match.queryIdx].pt for match in best_matches]) + 0.5
    target_points = np.array([target_keypoints[match.trainIdx].pt for match in best_matches]) + 0.5
    return source_points, target_points


def generate_candidate_transforms(source: np.ndarray, target: np.ndarray, scale: float) -> Iterator[np.ndarray]:
    """Yield 3 x 3 matrices from the detail image ``source`` to ``target``, most likely first.

    ``scale`` is the stated size of a pixel of ``source``, in pixels of ``target``.
    """
    source_points, target_points = match_orb_features(_quantize(source), _quantize(target), level_count=2)
    if len(source_points) >= MIN_MATCH_COUNT:
        affine, _ = cv2.estimateAffinePartial2D(source_points, target_points, ransacReprojThreshold=3, maxIters=20000)
        if affine is not None:
            matrix = np.vstack([affine, (0, 0, 1)])
            if is_scale_plausible(matrix, scale):
                yield matrix
    yield from _search_rotations(source, target, scale)


def _quantize(detail: np.ndarray) -> np.ndarray:
    return (128 + 127 * detail).astype(np.uint8)


def _search_rotations(source: np.ndarray, target: np.ndarray, scale: float) -> list[np.ndarray]:
    """Cross-correlate at each rotation that a slide holder allows, and return the best transforms.

    The isolated cells of a sparse slide all have the same ORB descriptor, but their arrangement is distinctive.
    """
    factor = min(1.0, CORRELATION_SIZE_PX / min(max(source.shape), max(target.shape)))
    small_source = _downsample(source, factor * scale)
    small_target = _downsample(target, factor)
    source_height, source_width = small_source.shape
    target_height, target_width = small_target.shape
    padded_height = cv2.getOptimalDFTSize(source_height + target_height)
    padded_width = cv2.getOptimalDFTSize(source_width + target_width)
    target_spectrum = cv2.dft(warp_image(small_target, np.eye(3), padded_width, padded_height))
    center = np.array([source_width, source_height]) / 2
    tilts = np.arange(-MAX_TILT_DEGREES, MAX_TILT_DEGREES + 0.01, TILT_STEP_DEGREES)
    peaks = []
    matrices = []
    for orientation, tilt in product((0, 180), tilts):
        rotation = create_translation(*center) @ create_similarity(1, orientation + tilt) @ create_translation(*-center)
        rotated = warp_image(small_source, np.linalg.inv(rotation), source_width, source_height)
        padded = cv2.copyMakeBorder(
            rotated, 0, padded_height - source_height, 0, padded_width - source_width, cv2.BORDER_CONSTANT
        )
        cross_spectrum = cv2.mulSpectrums(target_spectrum, cv2.dft(padded), 0, conjB=True)
        _, peak, _, (x, y) = cv2.minMaxLoc(cv2.idft(cross_spectrum, flags=cv2.DFT_REAL_OUTPUT))
        # The correlation is circular, so a peak beyond the target is a negative offset.
        if x >= target_width:
            x -= padded_width
        if y >= target_height:
            y -= padded_height
        peaks.append(peak)
        matrices.append(
            create_similarity(1 / factor) @ create_translation(x, y) @ rotation @ create_similarity(factor * scale)
        )
    best_indices = np.argsort(np.negative(peaks), kind="stable")[:CORRELATION_CANDIDATE_COUNT]
    return [matrices[index] for index in best_indices]


def _downsample(detail: np.ndarray, factor: float) -> np.ndarray:
    height, width = (max(1, round(size * factor)) for size in detail.shape)
    blurred = cv2.GaussianBlur(detail, (0, 0), 0.6 / factor)
    small = warp_image(blurred, create_similarity(1 / factor), width, height)
    return np.tanh(small / (3 * small.std() + 1e-6))
