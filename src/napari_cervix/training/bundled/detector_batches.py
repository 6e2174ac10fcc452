"""Augmented crops for the candidate detector, with their target maps and loss weights."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from napari_cervix.models.screener_spec import MAP_STRIDE_PX, SCREENER_MPP
from napari_cervix.training.bundled import stain_augmentation as stain
from napari_cervix.training.bundled.atlas import FieldAtlas, sample_affine_offsets, sample_uniform
from napari_cervix.training.bundled.fields import Field, Label
from napari_cervix.training.bundled.recipe import AugmentationRecipe
from napari_cervix.training.bundled.scanner_augmentation import simulate_scanner

CROP_SIZE_PX = 128
DOWNSAMPLE = 2
"""Atlas pixels per detector pixel."""
TARGET_SIGMA_UM = 2.3
MAX_DISTANCE_UM = 40.0
POINT_LABEL_RADIUS_UM = 7.0
"""In a field that is not fully labeled, only this neighborhood of each labeled point contributes to the loss."""
ABNORMAL_CROP_FRACTION = 0.4
LOCATION_COUNT = 200_000
SOURCE_WEIGHTS = {"cric": 1.0, "lbc": 0.8, "bttfa": 0.5}


class DetectorBatch(NamedTuple):
    """(n, 128, 128, 3) `rgb` in 0..255, with (n, 3, 64, 64) `targets` and `weights` in the detector's channel order."""

    rgb: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor


def compute_proximity(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return `MAX_DISTANCE_UM` minus the distance to the nearest of (n, 2) `points`, clipped at 0, on `shape`."""
    if not len(points):
        return np.zeros(shape, np.float32)
    background = np.ones(shape, np.uint8)
    columns, rows = (points // DOWNSAMPLE).astype(int).clip(0, np.subtract(shape[::-1], 1)).T
    background[rows, columns] = 0
    distance_um = cv2.distanceTransform(background, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * SCREENER_MPP
    return (MAX_DISTANCE_UM - distance_um).clip(0)


def rasterize_labels(field: Field) -> np.ndarray:
    """Return (5, rows, columns) maps: abnormal, nucleus and high-grade proximity, then the two unlabeled masks."""
    shape = (field.rgb.shape[0] // DOWNSAMPLE, field.rgb.shape[1] // DOWNSAMPLE)
    labeled_proximity = compute_proximity(field.points[field.point_labels != Label.UNKNOWN], shape)
    is_far_from_labels = labeled_proximity < MAX_DISTANCE_UM - POINT_LABEL_RADIUS_UM
    maps = [
        compute_proximity(field.abnormal_points, shape),
        compute_proximity(field.points, shape),
        compute_proximity(field.points[field.point_labels == Label.HIGH_GRADE], shape),
        is_far_from_labels & (not field.is_fully_labeled),
        np.full(shape, not field.has_nucleus_annotations),
    ]
    return np.stack(maps, dtype=np.float32)


class DetectorBatchSampler:
    """Draws crops around abnormal nuclei and at uniform locations of an atlas."""

    def __init__(self, atlas: FieldAtlas, recipe: AugmentationRecipe) -> None:
        self._atlas = atlas
        self._recipe = recipe
        self._geometry = torch.tensor(recipe.detector_geometry, device=atlas.device)
        self._absorption = functional.avg_pool2d(atlas.absorption, DOWNSAMPLE)
        self._labels = torch.zeros(1, 5, *self._absorption.shape[2:], device=atlas.device)
        for field, (x, y) in zip(atlas.fields, atlas.origins // DOWNSAMPLE, strict=True):
            maps = torch.from_numpy(rasterize_labels(field))
            self._labels[0, :, y : y + maps.shape[1], x : x + maps.shape[2]] = maps
        points = [field.abnormal_points + origin for field, origin in zip(atlas.fields, atlas.origins, strict=True)]
        self._abnormal_points = torch.tensor(np.vstack(points), dtype=torch.float32, device=atlas.device)
        # Without the square root, a few fields of crowded high-grade sheets would dominate the batches.
        weights = np.concatenate([np.full(len(rows), max(len(rows), 1) ** -0.5) for rows in points])
        self._abnormal_weights = torch.tensor(weights, device=atlas.device)
        field_weights = [
            SOURCE_WEIGHTS[field.source] * (field.is_fully_labeled or field.has_nucleus_annotations)
            for field in atlas.fields
        ]
        self._locations = atlas.sample_locations(field_weights, LOCATION_COUNT)
        normal_weights = [float(field.label == Label.NORMAL) for field in atlas.fields]
        self._normal_locations = atlas.sample_locations(normal_weights, LOCATION_COUNT)

    def sample_batch(self, count: int) -> DetectorBatch:
        """Return `count` augmented crops."""
        atlas = self._atlas
        recipe = self._recipe
        offsets = DOWNSAMPLE * sample_affine_offsets(self._geometry.expand(count, -1), CROP_SIZE_PX)
        centers = self._sample_centers(count)
        labels = atlas.sample_maps(self._labels, centers, offsets)
        distance_um = MAX_DISTANCE_UM - labels[:, :3]
        density = stain.convert_to_density(atlas.sample_maps(self._absorption, centers, offsets))

        selected = stain.select_images(recipe.isolation_probability, density)
        # A field without nucleus annotations has a distance of 0 everywhere, so nothing of it is erased.
        nucleus_distance_um = distance_um[selected, 1:2] * (1 - labels[selected, 4:])
        density[selected] = stain.isolate_cells(density[selected], nucleus_distance_um, SCREENER_MPP)

        overlaid = stain.select_images(recipe.overlay_probability, density)
        normal_centers = self._normal_locations[torch.randint_like(overlaid, LOCATION_COUNT)]
        normal_absorption = atlas.sample_maps(self._absorption, normal_centers, offsets[overlaid])
        density[overlaid] = stain.overlay_cells(density[overlaid], stain.convert_to_density(normal_absorption))

        selected = stain.select_images(recipe.debris_probability, density)
        is_far_from_nuclei = torch.sigmoid(distance_um[selected, 1:2] - 10)
        density[selected] = stain.add_debris(density[selected], is_far_from_nuclei, SCREENER_MPP)
        selected = stain.select_images(recipe.recolor_probability, density)
        density[selected] = stain.recolor_cytoplasm(density[selected])
        density = stain.perturb_stain(density, recipe.stain_strength)

        peaks = torch.exp(-0.5 * (functional.avg_pool2d(distance_um, MAP_STRIDE_PX) / TARGET_SIGMA_UM) ** 2)
        is_labeled = 1 - functional.avg_pool2d(labels[:, 3:], MAP_STRIDE_PX)
        # The nuclei of an overlay are not annotated.
        is_labeled[overlaid, 1] = 0
        is_high_grade = (peaks[:, 2:] > 0.9 * peaks[:, :1]).float()
        return DetectorBatch(
            rgb=simulate_scanner(density, max_blur_px=0.7),
            targets=torch.cat([peaks[:, :2], is_high_grade], dim=1),
            weights=torch.cat([is_labeled, peaks[:, :1]], dim=1),
        )

    def _sample_centers(self, count: int) -> torch.Tensor:
        device = self._atlas.device
        abnormal_count = max(1, round(ABNORMAL_CROP_FRACTION * count))
        indices = torch.multinomial(self._abnormal_weights, abnormal_count, replacement=True)
        shifts = sample_uniform(-0.65 * CROP_SIZE_PX, 0.65 * CROP_SIZE_PX, (abnormal_count, 2), device)
        uniform_centers = self._locations[torch.randint(LOCATION_COUNT, (count - abnormal_count,), device=device)]
        return torch.cat([self._abnormal_points[indices] + shifts, uniform_centers])
