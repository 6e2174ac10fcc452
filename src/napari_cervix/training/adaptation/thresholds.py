"""The thresholds among which the user chooses after adaptation, and the results at each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_cervix.evaluation.adaptation_results import DecisionMetrics, ThresholdChoice, ThresholdSource
from napari_cervix.evaluation.calibration import find_threshold_for_count
from napari_cervix.evaluation.classification_metrics import compute_binary_metrics
from napari_cervix.training.adaptation.decisions import Decisions

TARGET_FALSE_PER_MM2 = 2
THRESHOLD_STEPS = 1000
"""Thresholds are multiples of the reciprocal, so that the displayed value is the exact one."""


@dataclass(frozen=True)
class NegativeSlideScores:
    """What one head gives on one negative slide."""

    slide_id: str
    finding_scores: np.ndarray
    slide_score: float
    area_mm2: float
    """The cellular area."""


@dataclass(frozen=True)
class HeldOutScores:
    """What one head gives on data that it was not fitted to."""

    decisions: Decisions
    decision_scores: np.ndarray
    group_indices: np.ndarray
    """For each decision, its patient or slide."""
    negative_slides: Sequence[NegativeSlideScores]
    reference_scores: np.ndarray
    """Of the reference cells that are findings of the base model."""

    @property
    def negative_area_mm2(self) -> float:
        return sum(slide.area_mm2 for slide in self.negative_slides)

    def collect_false_scores(self) -> np.ndarray:
        """Return the scores of the findings of all negative slides."""
        return np.concatenate([np.empty(0), *(slide.finding_scores for slide in self.negative_slides)])

    def compute_metrics(self, threshold: float) -> DecisionMetrics:
        """Return the results when scores of ``threshold`` or more count as findings."""
        is_abnormal = self.decisions.is_abnormal
        is_finding = self.decision_scores >= threshold
        false_per_mm2 = None
        if self.negative_area_mm2:
            false_per_mm2 = float((self.collect_false_scores() >= threshold).sum() / self.negative_area_mm2)
        metrics = None
        if self.decisions.has_both_classes:
            metrics = compute_binary_metrics(is_abnormal, self.decision_scores, threshold, self.group_indices)
        return DecisionMetrics(
            threshold=threshold,
            auc=metrics.auc if metrics else None,
            average_precision=metrics.average_precision if metrics else None,
            accuracy=_compute_fraction(is_finding == is_abnormal),
            recall=_compute_fraction(is_finding[is_abnormal]),
            abnormal_cells=int(is_abnormal.sum()),
            abnormal_cells_found=int(is_finding[is_abnormal].sum()),
            high_grade_cells=int(self.decisions.is_high_grade.sum()),
            high_grade_cells_found=int(is_finding[self.decisions.is_high_grade].sum()),
            normal_cells=int((~is_abnormal).sum()),
            false_findings=int(is_finding[~is_abnormal].sum()),
            false_per_mm2=false_per_mm2,
            retention=_compute_fraction(self.reference_scores >= threshold),
            intervals=metrics.intervals if metrics else {},
            roc=(metrics.roc or []) if metrics else [],
        )


def list_threshold_choices(
    scores: HeldOutScores, base_metrics: DecisionMetrics, user_threshold: float | None
) -> list[ThresholdChoice]:
    """Return the distinct thresholds for the head with ``scores``. The first is the one to set.

    That is ``user_threshold`` if given. Otherwise it is never above the threshold of ``base_metrics``, and never finds
    fewer held-out abnormal or high-grade cells than those.
    """
    thresholds: dict[ThresholdSource, float] = {}
    if user_threshold is not None:
        thresholds["user"] = user_threshold
    recall_threshold = min(
        find_threshold_for_count(
            scores.decision_scores[scores.decisions.is_abnormal], base_metrics.abnormal_cells_found
        ),
        find_threshold_for_count(
            scores.decision_scores[scores.decisions.is_high_grade], base_metrics.high_grade_cells_found
        ),
    )
    if recall_threshold < base_metrics.threshold:
        thresholds["recall"] = _round_down(recall_threshold)
    thresholds["base model"] = base_metrics.threshold
    suggested_threshold = suggest_threshold(scores.collect_false_scores(), scores.negative_area_mm2)
    if suggested_threshold is not None:
        thresholds["negative slides"] = suggested_threshold
    sources_by_threshold: dict[float, ThresholdSource] = {}
    for source, threshold in thresholds.items():
        sources_by_threshold.setdefault(threshold, source)
    return [
        ThresholdChoice(source=source, metrics=scores.compute_metrics(threshold))
        for threshold, source in sources_by_threshold.items()
    ]


def suggest_threshold(false_scores: np.ndarray, area_mm2: float) -> float | None:
    """Return the lowest threshold that at most `TARGET_FALSE_PER_MM2` of ``false_scores`` on ``area_mm2`` reach.

    The result is None if even all of them are within that rate, because nothing then locates the threshold.
    """
    allowed_count = math.floor(TARGET_FALSE_PER_MM2 * area_mm2)
    if not area_mm2 or len(false_scores) <= allowed_count:
        return None
    highest_excess_score = np.sort(false_scores)[::-1][allowed_count]
    return min(math.floor(highest_excess_score * THRESHOLD_STEPS) + 1, THRESHOLD_STEPS - 1) / THRESHOLD_STEPS


def _round_down(threshold: float) -> float:
    return math.floor(threshold * THRESHOLD_STEPS) / THRESHOLD_STEPS or threshold


def _compute_fraction(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
