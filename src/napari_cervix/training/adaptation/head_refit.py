"""Refitting the abnormality row of a two-stage screener's head, and scoring decisions that a refit has not seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from napari_cervix.inference.candidate_scorer import CandidateScorer
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.head import Head, ReferenceCells
from napari_cervix.training.adaptation.decisions import Decisions

RIDGE_WEIGHT = 3.0
"""The precision of the Gaussian prior on the change of each weight."""
MIN_REPLAY_WEIGHT = 150.0
"""Together, the reference cells count as this many decisions, or as much as all decisions if those are more."""
MAX_FOLD_COUNT = 5
THRESHOLD_RANGE = (0.01, 0.99)


@dataclass(frozen=True)
class HeadRefitter:
    """Refits the head of ``base_scorer``, whose model has ``threshold`` and was trained on ``reference_cells``."""

    base_scorer: CandidateScorer
    reference_cells: ReferenceCells
    threshold: float

    def refit_scorer(self, decisions: Decisions) -> CandidateScorer:
        """Return the scorer whose head is fitted to ``decisions``, with their two classes weighted equally.

        The reference cells are fitted to their present scores, which prevents forgetting. One class alone would make
        the ranking worse, so without both the result is ``base_scorer``.
        """
        scorer = self.base_scorer
        if not decisions.has_both_classes:
            return scorer
        embeddings = np.vstack([decisions.embeddings, self.reference_cells.embeddings])
        detector_logits = np.append(decisions.detector_logits, self.reference_cells.detector_logits)
        # The class boundary is the threshold, so a cell that the fit considers abnormal is a finding.
        boundary = logit(np.clip(self.threshold, *THRESHOLD_RANGE))
        initial_logits = scorer.compute_logits(embeddings, detector_logits) - boundary
        replay_targets = expit(initial_logits[len(decisions) :])
        class_indices = decisions.is_abnormal.astype(int)
        decision_weights = len(decisions) / (2 * np.bincount(class_indices)[class_indices])
        replay_weights = np.full(len(replay_targets), max(MIN_REPLAY_WEIGHT, len(decisions))) / len(replay_targets)
        weight_change, bias_change = _fit_logistic_change(
            embeddings.astype(np.float64),
            initial_logits,
            targets=np.append(decisions.is_abnormal, replay_targets),
            sample_weights=np.append(decision_weights, replay_weights),
        )
        head = Head(scorer.head.weight.copy(), scorer.head.bias.copy())
        head.weight[0] += weight_change / scorer.settings.classifier_logit_weight
        head.bias[0] += bias_change / scorer.settings.classifier_logit_weight
        return replace(scorer, head=head)

    def predict_held_out_scores(self, decisions: Decisions, unit_keys: np.ndarray, seed: int) -> Job[np.ndarray]:
        """Return the score of each of ``decisions`` from a refit to the other folds. Equal ``unit_keys`` share one."""
        fold_indices = assign_folds(decisions.is_abnormal, unit_keys, seed)
        scores = np.zeros(len(decisions))
        for fold_index in np.unique(fold_indices).tolist():
            yield Progress("Testing on held-out decisions", fold_index, MAX_FOLD_COUNT)
            is_held_out = fold_indices == fold_index
            scorer = self.refit_scorer(decisions.select(~is_held_out))
            scores[is_held_out] = score_decisions(scorer, decisions.select(is_held_out))
        return scores


def score_decisions(scorer: CandidateScorer, decisions: Decisions) -> np.ndarray:
    """Return the score that screening with ``scorer`` gives each of ``decisions``: 0 unless it is a candidate."""
    scores = expit(scorer.compute_logits(decisions.embeddings, decisions.detector_logits))
    return np.where(decisions.is_candidate, scores, 0)


def assign_folds(is_abnormal: np.ndarray, unit_keys: np.ndarray, seed: int) -> np.ndarray:
    """Return a fold index for each row. Units are dealt in turn, by their fraction of ``is_abnormal`` rows."""
    _, unit_indices, row_counts = np.unique(unit_keys, return_inverse=True, return_counts=True)
    abnormal_fractions = np.bincount(unit_indices, is_abnormal) / row_counts
    tie_breakers = np.random.default_rng(seed).permutation(len(row_counts))
    unit_ranks = np.lexsort((tie_breakers, abnormal_fractions)).argsort()
    return unit_ranks[unit_indices] % MAX_FOLD_COUNT


def _fit_logistic_change(
    features: np.ndarray, initial_logits: np.ndarray, targets: np.ndarray, sample_weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the weights and bias of the ridge logistic regression on ``features`` that adds to ``initial_logits``."""
    design_matrix = np.column_stack([features, np.ones(len(features))])

    def compute_loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = initial_logits + design_matrix @ change
        loss = sample_weights @ (np.logaddexp(0, logits) - targets * logits) + RIDGE_WEIGHT * change @ change / 2
        gradient = design_matrix.T @ (sample_weights * (expit(logits) - targets)) + RIDGE_WEIGHT * change
        return loss, gradient

    change = minimize(compute_loss_and_gradient, np.zeros(design_matrix.shape[1]), jac=True, method="L-BFGS-B").x
    return change[:-1], float(change[-1])
