"""The order in which a reviewer sees the findings. It always contains all of them."""

from collections.abc import Iterable

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.screening.decisions import SAME_NUCLEUS_DISTANCE_UM
from napari_cervix.screening.findings import FindingTable
from napari_cervix.screening.similarity import FeatureScaler

CLUSTER_SIZE_UM = 200
CLUSTER_PENALTY = 1.0
"""Subtracted from a finding's logit for each higher finding in its square of `CLUSTER_SIZE_UM`."""
SUPPRESSION_RADIUS_UM = 12
"""A finding this close to a higher one is already in its thumbnail, and is often the same nucleus."""
SUPPRESSION_PENALTY = 4.0
MAX_COMPARED_FINDINGS = 10_000
MAX_FEEDBACK_ANNOTATIONS = 400
"""Only the highest findings and the latest decisions are compared, so that ranking is fast on any slide."""
SCORE_RANGE = (1e-6, 0.999)
"""Scores are clipped to this, so that logits are finite and the penalties can reorder the highest."""
MAX_GRID_ROW_COUNT = 2**20


class Ranking:
    """Orders findings by logit, with a penalty for higher findings nearby, so that no cluster fills the top."""

    def __init__(self, finding_table: FindingTable, mpp: float) -> None:
        """``finding_table`` is sorted by descending score, and its slide has the scale ``mpp``."""
        scores = finding_table.score.clip(*SCORE_RANGE)
        self._logits = np.log(scores / (1 - scores))
        self._same_nucleus_distance_px = SAME_NUCLEUS_DISTANCE_UM / mpp
        compared = finding_table[:MAX_COMPARED_FINDINGS]
        self._tree = shapely.STRtree(shapely.points(compared.x, compared.y))
        self._features = compared.features
        if self._features.size:
            self._features = FeatureScaler.from_features(self._features).scale_features(self._features)

        neighbor_counts = _count_preceding_neighbors(finding_table.x * mpp, finding_table.y * mpp)
        self._priorities = self._logits - CLUSTER_PENALTY * neighbor_counts
        indices, neighbor_indices = self._tree.query(self._tree.geometries, "dwithin", SUPPRESSION_RADIUS_UM / mpp)
        self._priorities[indices[indices > neighbor_indices]] -= SUPPRESSION_PENALTY

    def compute_order(self, annotations: Iterable[Annotation] = ()) -> np.ndarray:
        """Return the indices of all findings in review order.

        Findings that are similar to an abnormal one of ``annotations`` rise, and those similar to a normal one fall.
        """
        priorities = self._priorities.copy()
        decisions = [annotation for annotation in annotations if annotation.category in ("abnormal", "normal")]
        if decisions and self._features.size:
            priorities[: len(self._features)] += self._compute_feedback(decisions[-MAX_FEEDBACK_ANNOTATIONS:])
        return np.argsort(-priorities, kind="stable")

    def _compute_feedback(self, decisions: list[Annotation]) -> np.ndarray:
        """Return the change that ``decisions`` make to the logit of each compared finding."""
        decision_indices, finding_indices = self._match_decisions(decisions)
        squared_norms = (self._features**2).sum(1)
        # A Gaussian kernel, exp(-|a - b|²), between each decided finding and all the compared ones.
        similarities = np.exp(
            2 * self._features[finding_indices] @ self._features.T
            - squared_norms[finding_indices, None]
            - squared_norms
        )
        adjustments = np.zeros(len(self._features))
        for decision_index, index, similarity in zip(decision_indices, finding_indices, similarities, strict=True):
            # A decision moves similar findings in proportion to the error of the model's prediction for it.
            target = float(decisions[decision_index].category == "abnormal")
            adjustments += similarity * (target - sigmoid(self._logits[index] + adjustments[index]))
        return adjustments

    def _match_decisions(self, decisions: list[Annotation]) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the ``decisions`` that are on a finding, and of the highest finding under each."""
        anchors = [decision.anchor_geometry for decision in decisions]
        decision_indices, finding_indices = self._tree.query(anchors, "dwithin", self._same_nucleus_distance_px)
        pair_order = np.lexsort((finding_indices, decision_indices))
        _, first_positions = np.unique(decision_indices[pair_order], return_index=True)
        first_pairs = pair_order[first_positions]
        return decision_indices[first_pairs], finding_indices[first_pairs]


def _count_preceding_neighbors(x_um: np.ndarray, y_um: np.ndarray) -> np.ndarray:
    """Return how many earlier points share a square with each, on whichever of two staggered grids has more."""
    counts = np.zeros(len(x_um))
    for offset in (0, 0.5):
        columns = np.floor(x_um / CLUSTER_SIZE_UM + offset)
        rows = np.floor(y_um / CLUSTER_SIZE_UM + offset)
        square_ids = columns * MAX_GRID_ROW_COUNT + rows
        order = np.argsort(square_ids, kind="stable")
        sorted_ids = square_ids[order]
        counts[order] = np.maximum(counts[order], np.arange(len(order)) - np.searchsorted(sorted_ids, sorted_ids))
    return counts
