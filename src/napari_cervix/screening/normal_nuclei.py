"""Choosing a few normal intermediate nuclei of a slide, against which a reviewer judges size and chromatin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_cervix.inference.candidate_scorer import suppress_non_maxima
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.models.screener_spec import SCREENER_MPP

MAX_COUNT = 8
MAX_COUNT_PER_TILE = 64
"""Enough that the slide's selection does not depend on the tiling."""
MIN_NUCLEUS_SCORE = 0.35
MAX_ABNORMAL_SCORE = 0.1
AREA_RANGE_UM2 = (32, 62)
"""Around the 35 µm² of an intermediate nucleus. A pyknotic superficial nucleus is smaller."""
CENTER_RADIUS_UM = 2
NUCLEUS_RADIUS_UM = 6
CYTOPLASM_RADIUS_UM = 11
MIN_CONTRAST = 25
CYTOPLASM_INTENSITY_RANGE = (120, 240)
"""Gray levels. Darker cytoplasm is overlapped or parabasal, and a lighter surround is that of a bare nucleus."""
MAX_DARK_CYTOPLASM_FRACTION = 0.03
MIN_BLUE_TO_RED_RATIO = 0.85
"""Of the cytoplasm. That of a superficial cell is orange or pink."""
MIN_SEPARATION_UM = 30
"""From a finding, and from each other."""

_RADIUS_PX = round(CYTOPLASM_RADIUS_UM / SCREENER_MPP)
_OFFSETS = np.arange(-_RADIUS_PX, _RADIUS_PX + 1)
_DISTANCES_UM = np.hypot(_OFFSETS, _OFFSETS[:, None]) * SCREENER_MPP
_IS_CYTOPLASM = (_DISTANCES_UM > NUCLEUS_RADIUS_UM) & (_DISTANCES_UM <= CYTOPLASM_RADIUS_UM)


def find_intermediate_nuclei(rgb: np.ndarray, nuclei: Detections) -> Detections:
    """Return the ``nuclei`` of the tile ``rgb`` that are normal, isolated and of an intermediate cell's size.

    Their ``score`` favors a confident detection and pale chromatin, which is vesicular and not pyknotic.
    """
    nuclei = nuclei.select((nuclei.score >= MIN_NUCLEUS_SCORE) & (sigmoid(nuclei.abnormal_logit) <= MAX_ABNORMAL_SCORE))
    columns, rows = nuclei.xy.astype(int).T
    windows = rgb[rows[:, None, None] + _OFFSETS[:, None], columns[:, None, None] + _OFFSETS]
    _, green_windows, _ = np.moveaxis(windows, 3, 0)
    cytoplasm_reds, cytoplasm_intensities, cytoplasm_blues = windows[:, _IS_CYTOPLASM].mean(1).T
    center_intensities = green_windows[:, _DISTANCES_UM <= CENTER_RADIUS_UM].mean(1)
    is_dark = green_windows < ((center_intensities + cytoplasm_intensities) / 2)[:, None, None]
    areas_um2 = is_dark[:, _DISTANCES_UM <= NUCLEUS_RADIUS_UM].sum(1) * SCREENER_MPP**2
    scores = nuclei.score**2 * center_intensities / cytoplasm_intensities.clip(1)
    nuclei = replace(nuclei, score=scores).select(
        _is_in_range(areas_um2, AREA_RANGE_UM2)
        & _is_in_range(cytoplasm_intensities, CYTOPLASM_INTENSITY_RANGE)
        & (cytoplasm_intensities - center_intensities >= MIN_CONTRAST)
        & (cytoplasm_blues >= MIN_BLUE_TO_RED_RATIO * cytoplasm_reds)
        & (is_dark[:, _IS_CYTOPLASM].mean(1) <= MAX_DARK_CYTOPLASM_FRACTION)
    )
    return nuclei.select(np.argsort(-nuclei.score)[:MAX_COUNT_PER_TILE])


def select_normal_nuclei(tile_nuclei: Sequence[Detections], flagged_xy: np.ndarray, mpp: float) -> np.ndarray:
    """Return the (n, 2) positions of the best of ``tile_nuclei`` that are not near the findings at ``flagged_xy``.

    All positions are in pixels of ``mpp``.
    """
    nuclei = Detections.concatenate(tile_nuclei)
    separation_px = MIN_SEPARATION_UM / mpp
    best_xy = nuclei.xy[suppress_non_maxima(nuclei.xy, nuclei.score, separation_px)][:MAX_COUNT_PER_TILE]
    is_clear = [np.all(np.linalg.norm(flagged_xy - point, axis=1) > separation_px) for point in best_xy]
    return best_xy[np.array(is_clear, bool)][:MAX_COUNT]


def _is_in_range(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    minimum, maximum = bounds
    return (values >= minimum) & (values <= maximum)
