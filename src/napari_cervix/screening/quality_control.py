"""The quality of the slide itself: its cellularity, its focus, and its stain's distance from the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from napari_cervix.imaging.sharpness import compute_edge_energy
from napari_cervix.imaging.stain_statistics import (
    compute_color_histogram,
    compute_stain_descriptor,
    is_out_of_distribution,
)
from napari_cervix.models.card import ModelCard

FOCUS_BLOCK_SIZE_PX = 128
"""The size, at the screener's scale, of the squares that are each in focus or not."""
SUBBLOCKS_PER_SIDE = 8
MIN_SHARP_EDGE_RATIO = 0.46
"""Edge amplitude at 1/2 resolution over that at 1/4. Sharp fields have 0.55 to 0.7, and 0.42 after a 1.5 µm blur."""
UNFOCUSED_FRACTION_THRESHOLD = 0.25
"""The out-of-focus fraction from which a slide is flagged."""
MIN_SQUAMOUS_CELL_COUNTS = {"unknown": 5000, "liquid-based": 5000, "conventional": 8000}
"""Bethesda's minimum, by preparation."""
MIN_EDGE_ENERGY_STD = 2.5
"""A block has edges if the coarse edge energy of its subblocks varies by more than this, in gray levels squared."""
MAX_NOISE_ENERGY = 22.0
"""The fine edge energy of white noise with a standard deviation of 10 gray levels."""
MIN_INTENSITY_STD = 5.0
"""A block without edges still has cells, heavily blurred, if its subblocks' gray levels vary by more than this."""
COLOR_SAMPLING_STRIDE_PX = 4
GREEN_CHANNEL = 1


@dataclass(frozen=True)
class QualityMetrics:
    """Part of run.json. Each alias is a stored key."""

    squamous_cell_count: Annotated[int, Field(alias="squamous_cells")]
    out_of_focus_fraction: Annotated[float, Field(alias="out_of_focus_share")]
    """Of the screened area that contains cells."""
    is_out_of_distribution: Annotated[bool, Field(alias="unfamiliar")]
    """Whether the cells' embeddings or, for a screener of one stage, the stain are unlike all its training data."""

    @property
    def is_unfocused(self) -> bool:
        return self.out_of_focus_fraction >= UNFOCUSED_FRACTION_THRESHOLD


class TileQualityCounts(NamedTuple):
    """The measurements of one tile, all of which can be summed over tiles."""

    nucleus_count: int
    color_histogram: np.ndarray
    cellular_block_count: int
    blurred_block_count: int


def count_tile_quality(rgb: np.ndarray, nucleus_count: int) -> TileQualityCounts:
    """Measure the white-balanced tile ``rgb``, which starts on the grid of focus blocks and has ``nucleus_count``."""
    has_cells, is_sharp = classify_focus_blocks(cv2.extractChannel(rgb, GREEN_CHANNEL))
    sampled_rgb = np.ascontiguousarray(rgb[::COLOR_SAMPLING_STRIDE_PX, ::COLOR_SAMPLING_STRIDE_PX])
    return TileQualityCounts(
        nucleus_count,
        compute_color_histogram(sampled_rgb),
        cellular_block_count=int(has_cells.sum()),
        blurred_block_count=int((has_cells & ~is_sharp).sum()),
    )


def aggregate_quality(tile_counts: Sequence[TileQualityCounts], card: ModelCard) -> QualityMetrics | None:
    """Sum ``tile_counts``, and compare the stain with the training data of ``card``. Return None without tiles."""
    if not tile_counts:
        return None
    cellular_block_count = sum(counts.cellular_block_count for counts in tile_counts)
    blurred_block_count = sum(counts.blurred_block_count for counts in tile_counts)
    stain_descriptor = compute_stain_descriptor(np.asarray(sum(counts.color_histogram for counts in tile_counts)))
    return QualityMetrics(
        squamous_cell_count=sum(counts.nucleus_count for counts in tile_counts),
        out_of_focus_fraction=blurred_block_count / max(cellular_block_count, 1),
        is_out_of_distribution=is_out_of_distribution(stain_descriptor, card.training_data.stain_descriptors),
    )


def classify_focus_blocks(gray: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two boolean arrays with one element per focus block of ``gray``: it has cells, and it is sharp.

    Blur attenuates fine edges more than coarse ones, so their ratio does not depend on the stain's strength. The ratio
    is the slope of a regression of fine on coarse edge energy over the block's subblocks. Noise adds about the same
    energy to every subblock, whatever its spectrum, so it changes the intercept and not the slope.
    """
    bottom_padding, right_padding = (-size % FOCUS_BLOCK_SIZE_PX for size in gray.shape)
    gray = cv2.copyMakeBorder(gray, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE)
    row_count, column_count = (size // FOCUS_BLOCK_SIZE_PX for size in gray.shape)
    grid_size = column_count * SUBBLOCKS_PER_SIDE, row_count * SUBBLOCKS_PER_SIDE
    half_scale = cv2.resize(gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    quarter_scale = cv2.resize(half_scale, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    def average_blocks(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (column_count, row_count), interpolation=cv2.INTER_AREA)

    def compute_covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return average_blocks(first * second) - average_blocks(first) * average_blocks(second)

    fine_energy = compute_edge_energy(half_scale, grid_size)
    coarse_energy = compute_edge_energy(quarter_scale, grid_size)
    intensity = cv2.resize(quarter_scale, grid_size, interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse_variance = compute_covariance(coarse_energy, coarse_energy)
    has_edges = coarse_variance > MIN_EDGE_ENERGY_STD**2
    has_cells = has_edges | (compute_covariance(intensity, intensity) > MIN_INTENSITY_STD**2)
    min_energy_ratio = MIN_SHARP_EDGE_RATIO**2
    has_sharp_slope = has_edges & (compute_covariance(fine_energy, coarse_energy) > min_energy_ratio * coarse_variance)
    # A uniformly crowded block gives the regression no range, but its edge energy is far above that of any noise.
    has_sharp_mean = average_blocks(fine_energy) - MAX_NOISE_ENERGY > min_energy_ratio * average_blocks(coarse_energy)
    return has_cells, has_sharp_slope | has_sharp_mean
