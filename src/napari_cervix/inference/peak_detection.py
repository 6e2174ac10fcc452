"""Decoding one of a screener's logit maps into points with scores."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_cervix.models.screener_spec import MAP_STRIDE_PX

type Calibration = tuple[float, float]
"""The slope and shift that are applied to a logit before the sigmoid."""

IDENTITY_CALIBRATION: Calibration = (1, 0)
PEAK_RADIUS = 2
"""A peak is the maximum within this many map elements."""
SECOND_PASS_EXCLUSION_RADIUS = 3
"""The second pass ignores the map elements this close to a peak of the first."""


def _create_disk(radius: float) -> np.ndarray:
    offsets = np.arange(-int(radius), int(radius) + 1)
    return (np.hypot(offsets, offsets[:, None]) <= radius).astype(np.uint8)


# The margin admits the offsets (1, 2) and (2, 1), and not the corners.
_PEAK_FOOTPRINT = _create_disk(PEAK_RADIUS + 0.3)
_EXCLUSION_FOOTPRINT = _create_disk(SECOND_PASS_EXCLUSION_RADIUS)


class Peaks(NamedTuple):
    xy: np.ndarray
    """(n, 2), in pixels of the network's input image."""
    score: np.ndarray
    map_indices: tuple[np.ndarray, np.ndarray]
    """Their rows and columns in the map."""


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return the logistic function of ``logits``, without overflow and without importing scipy."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def detect_peaks(logits: np.ndarray, min_score: float, calibration: Calibration = IDENTITY_CALIBRATION) -> Peaks:
    """Return the local maxima of the 2-D map ``logits`` that score at least ``min_score`` after ``calibration``."""
    slope, shift = calibration
    min_logit = float((np.log(min_score / (1 - min_score)) - shift) / slope)
    rows, columns = np.nonzero((logits >= cv2.dilate(logits, _PEAK_FOOTPRINT)) & (logits >= min_logit))
    offsets = np.arange(2 * PEAK_RADIUS + 1)
    padded = np.pad(logits, PEAK_RADIUS, constant_values=-np.inf)
    neighborhoods = padded[rows[:, None, None] + offsets[:, None], columns[:, None, None] + offsets]
    # Of equal neighbors, only the first in row-major order is a peak.
    is_tied = (neighborhoods == logits[rows, columns, None, None]) & (_PEAK_FOOTPRINT > 0)
    is_first = ~is_tied.reshape(-1, _PEAK_FOOTPRINT.size)[:, : _PEAK_FOOTPRINT.size // 2].any(1)
    rows = rows[is_first]
    columns = columns[is_first]
    xy = (np.column_stack([columns, rows]) + _compute_subpixel_offsets(neighborhoods[is_first]) + 0.5) * MAP_STRIDE_PX
    scores = sigmoid(slope * logits[rows, columns].astype(float) + shift)
    return Peaks(xy, scores, (rows, columns))


def detect_peaks_two_pass(
    logits: np.ndarray, min_score: float, calibration: Calibration = IDENTITY_CALIBRATION
) -> Peaks:
    """Return the result of `detect_peaks`, then the peaks of ``logits`` outside those, with their scores halved.

    High-grade nuclei often touch, and two that touch can produce one peak.
    """
    first_peaks = detect_peaks(logits, min_score, calibration)
    peak_mask = np.zeros(logits.shape, np.uint8)
    peak_mask[first_peaks.map_indices] = 1
    remaining_logits = np.where(cv2.dilate(peak_mask, _EXCLUSION_FOOTPRINT), np.float32(-np.inf), logits)
    second_peaks = detect_peaks(remaining_logits, 2 * min_score, calibration)
    rows, columns = np.hstack([first_peaks.map_indices, second_peaks.map_indices])
    xy = np.vstack([first_peaks.xy, second_peaks.xy])
    return Peaks(xy, np.append(first_peaks.score, second_peaks.score / 2), (rows, columns))


def _compute_subpixel_offsets(neighborhoods: np.ndarray) -> np.ndarray:
    """Return the (x, y) centroid of the probabilities in the 3 x 3 center of each neighborhood, in map elements."""
    center = slice(PEAK_RADIUS - 1, PEAK_RADIUS + 2)
    weights = sigmoid(neighborhoods[:, center, center].astype(float))
    moments = np.column_stack([weights.sum(axis) @ (-1, 0, 1) for axis in (1, 2)])
    return moments / weights.sum((1, 2))[:, None]
