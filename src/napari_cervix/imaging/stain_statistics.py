"""A descriptor of a slide's staining, to detect slides that are out of a model's training distribution."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_cervix.imaging.color import compute_optical_density

BIN_COUNT = 32
"""Per color channel."""
MIN_STAIN_DENSITY = 0.2
DESCRIPTOR_SCALES = np.array([0.03, 0.03, 0.02, 0.02, 0.3, 0.25])
"""The approximate variation of each component of a descriptor within one laboratory."""
MAX_DESCRIPTOR_DISTANCE = 2.0
"""In units of `DESCRIPTOR_SCALES`. 35 of CRIC's 37 training groups are this close to another."""
_BIN_DENSITIES = compute_optical_density(np.indices((BIN_COUNT,) * 3).reshape(3, -1).T, 0.5, BIN_COUNT)


def compute_color_histogram(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the flat RGB histogram of the white-balanced ``rgb`` where the uint8 ``mask`` is set. Histograms add."""
    return cv2.calcHist([rgb], [0, 1, 2], mask, [BIN_COUNT] * 3, [0, 256] * 3).ravel().astype(np.int64)


def compute_stain_descriptor(histogram: np.ndarray) -> list[float] | None:
    """Return six statistics of the stained pixels in ``histogram``, or None if there are none.

    They are the mean and the standard deviation of two chromaticities, and the log of the median and 98th percentile
    of the optical density.
    """
    density = _BIN_DENSITIES.mean(1)
    weights = histogram * (density > MIN_STAIN_DENSITY)
    if not weights.any():
        return None
    chromaticity = (_BIN_DENSITIES / _BIN_DENSITIES.sum(1, keepdims=True))[:, :2]
    mean = np.average(chromaticity, 0, weights)
    standard_deviation = np.average((chromaticity - mean) ** 2, 0, weights) ** 0.5
    density_quantiles = np.quantile(density, [0.5, 0.98], weights=weights, method="inverted_cdf")
    return np.concatenate([mean, standard_deviation, np.log(density_quantiles)]).round(4).tolist()


def is_out_of_distribution(descriptor: list[float] | None, reference_descriptors: Sequence[Sequence[float]]) -> bool:
    """Return whether ``descriptor`` is far from all ``reference_descriptors``. False if either is missing."""
    if not descriptor or not reference_descriptors:
        return False
    distances = np.linalg.norm((np.array(reference_descriptors) - descriptor) / DESCRIPTOR_SCALES, axis=1)
    return bool(distances.min() > MAX_DESCRIPTOR_DISTANCE)
