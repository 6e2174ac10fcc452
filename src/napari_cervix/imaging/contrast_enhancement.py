"""Five contrast enhancements, each of which changes the luma and preserves the chroma.

They are those of "Deep Convolution Neural Network for Malignancy Detection and Classification in Microscopic Uterine
Cervix Cell Images", as docs/papers.md interprets them.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

GRAY_LEVELS = np.arange(256)
SOBEL_WEIGHT = 0.15
POPULATION_SIZE = 10
GENERATION_COUNT = 10
MUTATION_PROBABILITY = 0.05
FITNESS_IMAGE_SIZE_PX = 128
EDGE_THRESHOLD = 60


def enhance_contrast(rgb: np.ndarray, method: str) -> np.ndarray:
    """Apply ``method``, a key of `ENHANCEMENT_METHODS`, to the (height, width, 3) uint8 image ``rgb``."""
    luma, *chroma = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([ENHANCEMENT_METHODS[method](luma), *chroma]), cv2.COLOR_YCrCb2RGB)


def _enhance_sigmoid(luma: np.ndarray) -> np.ndarray:
    """Map each half of the histogram through a sigmoid centered on its median, and then darken the edges."""
    lookup_table = GRAY_LEVELS.astype(float)
    for levels, counts in _split_histogram(luma):
        median = levels[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
        lookup_table[levels] = _rescale_to_levels(1 / (1 + np.exp(-5 * (levels - median) / len(levels))), levels)
    mapped = _apply_lookup_table(lookup_table, luma)
    return (mapped - SOBEL_WEIGHT * _compute_gradient_magnitude(mapped)).clip(0, 255).astype(np.uint8)


def _enhance_dynamic_fuzzy(luma: np.ndarray) -> np.ndarray:
    """Partition a smoothed histogram at its peaks, equalize each partition, and restore the mean brightness."""
    histogram = np.convolve(_compute_histogram(luma), np.bartlett(9), "same")
    local_maxima = cv2.dilate(histogram[None], np.ones((1, 17), np.uint8))[0]
    peaks = np.flatnonzero((histogram >= local_maxima) & (histogram > 0))
    boundaries = np.unique([luma.min(), *peaks, int(luma.max()) + 1])
    partitions = [GRAY_LEVELS[start:stop] for start, stop in pairwise(boundaries)]
    spans = np.array([len(levels) * np.log10(histogram[levels].sum() + 10) for levels in partitions])
    lookup_table = np.zeros(256)
    for levels, start, span in zip(partitions, spans.cumsum() - spans, spans, strict=True):
        lookup_table[levels] = start + span * histogram[levels].cumsum() / max(histogram[levels].sum(), 1e-9)
    return _apply_lookup_table(lookup_table * luma.mean() / max(lookup_table[luma].mean(), 1e-9), luma)


def _enhance_ycbcr(luma: np.ndarray) -> np.ndarray:
    """Stretch the 1st to 99th percentile over the full range."""
    low, high = np.percentile(luma, (1, 99))
    return _apply_lookup_table(255 * (GRAY_LEVELS - low) / max(high - low, 1), luma)


def _enhance_fuzzy(luma: np.ndarray) -> np.ndarray:
    """Apply the fuzzy intensification operator to the membership of "bright", and then equalize."""
    membership = ((GRAY_LEVELS - int(luma.min())) / max(int(np.ptp(luma)), 1)).clip(0, 1)
    intensified = np.where(membership < 0.5, 2 * membership**2, 1 - 2 * (1 - membership) ** 2)
    return _equalize_bi_histogram(_apply_lookup_table(255 * intensified, luma))


def _enhance_genetic(luma: np.ndarray) -> np.ndarray:
    """Evolve monotonic lookup tables for the strength and the number of the edges that they produce."""
    luma = _equalize_bi_histogram(luma)
    rng = np.random.default_rng(0)
    row_step, column_step = (math.ceil(size / FITNESS_IMAGE_SIZE_PX) for size in luma.shape)
    subsampled = np.ascontiguousarray(luma[::row_step, ::column_step])

    def compute_fitness(lookup_table: np.ndarray) -> float:
        gradient = _compute_gradient_magnitude(_apply_lookup_table(lookup_table, subsampled))
        return float(np.log(np.log(gradient.sum() + 3)) * (gradient > EDGE_THRESHOLD).sum())

    population = np.sort(rng.integers(256, size=(POPULATION_SIZE, 256)))
    for _ in range(GENERATION_COUNT):
        ranking = np.argsort([-compute_fitness(lookup_table) for lookup_table in population], kind="stable")
        parents = population[ranking[: POPULATION_SIZE // 2]]
        start, stop = np.sort(rng.integers(256, size=(2, len(parents), 1)), axis=0)
        children = np.where((start <= GRAY_LEVELS) & (stop > GRAY_LEVELS), rng.permutation(parents), parents)
        is_mutated = rng.random(children.shape) < MUTATION_PROBABILITY
        children = np.where(is_mutated, rng.integers(256, size=children.shape), children)
        population = np.vstack([parents, np.sort(children)])
    return _apply_lookup_table(max(population, key=compute_fitness), luma)


ENHANCEMENT_METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sigmoid": _enhance_sigmoid,
    "dynamic-fuzzy": _enhance_dynamic_fuzzy,
    "ycbcr": _enhance_ycbcr,
    "fuzzy": _enhance_fuzzy,
    "genetic": _enhance_genetic,
}


def _equalize_bi_histogram(luma: np.ndarray) -> np.ndarray:
    lookup_table = GRAY_LEVELS.astype(float)
    for levels, counts in _split_histogram(luma):
        lookup_table[levels] = _rescale_to_levels(counts.cumsum(), levels)
    return _apply_lookup_table(lookup_table, luma)


def _split_histogram(luma: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the gray levels up to the mean and those above it, each with their counts."""
    split_level = min(int(luma.mean()) + 1, 255)
    counts = _compute_histogram(luma)
    return [(GRAY_LEVELS[:split_level], counts[:split_level]), (GRAY_LEVELS[split_level:], counts[split_level:])]


def _compute_histogram(luma: np.ndarray) -> np.ndarray:
    return np.bincount(luma.ravel(), minlength=256).astype(float)


def _rescale_to_levels(curve: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Map the non-decreasing ``curve`` linearly onto the range of ``levels``."""
    if not np.ptp(curve):
        return levels
    return levels[0] + np.ptp(levels) * (curve - curve[0]) / np.ptp(curve)


def _apply_lookup_table(lookup_table: np.ndarray, luma: np.ndarray) -> np.ndarray:
    return cv2.LUT(luma, np.round(lookup_table).clip(0, 255).astype(np.uint8))


def _compute_gradient_magnitude(luma: np.ndarray) -> np.ndarray:
    return cv2.magnitude(cv2.Sobel(luma, cv2.CV_32F, 1, 0), cv2.Sobel(luma, cv2.CV_32F, 0, 1))
