"""Augmented crops for the cell classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from napari_cervix.models.screener_spec import CLASSIFIER_MPP, CROP_SIZE_PX
from napari_cervix.training.bundled import stain_augmentation as stain
from napari_cervix.training.bundled.atlas import FieldAtlas, build_pixel_offsets, sample_affine_offsets
from napari_cervix.training.bundled.cell_table import Stratum
from napari_cervix.training.bundled.fields import Label
from napari_cervix.training.bundled.recipe import AugmentationRecipe
from napari_cervix.training.bundled.scanner_augmentation import simulate_scanner

MINED_STRATA = (Stratum.CANDIDATE_IN_NORMAL_SMEAR, Stratum.CANDIDATE_IN_NORMAL_LIQUID)
MIN_MINED_WEIGHT = 0.02
LOCATION_COUNT = 100_000


class CellBatch(NamedTuple):
    """(n, side, side, 3) `rgb` in 0..255, (n,) `Label` values, and the (n,) `indices` of the table's rows."""

    rgb: torch.Tensor
    labels: torch.Tensor
    indices: torch.Tensor


class CellBatchSampler:
    """Draws rows of a cell table, giving each stratum its fraction of `stratum_weights`, and augments their crops."""

    def __init__(
        self, atlas: FieldAtlas, table: pd.DataFrame, stratum_weights: Sequence[float], recipe: AugmentationRecipe
    ) -> None:
        self._atlas = atlas
        self._recipe = recipe
        geometries = [recipe.normal_geometry, recipe.low_grade_geometry, recipe.high_grade_geometry]
        self._geometries = torch.tensor(geometries, device=atlas.device)
        self._strata = torch.tensor(table["stratum"].to_numpy(np.int64), device=atlas.device)
        self._stratum_weights = torch.tensor(stratum_weights, device=atlas.device)
        self._weights = torch.tensor(table["weight"].to_numpy(np.float32), device=atlas.device)
        self._points = torch.tensor(table[["x", "y"]].to_numpy(np.float32), device=atlas.device)
        self._labels = torch.tensor(table["label"].to_numpy(np.int64), device=atlas.device)
        normal_weights = [float(field.label == Label.NORMAL) for field in atlas.fields]
        self._normal_locations = atlas.sample_locations(normal_weights, LOCATION_COUNT)

    def sample_batch(self, count: int, size_px: int = CROP_SIZE_PX) -> CellBatch:
        """Return `count` augmented crops whose side, `size_px`, is a multiple of 8."""
        atlas = self._atlas
        recipe = self._recipe
        stratum_sums = torch.zeros_like(self._stratum_weights).index_add_(0, self._strata, self._weights)
        probabilities = self._weights * (self._stratum_weights / stratum_sums)[self._strata]
        indices = torch.multinomial(probabilities, count, replacement=True)
        labels = self._labels[indices]
        centers = self._points[indices] + recipe.classifier_jitter_sigma_px * torch.randn(count, 2, device=atlas.device)
        offsets = sample_affine_offsets(self._geometries[labels.clamp_min(Label.NORMAL)], size_px)
        distance_um = offsets.norm(dim=-1)[:, None] * CLASSIFIER_MPP
        density = stain.convert_to_density(atlas.sample_maps(atlas.absorption, centers, offsets))

        if recipe.overlay_probability:
            selected = stain.select_images(recipe.overlay_probability, density)
            normal_centers = self._normal_locations[torch.randint_like(selected, LOCATION_COUNT)]
            normal_absorption = atlas.sample_maps(atlas.absorption, normal_centers, offsets[selected])
            density[selected] = stain.overlay_cells(density[selected], stain.convert_to_density(normal_absorption))

        if recipe.debris_probability:
            selected = stain.select_images(recipe.debris_probability, density)
            # Debris must not hide a nucleus whose label says abnormal.
            is_normal = labels[selected, None, None, None] == Label.NORMAL
            allowed = torch.where(is_normal, 1, torch.sigmoid(distance_um[selected] - 10))
            density[selected] = stain.add_debris(density[selected], allowed, CLASSIFIER_MPP)

        selected = stain.select_images(recipe.isolation_probability, density)
        density[selected] = stain.isolate_cells(density[selected], distance_um[selected], CLASSIFIER_MPP)
        selected = stain.select_images(recipe.recolor_probability, density)
        density[selected] = stain.recolor_cytoplasm(density[selected])
        density = stain.perturb_stain(density, recipe.stain_strength)
        return CellBatch(simulate_scanner(density, recipe.classifier_max_blur_px), labels, indices)

    def update_negative_weights(self, indices: torch.Tensor, scores: torch.Tensor) -> None:
        """Move the sampling weights of the `MINED_STRATA` rows among `indices` halfway to their (n,) `scores`."""
        is_mined = torch.isin(self._strata[indices], torch.tensor(MINED_STRATA, device=indices.device))
        mined_indices = indices[is_mined]
        self._weights[mined_indices] = (self._weights[mined_indices] + scores[is_mined] + MIN_MINED_WEIGHT) / 2


def sample_plain_crops(atlas: FieldAtlas, points: np.ndarray) -> torch.Tensor:
    """Return unaugmented (n, 96, 96, 3) crops in 0..255 around the (n, 2) `points`, which are in atlas pixels."""
    centers = torch.tensor(points.round(), dtype=torch.float32, device=atlas.device)
    offsets = build_pixel_offsets(CROP_SIZE_PX, atlas.device)
    return 255 * (1 - atlas.sample_maps(atlas.absorption, centers, offsets[None])).permute(0, 2, 3, 1)
