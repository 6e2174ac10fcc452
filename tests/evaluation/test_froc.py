import numpy as np
import pytest

from napari_cervix.evaluation.froc import compute_froc_metrics


@pytest.fixture
def metrics():
    """Four abnormal cells, of which one has no finding, and three false findings on a quarter of a mm²."""
    return compute_froc_metrics(np.array([0.9, 0.7, 0.4, 0]), np.array([0.8, 0.5, 0.1]), 0.25, threshold=0.5)


def test_curve_steps_up_at_the_false_rate_of_each_abnormal_cell(metrics):
    assert metrics.froc == [(0, 0), (0, 0), (0, 0.25), (4, 0.25), (4, 0.5), (8, 0.5), (8, 0.75), (12, 0.75)]


def test_false_rate_is_at_the_threshold(metrics):
    assert metrics.false_per_mm2 == 8


def test_recall_at_5_false_per_mm2_is_not_interpolated(metrics):
    assert metrics.recall_at_5_false_per_mm2 == 0.5


def test_clipped_curve_ends_at_the_limit(metrics):
    assert metrics.clip_froc_curve(6)[-1] == (6, 0.5)


def test_long_curve_is_thinned_and_keeps_its_last_recall():
    abnormal_scores, false_scores = np.random.default_rng(0).random((2, 1234))
    curve = compute_froc_metrics(abnormal_scores, false_scores, 1, threshold=0.5).froc
    assert len(curve) <= 202
    assert curve[-1] == (1234, 1)


def test_nothing_is_measurable_without_a_reviewed_area():
    metrics = compute_froc_metrics(np.array([0.9]), np.empty(0), 0, threshold=0.5)
    assert (metrics.froc, metrics.false_per_mm2) == ([], None)
