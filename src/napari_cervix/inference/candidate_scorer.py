"""The second stage of a screener: choosing the candidates to classify, scoring them, and merging duplicates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import shapely

from napari_cervix.inference.backends.base import Backend
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.models.card import SecondStage
from napari_cervix.models.head import Head
from napari_cervix.models.screener_spec import ABNORMAL_LOGIT, EMBEDDING_SIZE, HIGH_GRADE_LOGIT


@dataclass(frozen=True)
class CandidateScorer:
    """Scores crops with ``backend``, which maps them to embeddings, and with ``head``. It is thread-safe."""

    backend: Backend
    head: Head
    settings: SecondStage

    def select_strong(self, candidates: Detections) -> Detections:
        """Return the ``candidates`` that are classified whatever their number, so as soon as they are detected."""
        return candidates.select(self._is_strong(candidates))

    def select_weak(self, candidates: Detections, area_mm2: float) -> Detections:
        """Return the best of the other ``candidates`` of a slide, up to the budget for its screened ``area_mm2``."""
        budget = max(self.settings.min_classified_count, round(self.settings.classified_per_mm2 * area_mm2))
        best_candidates = candidates.select(_order_descending(candidates.abnormal_logit, candidates.xy)[:budget])
        return best_candidates.select(~self._is_strong(best_candidates))

    def score_candidates(self, candidates: Detections, crops: Iterable[np.ndarray | None]) -> Detections:
        """Return ``candidates`` with the scores, grade logits and embeddings of their ``crops``.

        A crop is (CROP_SIZE_PX, CROP_SIZE_PX, 3) white-balanced uint8. None is an unreadable one, and gives NaN.
        """
        # Scores are computed from the stored precision, so that a stored embedding reproduces its score.
        embeddings = np.full((len(candidates), EMBEDDING_SIZE), np.nan, np.float16)
        readable_crops = ((row, crop) for row, crop in enumerate(crops) if crop is not None)
        for batch in batched(readable_crops, self.backend.batch_size, strict=False):
            rows, images = zip(*batch, strict=True)
            embeddings[list(rows)] = self.backend(np.array(images))
        return replace(
            candidates,
            score=sigmoid(self.compute_logits(embeddings, candidates.abnormal_logit)),
            high_grade_logit=self._apply_head(embeddings, HIGH_GRADE_LOGIT),
            embeddings=embeddings,
        )

    def compute_logits(self, embeddings: np.ndarray, detector_logits: np.ndarray) -> np.ndarray:
        """Return the (n,) logits of the scores of cells with ``embeddings`` and first-stage ``detector_logits``."""
        classifier_term = self.settings.classifier_logit_weight * self._apply_head(embeddings, ABNORMAL_LOGIT)
        return classifier_term + self.settings.detector_logit_weight * detector_logits.astype(float)

    def suppress_duplicates(self, cells: Detections, mpp: float) -> Detections:
        """Return the scored ``cells``, whose pixels are ``mpp`` wide, by descending score and one for each nucleus."""
        return cells.select(suppress_non_maxima(cells.xy, cells.score, self.settings.suppression_radius_um / mpp))

    def _is_strong(self, candidates: Detections) -> np.ndarray:
        return sigmoid(candidates.abnormal_logit) >= self.settings.always_classify_score

    def _apply_head(self, embeddings: np.ndarray, output_index: int) -> np.ndarray:
        # Unlike a BLAS product, this sums each row in the same order whatever the number of rows.
        products = np.einsum("ij,j->i", embeddings, self.head.weight[output_index], dtype=float)
        return products + self.head.bias[output_index]


def suppress_non_maxima(xy: np.ndarray, scores: np.ndarray, radius: float) -> np.ndarray:
    """Return, by descending ``scores``, the indices of the points ``xy`` with no retained better one in ``radius``."""
    order = _order_descending(scores, xy)
    points = np.asarray(shapely.points(xy[order]))
    ranks, neighbor_ranks = shapely.STRtree(points).query(points, "dwithin", radius)
    is_better = ranks < neighbor_ranks
    is_retained = np.ones(len(order), bool)
    for rank, neighbor_rank in sorted(zip(ranks[is_better].tolist(), neighbor_ranks[is_better].tolist(), strict=True)):
        if is_retained[rank]:
            is_retained[neighbor_rank] = False
    return order[is_retained]


def _order_descending(values: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Break ties by y and then x, so that the order does not depend on which tile was finished first."""
    x, y = xy.T
    return np.lexsort((x, y, -values))
