"""The slide score: one value from a slide's top findings, which orders the worklist. It is never a diagnosis."""

import math

import numpy as np

from napari_cervix.inference.peak_detection import sigmoid

RANK_WEIGHTS = np.array([0.4, 0.3, 0.2, 0.1])
"""The weight of each of the highest findings, so that several suspicious cells outrank a single artifact."""
SCORE_RANGE = (3e-4, 1 - 1e-7)
"""Scores are clipped to this, so that logits are finite. A missing finding counts as the minimum."""
REFERENCE_AREA_MM2 = 2.0
"""Up to this area, the score is not corrected."""


def compute_slide_score(scores: np.ndarray, area_mm2: float, normal_tail_scale: float) -> float:
    """Combine the (n,) ``scores`` of a slide's findings, in any order, into one score from 0 to 1.

    The top logits of a normal slide rise by ``normal_tail_scale`` for each e-fold of ``area_mm2``, the area that
    contains cells, because more cells are sampled. That rise is subtracted.
    """
    padded_scores = np.append(scores, np.zeros(len(RANK_WEIGHTS)))
    top_scores = np.sort(padded_scores)[::-1][: len(RANK_WEIGHTS)].clip(*SCORE_RANGE)
    mean_logit = RANK_WEIGHTS @ np.log(top_scores / (1 - top_scores))
    expected_rise = normal_tail_scale * math.log(max(1, area_mm2 / REFERENCE_AREA_MM2))
    return float(sigmoid(mean_logit - expected_rise))
