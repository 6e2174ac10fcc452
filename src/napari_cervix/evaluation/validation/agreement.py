"""The agreement of binary decisions and of categories with a reference. None means not measurable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_cervix.evaluation.classification_metrics import compute_confusion_matrix


@dataclass(frozen=True)
class Proportion:
    count: int
    total: int

    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    def compute_interval(self) -> tuple[float, float]:
        """Return the exact 95% interval. A bootstrap would give an interval of zero width around 100%."""
        from scipy.stats import binomtest

        interval = binomtest(self.count, self.total).proportion_ci(method="exact")
        return float(interval.low), float(interval.high)


@dataclass(frozen=True)
class BinaryAgreement:
    sensitivity: Proportion
    specificity: Proportion
    kappa: float | None


def compute_binary_agreement(is_positive: Sequence[bool], is_predicted: Sequence[bool]) -> BinaryAgreement:
    confusion = compute_confusion_matrix(np.array(is_positive, int), np.array(is_predicted, int), 2)
    (true_negatives, false_positives), (false_negatives, true_positives) = confusion.tolist()
    return BinaryAgreement(
        Proportion(true_positives, true_positives + false_negatives),
        Proportion(true_negatives, true_negatives + false_positives),
        compute_kappa(is_positive, is_predicted),
    )


def compute_kappa[T](references: Sequence[T], predictions: Sequence[T]) -> float | None:
    """Return Cohen's unweighted kappa. With a single category in ``references``, it would be 0 or undefined."""
    from sklearn.metrics import cohen_kappa_score

    if len(set(references)) < 2:
        return None
    return float(cohen_kappa_score(references, predictions))
