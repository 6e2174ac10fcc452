import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sklearn_metrics

from napari_cervix.evaluation.calibration import fit_classifier_calibration
from napari_cervix.evaluation.classification_metrics import compute_classifier_metrics, compute_confusion_metrics


@pytest.mark.parametrize(
    ("counts", "published_metrics"),
    [
        ((589, 71, 78, 582), (0.8871, 0.8913, 0.8818, 0.8865, 0.7742)),
        ((581, 79, 68, 592), (0.8886, 0.8823, 0.8970, 0.8896, 0.7773)),
        ((611, 49, 131, 529), (0.8636, 0.9152, 0.8015, 0.8546, 0.7329)),
        ((429, 231, 57, 603), (0.7818, 0.7230, 0.9136, 0.8072, 0.5843)),
    ],
)
def test_confusion_matrices_of_paper_a_give_its_published_metrics(counts, published_metrics):
    metrics = compute_confusion_metrics(np.reshape(counts, (2, 2)))
    values = [metrics[name] for name in ("accuracy", "precision", "recall", "f1", "mcc")]
    assert values == pytest.approx(published_metrics, abs=1e-4)


@given(st.integers(2, 5), st.integers(0, 999))
def test_metrics_agree_with_scikit_learn_with_ties_and_any_class_count(class_count, seed):
    rng = np.random.default_rng(seed)
    targets = np.append(np.arange(class_count), rng.integers(class_count, size=60))
    probabilities = softmax(rng.integers(3, size=(len(targets), class_count)) + np.eye(class_count)[targets], axis=1)
    predicted_indices = probabilities.argmax(1)
    scores = probabilities[:, 1] if class_count == 2 else probabilities
    average = "binary" if class_count == 2 else "macro"
    classes = [str(index) for index in range(class_count)]

    metrics = compute_classifier_metrics(classes, targets, probabilities, predicted_indices, np.zeros(len(targets)))

    assert metrics.auc == pytest.approx(sklearn_metrics.roc_auc_score(targets, scores, multi_class="ovr"))
    assert metrics.average_precision == pytest.approx(sklearn_metrics.average_precision_score(targets, scores))
    assert metrics.f1 == pytest.approx(sklearn_metrics.f1_score(targets, predicted_indices, average=average))
    assert metrics.mcc == pytest.approx(sklearn_metrics.matthews_corrcoef(targets, predicted_indices))


def compute_intervals(group_size):
    """Return the intervals for 1,000 images in groups of ``group_size``, of which the last 200 are misclassified."""
    indices = np.arange(1000)
    targets = indices % 2
    predicted_indices = np.where(indices < 800, targets, 1 - targets)
    probabilities = np.eye(2)[predicted_indices]
    group_indices = indices // group_size
    return compute_classifier_metrics(["a", "b"], targets, probabilities, predicted_indices, group_indices).intervals


def test_interval_is_wide_for_few_groups_of_correlated_images():
    assert np.ptp(compute_intervals(group_size=100)["accuracy"]) > 0.35


def test_interval_is_narrow_for_independent_images():
    assert np.ptp(compute_intervals(group_size=1)["accuracy"]) < 0.07


def test_three_groups_give_no_intervals():
    assert compute_intervals(group_size=400) == {}


def test_calibration_corrects_logits_that_are_three_times_too_large():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, 2))
    targets = (rng.random(4000) < softmax(logits, axis=1)[:, 1]).astype(int)
    slope, _ = fit_classifier_calibration(3 * logits, targets)
    assert slope == pytest.approx(1 / 3, rel=0.1)
