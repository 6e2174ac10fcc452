"""Matching a screener's detections with annotated nuclei, and the metrics of those matches."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from napari_cervix.datasets.taxonomy import HIGH_GRADE
from napari_cervix.evaluation.results import DetectorMetrics

MATCH_RADIUS_UM = 7.0


@dataclass(frozen=True)
class DetectionMatches:
    """Arrays with an entry for each detection, each annotated abnormal cell, or each annotated normal cell."""

    scores: np.ndarray
    """For each detection, its score."""
    is_true_positive: np.ndarray
    """For each detection, whether it was matched with an abnormal cell."""
    unmatched_xy_um: np.ndarray
    """For each detection, its position if it is a false positive on no annotated normal cell, and otherwise NaN."""
    abnormal_scores: np.ndarray
    """For each abnormal cell, the score of its matched detection, or 0."""
    grades: np.ndarray
    """For each abnormal cell, its grade."""
    normal_scores: np.ndarray
    """For each normal cell, the highest score of a false positive on it, or 0."""

    @classmethod
    def concatenate(cls, parts: Iterable[DetectionMatches]) -> DetectionMatches:
        """Return the matches of all ``parts``, of which there is at least one."""
        parts = list(parts)
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def compute_precision_recall_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Return recall and precision at each distinct score, highest first. An unmatched cell is never recalled."""
        order = np.argsort(-self.scores, kind="stable")
        last_tied_indices = np.flatnonzero(np.diff(self.scores[order], append=-1))
        true_positive_counts = self.is_true_positive[order].cumsum()[last_tied_indices]
        return true_positive_counts / len(self.abnormal_scores), true_positive_counts / (last_tied_indices + 1)

    def compute_average_precision(self) -> float:
        """Return the area under the precision-recall curve, without interpolation."""
        recalls, precisions = self.compute_precision_recall_curve()
        return float(np.diff(recalls, prepend=0) @ precisions)

    def compute_metrics(self, threshold: float) -> DetectorMetrics:
        """Return the metrics when detections with a score of ``threshold`` or more count as findings."""
        is_recalled = self.abnormal_scores >= threshold
        is_high_grade = self.grades == HIGH_GRADE
        is_finding = self.scores >= threshold
        false_positive_count = int((is_finding & ~self.is_true_positive).sum())
        normal_count = len(self.normal_scores)
        # Where only abnormal cells are annotated, no finding can count as false.
        is_precision_measurable = is_finding.any() and (false_positive_count > 0 or normal_count > 0)
        return DetectorMetrics(
            average_precision=self.compute_average_precision(),
            recall=float(is_recalled.mean()) if len(is_recalled) else 0.0,
            high_grade_recall=float(is_recalled[is_high_grade].mean()) if is_high_grade.any() else None,
            precision=float(self.is_true_positive[is_finding].mean()) if is_precision_measurable else None,
            false_findings=false_positive_count,
            false_per_1000_normal=1000 * false_positive_count / normal_count if normal_count else None,
            abnormal_cells=len(is_recalled),
            high_grade_cells=int(is_high_grade.sum()),
            normal_cells=normal_count,
            threshold=threshold,
        )


def match_detections(
    detected_xy_um: np.ndarray,
    scores: np.ndarray,
    abnormal_xy_um: np.ndarray,
    grades: np.ndarray,
    normal_xy_um: np.ndarray,
) -> DetectionMatches:
    """Match each detection, in descending order of ``scores``, with the nearest unmatched abnormal cell within 7 µm.

    The three arrays of positions are (n, 2) in one frame. ``grades`` has an entry for each of ``abnormal_xy_um``.
    """
    distances_um = np.linalg.norm(detected_xy_um[:, None] - abnormal_xy_um, axis=2)
    is_true_positive = np.zeros(len(detected_xy_um), bool)
    abnormal_scores = np.zeros(len(abnormal_xy_um))
    for detection_index in np.argsort(-scores, kind="stable"):
        unmatched_distances_um = np.where(abnormal_scores == 0, distances_um[detection_index], np.inf)
        if unmatched_distances_um.min(initial=np.inf) <= MATCH_RADIUS_UM:
            is_true_positive[detection_index] = True
            abnormal_scores[unmatched_distances_um.argmin()] = scores[detection_index]

    is_false_positive = ~is_true_positive
    is_on_normal = np.linalg.norm(detected_xy_um[is_false_positive, None] - normal_xy_um, axis=2) <= MATCH_RADIUS_UM
    normal_scores = (scores[is_false_positive, None] * is_on_normal).max(0, initial=0)
    is_on_annotated_cell = is_true_positive.copy()
    is_on_annotated_cell[is_false_positive] = is_on_normal.any(1)
    unmatched_xy_um = detected_xy_um.astype(float)
    unmatched_xy_um[is_on_annotated_cell] = np.nan
    return DetectionMatches(scores, is_true_positive, unmatched_xy_um, abnormal_scores, grades, normal_scores)
