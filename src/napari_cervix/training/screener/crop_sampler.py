"""Random crops of annotated fields, with the target maps of a screener and their loss weights."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from napari_cervix.datasets.detection.sample import OVERSAMPLING, DetectionSample
from napari_cervix.datasets.taxonomy import HIGH_GRADE, UNGRADED
from napari_cervix.models.screener_spec import (
    ABNORMAL_CHANNEL,
    HIGH_GRADE_CHANNEL,
    MAP_STRIDE_PX,
    NUCLEUS_CHANNEL,
    SCREENER_MPP,
)
from napari_cervix.training.screener.stain_augmentation import StainAugmenter

CROP_SIZE_PX = 160
INNER_RADIUS_UM = 1.5
"""A target is 1 within this distance of a nucleus, which always includes a map pixel."""
OUTER_RADIUS_UM = 5.0
"""A target falls to 0 at this distance."""
PROTECTION_RADIUS_FACTOR = 2.6
"""Debris is suppressed over this multiple of an abnormal nucleus's target radius."""
ABNORMAL_PROBABILITY = 0.55
REJECTED_PROBABILITY = 0.2
"""The probabilities that a crop contains an abnormal cell, or a finding that a person rejected."""
OVERLAY_PROBABILITY = 0.3
MAX_LOG_ZOOM = 0.08
MAX_LOG_STRETCH = 0.04


class CropBatch(NamedTuple):
    """Network input and supervision. For a single example, the first axis is absent."""

    images: np.ndarray
    """(n, size, size, 3) uint8."""
    targets: np.ndarray
    """(n, 3, size / 2, size / 2) float32."""
    weights: np.ndarray
    """The loss weight of each of ``targets``."""


class _Crop(NamedTuple):
    rgb: np.ndarray
    valid_mask: np.ndarray
    """The map pixels where every abnormal cell is known to be annotated."""
    abnormal_distances_um: np.ndarray
    """(map rows, map columns, abnormal nuclei)."""
    normal_distances_um: np.ndarray
    """(map rows, map columns, normal nuclei)."""
    grades: np.ndarray


class CropSampler:
    """Draws augmented crops from ``samples`` with ``rng``."""

    def __init__(self, samples: Sequence[DetectionSample], rng: np.random.Generator) -> None:
        self._samples = samples
        self._rng = rng
        self._augmenter = StainAugmenter(rng)
        self._abnormal_anchors = [(sample, point) for sample in samples for point in sample.abnormal_points]
        self._rejected_anchors = [(sample, point) for sample in samples for point in sample.rejected_points]
        centers_px = (np.arange(CROP_SIZE_PX // MAP_STRIDE_PX) + 0.5) * MAP_STRIDE_PX
        # The center of each map pixel as x + iy, so that a distance is one absolute value.
        self._map_centers = (centers_px + 1j * centers_px[:, None])[..., None]

    def sample_batch(self, batch_size: int) -> CropBatch:
        """Return ``batch_size`` random crops with their targets and weights."""
        examples = [self._sample_example() for _ in range(batch_size)]
        return CropBatch(*map(np.stack, zip(*examples, strict=True)))

    def _sample_example(self) -> CropBatch:
        crop = self._sample_crop()
        if self._rng.random() < OVERLAY_PROBABILITY:
            crop = self._overlay_normal_crop(crop)
        targets, weights = _build_target_maps(crop)
        protection_map = _compute_target_map(crop.abnormal_distances_um / PROTECTION_RADIUS_FACTOR)
        protection_mask = cv2.resize(protection_map, (CROP_SIZE_PX, CROP_SIZE_PX))
        return CropBatch(self._augmenter.augment_image(crop.rgb, protection_mask), targets, weights)

    def _sample_crop(self) -> _Crop:
        random_value = self._rng.random()
        if random_value < ABNORMAL_PROBABILITY:
            anchors = self._abnormal_anchors
        elif random_value > 1 - REJECTED_PROBABILITY:
            anchors = self._rejected_anchors
        else:
            anchors = []
        if not anchors:
            return self._sample_unanchored_crop()
        sample, point = anchors[self._rng.integers(len(anchors))]
        return self._crop_around(sample, point)

    def _sample_unanchored_crop(self) -> _Crop:
        sample = self._samples[int(self._rng.integers(len(self._samples)))]
        height, width = sample.pixels.shape[:2]
        return self._crop_around(sample, self._rng.uniform(0.2, 0.8, 2) * (width, height) / OVERSAMPLING)

    def _overlay_normal_crop(self, crop: _Crop) -> _Crop:
        """Simulate overlapping cells with a second crop, if that is known to have no abnormal cell."""
        overlay = self._sample_unanchored_crop()
        if _compute_target_map(overlay.abnormal_distances_um).any() or not overlay.valid_mask.all():
            return crop
        return crop._replace(
            rgb=cv2.multiply(crop.rgb, overlay.rgb, scale=1 / 255),
            normal_distances_um=np.dstack([crop.normal_distances_um, overlay.normal_distances_um]),
        )

    def _crop_around(self, sample: DetectionSample, anchor_point: np.ndarray) -> _Crop:
        """Return a randomly rotated, flipped and scaled crop of ``sample`` that contains ``anchor_point``."""
        rng = self._rng
        outer_rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
        inner_rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2]
        log_scales = rng.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM) + rng.uniform(-MAX_LOG_STRETCH, MAX_LOG_STRETCH, 2)
        flips = np.array([rng.choice([-1, 1]), 1])
        matrix = outer_rotation @ np.diag(np.exp(log_scales) * flips) @ inner_rotation
        translation = rng.uniform(0.12, 0.88, 2) * CROP_SIZE_PX - matrix @ anchor_point

        # OpenCV's origin is the center of the first pixel.
        affine = np.column_stack([matrix, translation * OVERSAMPLING + matrix @ (0.5, 0.5) - 0.5])
        oversampled_size = (CROP_SIZE_PX * OVERSAMPLING, CROP_SIZE_PX * OVERSAMPLING)
        oversampled = cv2.warpAffine(sample.pixels, affine, oversampled_size, borderValue=(255, 255, 255, 255))
        pixels = cv2.resize(oversampled, (CROP_SIZE_PX, CROP_SIZE_PX), interpolation=cv2.INTER_AREA)
        map_slice = slice(MAP_STRIDE_PX // 2, None, MAP_STRIDE_PX)

        abnormal_points = sample.abnormal_points @ matrix.T + translation
        normal_points = sample.normal_points @ matrix.T + translation
        is_abnormal_near = _is_near_crop(abnormal_points)
        return _Crop(
            rgb=pixels[..., :3].copy(),
            valid_mask=pixels[map_slice, map_slice, 3] > 127,
            abnormal_distances_um=self._measure_distances_um(abnormal_points[is_abnormal_near]),
            normal_distances_um=self._measure_distances_um(normal_points[_is_near_crop(normal_points)]),
            grades=sample.grades[is_abnormal_near],
        )

    def _measure_distances_um(self, points: np.ndarray) -> np.ndarray:
        return np.abs(self._map_centers - points @ (1, 1j)).astype(np.float32) * SCREENER_MPP


def _is_near_crop(points: np.ndarray) -> np.ndarray:
    return (np.abs(points - CROP_SIZE_PX / 2) < CROP_SIZE_PX / 2 + OUTER_RADIUS_UM).all(1)


def _build_target_maps(crop: _Crop) -> tuple[np.ndarray, np.ndarray]:
    """Return the three target maps of ``crop``, and their loss weights."""
    distances_um = crop.abnormal_distances_um
    targets, weights = np.zeros((2, 3, *crop.valid_mask.shape), np.float32)
    targets[ABNORMAL_CHANNEL] = _compute_target_map(distances_um)
    weights[ABNORMAL_CHANNEL] = crop.valid_mask | (targets[ABNORMAL_CHANNEL] > 0)
    targets[NUCLEUS_CHANNEL] = np.maximum(targets[ABNORMAL_CHANNEL], _compute_target_map(crop.normal_distances_um))
    weights[NUCLEUS_CHANNEL] = 1
    # The grade is supervised only on graded nuclei, and follows the nearest of them.
    weights[HIGH_GRADE_CHANNEL] = _compute_target_map(distances_um[..., crop.grades != UNGRADED])
    high_grade_map = _compute_target_map(distances_um[..., crop.grades == HIGH_GRADE])
    targets[HIGH_GRADE_CHANNEL] = high_grade_map >= weights[HIGH_GRADE_CHANNEL]
    return targets, weights


def _compute_target_map(distances_um: np.ndarray) -> np.ndarray:
    nearest_distances_um = distances_um.min(-1, initial=OUTER_RADIUS_UM)
    return ((OUTER_RADIUS_UM - nearest_distances_um) / (OUTER_RADIUS_UM - INNER_RADIUS_UM)).clip(0, 1)
