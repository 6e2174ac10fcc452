"""The refit and its thresholds, on embeddings whose first axis the base head scores and whose second it ignores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.head import Head, ReferenceCells
from napari_cervix.models.screener_spec import EMBEDDING_SIZE
from napari_cervix.training.adaptation.decisions import Decisions
from napari_cervix.training.adaptation.head_refit import HeadRefitter, assign_folds, score_decisions
from napari_cervix.training.adaptation.thresholds import HeldOutScores, list_threshold_choices, suggest_threshold

THRESHOLD = 0.8


def create_decisions(seed, count=60, separation=4):
    is_abnormal = np.arange(count) % 2 == 0
    embeddings = np.random.default_rng(seed).normal(0, 0.5, (count, EMBEDDING_SIZE))
    embeddings[:, 1] += separation * (is_abnormal - 0.5)
    keys = np.arange(count).astype(str)
    return Decisions(embeddings, np.zeros(count), np.ones(count, bool), is_abnormal, is_abnormal, keys, keys)


@pytest.fixture(scope="module")
def refitter():
    weight = np.zeros((2, EMBEDDING_SIZE), np.float32)
    weight[:, 0] = 2
    scorer = replace(get_cached_session().require_candidate_scorer(), head=Head(weight, np.zeros(2, np.float32)))
    embeddings = np.random.default_rng(9).normal(0, 0.5, (1000, EMBEDDING_SIZE))
    embeddings[:, 0] *= 8
    return HeadRefitter(scorer, ReferenceCells(embeddings, np.zeros(1000)), THRESHOLD)


def test_refit_ranks_unseen_cells_like_the_decisions(refitter):
    unseen = create_decisions(1)
    scorer = refitter.refit_scorer(create_decisions(0))
    assert roc_auc_score(unseen.is_abnormal, score_decisions(refitter.base_scorer, unseen)) < 0.65
    assert roc_auc_score(unseen.is_abnormal, score_decisions(scorer, unseen)) > 0.95


def test_refit_keeps_the_ranking_of_the_reference_cells(refitter):
    base_scores = expit(refitter.base_scorer.compute_logits(*refitter.reference_cells))
    logits = refitter.refit_scorer(create_decisions(0)).compute_logits(*refitter.reference_cells)
    assert roc_auc_score(base_scores >= THRESHOLD, logits) > 0.98


def test_refit_leaves_the_grade_unchanged(refitter):
    head = refitter.refit_scorer(create_decisions(0)).head
    np.testing.assert_array_equal(head.weight[1], refitter.base_scorer.head.weight[1])


@pytest.mark.parametrize("is_abnormal", [False, True])
def test_one_class_leaves_the_head_unchanged(refitter, is_abnormal):
    decisions = create_decisions(0)
    assert refitter.refit_scorer(decisions.select(decisions.is_abnormal == is_abnormal)) is refitter.base_scorer


def test_held_out_scores_do_not_reward_memorized_labels(refitter):
    decisions = create_decisions(0, separation=0)
    held_out_scores = run_to_completion(refitter.predict_held_out_scores(decisions, decisions.slide_ids, seed=0))
    assert roc_auc_score(decisions.is_abnormal, score_decisions(refitter.refit_scorer(decisions), decisions)) > 0.95
    assert roc_auc_score(decisions.is_abnormal, held_out_scores) < 0.7


def test_cell_that_the_detector_does_not_propose_scores_zero(refitter):
    decisions = replace(create_decisions(0, count=2), is_candidate=np.array([False, True]))
    assert (score_decisions(refitter.base_scorer, decisions) > 0).tolist() == [False, True]


def test_rows_of_one_unit_share_a_fold():
    unit_keys = np.arange(40) % 8
    fold_indices = assign_folds(np.arange(40) < 20, unit_keys, seed=0)
    assert len(set(zip(unit_keys, fold_indices, strict=True))) == 8
    assert len(set(fold_indices)) == 5


def list_choices(adapted_scores, user_threshold=None):
    """Of two abnormal and two benign decisions, all of which reach the threshold before adaptation."""
    base_scores = HeldOutScores(create_decisions(0, count=4), np.full(4, 0.9), np.arange(4), [], np.empty(0))
    scores = replace(base_scores, decision_scores=np.array(adapted_scores))
    return list_threshold_choices(scores, base_scores.compute_metrics(THRESHOLD), user_threshold)


def test_threshold_is_not_raised_even_if_that_would_lose_nothing():
    assert [choice.metrics.threshold for choice in list_choices([0.99, 0.85, 0.98, 0.85])] == [THRESHOLD]


def test_threshold_is_lowered_until_no_abnormal_decision_is_lost():
    choices = list_choices([0.99, 0.1, 0.6543, 0.1])
    assert [(choice.metrics.threshold, choice.metrics.recall) for choice in choices] == [(0.654, 1), (THRESHOLD, 0.5)]


def test_threshold_of_the_user_is_set_although_it_loses_recall():
    metrics = list_choices([0.99, 0.1, 0.85, 0.1], user_threshold=0.95)[0].metrics
    assert (metrics.threshold, metrics.recall) == (0.95, 0.5)


def test_suggested_threshold_allows_two_false_findings_per_mm2():
    assert suggest_threshold(np.array([0.99, 0.2, 0.95, 0.9, 0.7]), area_mm2=1.5) == 0.701


def test_no_threshold_is_suggested_from_too_few_findings():
    assert suggest_threshold(np.array([0.3]), area_mm2=1) is None
