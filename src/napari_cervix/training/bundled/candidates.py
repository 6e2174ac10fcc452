"""Running the detector on a training field, and decoding its maps in the field's pixels."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from napari_cervix.inference.nucleus_detector import pad_to_blocks
from napari_cervix.inference.peak_detection import detect_peaks
from napari_cervix.models.networks.candidate_detector import CandidateDetector
from napari_cervix.models.screener_spec import CLASSIFIER_MPP, MAP_STRIDE_PX, SCREENER_MPP

MARGIN_PX = 32


class Candidates(NamedTuple):
    """(n, 2) x and y `points` in pixels at `CLASSIFIER_MPP`, and their (n,) detector `logits`."""

    points: np.ndarray
    logits: np.ndarray


def resize_for_detector(rgb: np.ndarray) -> np.ndarray:
    """Return the image `rgb`, which is at `CLASSIFIER_MPP`, at `SCREENER_MPP`."""
    scale = CLASSIFIER_MPP / SCREENER_MPP
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@torch.no_grad()
def compute_detector_maps(detector: CandidateDetector, rgb: np.ndarray) -> np.ndarray:
    """Return the (3, rows, columns) logits of the (height, width, 3) image `rgb`, which is at `CLASSIFIER_MPP`."""
    resized = resize_for_detector(rgb)
    maps = detector(torch.from_numpy(pad_to_blocks(resized, MARGIN_PX))[None].to(detector.head.weight.device))[0]
    start = MARGIN_PX // MAP_STRIDE_PX
    row_count, column_count = (size // MAP_STRIDE_PX for size in resized.shape[:2])
    return np.asarray(maps[:, start : start + row_count, start : start + column_count].cpu().numpy())


def find_peaks(logits: np.ndarray, min_score: float) -> Candidates:
    """Return the peaks of the 2-D map `logits` that reach `min_score`."""
    peaks = detect_peaks(logits, min_score)
    return Candidates(peaks.xy * (SCREENER_MPP / CLASSIFIER_MPP), logits[peaks.map_indices])
