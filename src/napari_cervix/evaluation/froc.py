"""The free-response ROC (FROC) curve: recall of abnormal cells against false findings per mm²."""

import math

import numpy as np

from napari_cervix.evaluation.classification_metrics import CURVE_DECIMALS, MAX_CURVE_POINTS
from napari_cervix.evaluation.results import Curve, FrocMetrics

REFERENCE_FALSE_PER_MM2 = 5


def compute_froc_metrics(
    abnormal_scores: np.ndarray, false_scores: np.ndarray, reviewed_area_mm2: float, threshold: float
) -> FrocMetrics:
    """Return the FROC curve and two of its points, none of which is measurable if ``reviewed_area_mm2`` is 0.

    ``abnormal_scores`` has the score of each abnormal cell, or 0 if it has no finding. ``false_scores`` has that of
    each false finding within the reviewed area.
    """
    if not reviewed_area_mm2:
        return FrocMetrics()
    thresholds = np.unique(abnormal_scores[abnormal_scores > 0])[::-1]
    recalls = _count_reaching(abnormal_scores, thresholds) / max(1, len(abnormal_scores))
    false_rates = _count_reaching(false_scores, thresholds) / reviewed_area_mm2
    return FrocMetrics(
        reviewed_area_mm2=reviewed_area_mm2,
        false_per_mm2=float((false_scores >= threshold).sum() / reviewed_area_mm2),
        recall_at_5_false_per_mm2=float(recalls[false_rates <= REFERENCE_FALSE_PER_MM2].max(initial=0)),
        froc=_build_step_curve(false_rates, recalls, len(false_scores) / reviewed_area_mm2),
    )


def _count_reaching(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def _build_step_curve(false_rates: np.ndarray, recalls: np.ndarray, max_false_rate: float) -> Curve:
    """Return the corners of the steps through the ascending points. Fewer steps never overstate the recall."""
    points = list(zip(false_rates.tolist(), recalls.tolist(), strict=True))
    stride = max(1, math.ceil(2 * len(points) / MAX_CURVE_POINTS))
    curve = [(0.0, 0.0)]
    previous_recall = 0.0
    for false_rate, recall in points[(len(points) - 1) % stride :: stride]:
        curve += [(false_rate, previous_recall), (false_rate, recall)]
        previous_recall = recall
    curve.append((max_false_rate, previous_recall))
    return np.round(curve, CURVE_DECIMALS).tolist()
