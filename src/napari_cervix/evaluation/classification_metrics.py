"""Metrics of a classifier.

``targets`` and ``predicted_indices`` are (n,) class indices, and ``probabilities`` is (n, class_count) with rows that
sum to one. Scores are ranked once and then only reweighted, whereas scikit-learn would validate and sort them again
for each bootstrap resample. A test checks that the two agree.
"""

import math
from collections.abc import Sequence

import numpy as np

from napari_cervix.datasets.taxonomy import BINARY_CLASSES
from napari_cervix.evaluation.bootstrap import bootstrap_intervals
from napari_cervix.evaluation.results import ClassifierMetrics, Curve

MAX_CURVE_POINTS = 200
CURVE_DECIMALS = 4


def compute_classifier_metrics(
    classes: Sequence[str],
    targets: np.ndarray,
    probabilities: np.ndarray,
    predicted_indices: np.ndarray,
    group_indices: np.ndarray,
) -> ClassifierMetrics:
    """Return the metrics over ``classes``, with bootstrap intervals over the (n,) ``group_indices``."""
    class_count = len(classes)
    positive_indices = [1] if class_count == 2 else np.unique(targets).tolist()
    ranks_by_class = {index: _rank_scores(probabilities[:, index]) for index in positive_indices}

    def compute_weighted_metrics(weights: np.ndarray) -> dict[str, float]:
        confusion = compute_confusion_matrix(targets, predicted_indices, class_count, weights)
        areas = [_compute_curve_areas(ranks, targets == index, weights) for index, ranks in ranks_by_class.items()]
        auc, average_precision = np.array(areas).mean(0)
        return compute_confusion_metrics(confusion) | {"auc": auc, "average_precision": average_precision}

    groups, dense_group_indices = np.unique(group_indices, return_inverse=True)
    intervals = bootstrap_intervals(
        len(groups), lambda group_counts: compute_weighted_metrics(group_counts[dense_group_indices].astype(float))
    )
    values = {
        name: None if math.isnan(value) else float(value)
        for name, value in compute_weighted_metrics(np.ones(len(targets))).items()
    }
    curves = _compute_curves(targets == 1, ranks_by_class[1]) if class_count == 2 else {}
    return ClassifierMetrics.model_validate(
        {
            **values,
            **curves,
            "classes": classes,
            "image_count": len(targets),
            "intervals": intervals,
            "confusion": compute_confusion_matrix(targets, predicted_indices, class_count).tolist(),
        }
    )


def compute_binary_metrics(
    is_abnormal: np.ndarray, scores: np.ndarray, threshold: float, group_indices: np.ndarray
) -> ClassifierMetrics:
    """Return `compute_classifier_metrics` of the (n,) ``scores``, which predict abnormal from ``threshold``."""
    probabilities = np.column_stack([1 - scores, scores])
    predicted_indices = (scores >= threshold).astype(int)
    return compute_classifier_metrics(
        BINARY_CLASSES, is_abnormal.astype(int), probabilities, predicted_indices, group_indices
    )


def compute_confusion_matrix(
    targets: np.ndarray, predicted_indices: np.ndarray, class_count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the count, or the sum of ``weights``, for each true class (row) and predicted class (column)."""
    flat_indices = targets * class_count + predicted_indices
    return np.bincount(flat_indices, weights, class_count**2).reshape(class_count, class_count)


def compute_confusion_metrics(confusion: np.ndarray) -> dict[str, float]:
    """Return the metrics of ``confusion``, whose rows are the true classes; NaN where a metric is undefined.

    With two classes the second is the positive one. With more, metrics are one-versus-rest macro averages.
    """
    total = confusion.sum()
    correct_counts = np.diag(confusion)
    true_counts = confusion.sum(1)
    predicted_counts = confusion.sum(0)
    positive_indices = [1] if len(confusion) == 2 else np.flatnonzero(true_counts)
    with np.errstate(invalid="ignore", divide="ignore"):
        recalls = correct_counts / true_counts
        false_positive_rates = (predicted_counts - correct_counts) / (total - true_counts)
        mcc_numerator = correct_counts.sum() * total - predicted_counts @ true_counts
        mcc_denominator = np.sqrt(
            (total**2 - predicted_counts @ predicted_counts) * (total**2 - true_counts @ true_counts)
        )
        return {
            "accuracy": correct_counts.sum() / total,
            "balanced_accuracy": recalls[true_counts > 0].mean(),
            "precision": np.nan_to_num(correct_counts / predicted_counts)[positive_indices].mean(),
            "recall": recalls[positive_indices].mean(),
            "specificity": (1 - false_positive_rates)[positive_indices].mean(),
            "f1": (2 * correct_counts / (true_counts + predicted_counts))[positive_indices].mean(),
            "mcc": mcc_numerator / mcc_denominator if mcc_denominator else 0.0,
        }


def compute_balanced_cross_entropy(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the cross-entropy of ``probabilities`` against ``targets``, with the classes weighted equally."""
    losses = -np.log(probabilities[np.arange(len(targets)), targets].clip(1e-7))
    return float(np.mean([losses[targets == index].mean() for index in np.unique(targets)]))


def find_youden_threshold(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """Return the one of the (n,) ``scores`` at which sensitivity plus specificity for ``is_positive`` is highest."""
    distinct_scores, ranks = np.unique(scores, return_inverse=True)
    true_positives, false_positives = _accumulate_counts(ranks, is_positive, np.ones(len(scores)))
    youden_indices = true_positives / true_positives[-1] - false_positives / false_positives[-1]
    return float(distinct_scores[::-1][np.argmax(youden_indices)])


def _rank_scores(scores: np.ndarray) -> np.ndarray:
    """Return the dense rank of each score, from 0 for the lowest."""
    return np.unique_inverse(scores).inverse_indices


def _accumulate_counts(
    ranks: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted counts of positives and of negatives at or above each distinct score, from the highest."""
    true_positives = np.bincount(ranks, weights * is_positive)[::-1].cumsum()
    false_positives = np.bincount(ranks, weights * ~is_positive)[::-1].cumsum()
    return true_positives, false_positives


def _compute_curve_areas(ranks: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the ROC AUC and the average precision, which are NaN unless both classes are present."""
    true_positives, false_positives = _accumulate_counts(ranks, is_positive, weights)
    if not (true_positives[-1] and false_positives[-1]):
        return np.nan, np.nan
    recall_increments = np.diff(true_positives, prepend=0) / true_positives[-1]
    # A negative with the same score as a positive counts as half.
    specificities = 1 - (false_positives - np.diff(false_positives, prepend=0) / 2) / false_positives[-1]
    precisions = true_positives / (true_positives + false_positives).clip(1e-9)
    return recall_increments @ specificities, recall_increments @ precisions


def _compute_curves(is_positive: np.ndarray, ranks: np.ndarray) -> dict[str, Curve]:
    """Return the points (1 - specificity, recall) and (recall, precision); none unless both classes are present."""
    if is_positive.all() or not is_positive.any():
        return {"roc": [], "precision_recall": []}
    true_positives, false_positives = _accumulate_counts(ranks, is_positive, np.ones(len(ranks)))
    point_indices = np.unique(np.linspace(0, len(true_positives) - 1, MAX_CURVE_POINTS).round().astype(int))
    recalls = true_positives / true_positives[-1]
    precisions = true_positives / (true_positives + false_positives)
    roc = np.column_stack([false_positives / false_positives[-1], recalls])[point_indices]
    precision_recall = np.column_stack([recalls, precisions])[point_indices]
    return {
        "roc": [(0, 0), *roc.round(CURVE_DECIMALS).tolist()],
        "precision_recall": precision_recall.round(CURVE_DECIMALS).tolist(),
    }
