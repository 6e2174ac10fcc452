"""The plan of an export: the position, class and split of every patch, decided before anything is written."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.record import CLASS_NAMES, SlideDiagnosis
from napari_cervix.datasets.splits.assignment import SPLIT_NAMES, SplitBy
from napari_cervix.datasets.splits.groups import SlideOrigin
from napari_cervix.datasets.warnings import SPLIT_WARNINGS
from napari_cervix.errors import CervixError
from napari_cervix.models.preprocessing import CROP_MARGIN_UM


@dataclass(frozen=True)
class PlannedSlide:
    path: Path
    mpp: float
    id: str
    patient: str
    scale: float
    """Level-0 pixels per patch pixel."""
    is_synthetic: bool
    is_icc_applied: bool
    origin: SlideOrigin
    diagnosis: SlideDiagnosis
    plane_count: int


@dataclass(frozen=True)
class PatchPlan:
    """Each array has an entry for each patch."""

    options: PatchOptions
    slides: list[PlannedSlide]
    slide_indices: np.ndarray
    corners: np.ndarray
    """(n, 2) x and y of the top left corners, in patch pixels."""
    is_abnormal: np.ndarray
    planes: np.ndarray
    cells: np.ndarray
    """The annotations under the rule "cells", and otherwise None."""
    splits: np.ndarray
    split_by: SplitBy
    notes: list[str]
    """On what was excluded."""
    failures: list[CervixError] = field(default_factory=list)
    """The error of each slide that could not be used."""

    @cached_property
    def patch_bounds(self) -> np.ndarray:
        """The (n, 4) left, top, right and bottom of the patches, in patch pixels. A cell's are those of its crop."""
        bottom_right_corners = self.corners + self.options.size_px
        if self.options.rule != "cells":
            return np.hstack([self.corners, bottom_right_corners])
        margins = CROP_MARGIN_UM / self.options.patch_mpp * np.array([-1, -1, 1, 1])
        cell_bounds = shapely.bounds([cell.geometry for cell in self.cells]) / self._get_scales()
        crop_bounds = (cell_bounds + margins).round().astype(int)
        return crop_bounds.clip(np.tile(self.corners, 2), np.tile(bottom_right_corners, 2))

    def get_level0_bounds(self) -> np.ndarray:
        """Return `patch_bounds` in the level-0 pixels of each patch's slide."""
        return self.patch_bounds * self._get_scales()

    def count_patches(self) -> dict[str, dict[str, int]]:
        """Return the number of patches by split name and class name."""
        counts = Counter(zip(self.splits.tolist(), self.is_abnormal.tolist(), strict=True))
        return {
            split_name: {class_name: counts[split, index] for index, class_name in enumerate(CLASS_NAMES)}
            for split, split_name in enumerate(SPLIT_NAMES)
        }

    def get_warnings(self) -> list[str]:
        """Return ``notes``, followed by the warning about the validity of the split if it has one."""
        if self.split_by in SPLIT_WARNINGS:
            return [*self.notes, SPLIT_WARNINGS[self.split_by]]
        return list(self.notes)

    def select_patches(self, mask: np.ndarray) -> PatchPlan:
        """Return the plan of the patches in the Boolean ``mask``."""
        return replace(
            self,
            slide_indices=self.slide_indices[mask],
            corners=self.corners[mask],
            is_abnormal=self.is_abnormal[mask],
            planes=self.planes[mask],
            cells=self.cells[mask],
            splits=self.splits[mask],
        )

    def _get_scales(self) -> np.ndarray:
        return np.array([slide.scale for slide in self.slides])[self.slide_indices, None]
