"""A model's class probabilities on labeled samples, and the metrics and misclassifications that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_cervix.datasets.samples import Sample, hash_content
from napari_cervix.datasets.taxonomy import BINARY_CLASSES, is_abnormal
from napari_cervix.evaluation.classification_metrics import compute_classifier_metrics, compute_confusion_matrix
from napari_cervix.evaluation.results import ClassifierMetrics, Misclassification

MAX_MISCLASSIFICATIONS = 24


@dataclass(frozen=True)
class Predictions:
    """Every field but ``classes`` has an entry for each sample."""

    classes: tuple[str, ...]
    targets: np.ndarray
    """The index of the true class."""
    probabilities: np.ndarray
    """(n, class_count)."""
    thresholds: np.ndarray
    """The decision threshold on the second of two classes. It differs between the models of pooled folds."""
    group_indices: np.ndarray
    samples: list[Sample]
    images: Sequence[np.ndarray] | np.ndarray
    """RGB uint8, for thumbnails."""

    @classmethod
    def concatenate(cls, parts: Sequence[Predictions]) -> Predictions:
        """Return the predictions of all ``parts``, which have the same classes."""
        return cls(
            classes=parts[0].classes,
            targets=np.concatenate([part.targets for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
            thresholds=np.concatenate([part.thresholds for part in parts]),
            group_indices=np.concatenate([part.group_indices for part in parts]),
            samples=[sample for part in parts for sample in part.samples],
            images=[image for part in parts for image in part.images],
        )

    @property
    def positive_scores(self) -> np.ndarray:
        """The probability of the second of two classes."""
        return self.probabilities[:, 1]

    @property
    def predicted_indices(self) -> np.ndarray:
        if len(self.classes) == 2:
            return (self.positive_scores >= self.thresholds).astype(int)
        return self.probabilities.argmax(1)

    def to_binary(self) -> Predictions | None:
        """Return the predictions as normal against abnormal, or None unless the classes divide into those two."""
        is_abnormal_class = [is_abnormal(name) for name in self.classes]
        if set(is_abnormal_class) != {True, False}:
            return None
        scores = self.probabilities @ np.array(is_abnormal_class, float)
        return replace(
            self,
            classes=BINARY_CLASSES,
            targets=np.array(is_abnormal_class, int)[self.targets],
            probabilities=np.column_stack([1 - scores, scores]),
        )

    def compute_confusion_matrix(self) -> np.ndarray:
        """Return the count of samples for each true class (row) and predicted class (column)."""
        return compute_confusion_matrix(self.targets, self.predicted_indices, len(self.classes))

    def compute_metrics(self) -> ClassifierMetrics:
        """Return the metrics over the classes and, with more than two, also those of normal against abnormal."""
        metrics = compute_classifier_metrics(
            self.classes, self.targets, self.probabilities, self.predicted_indices, self.group_indices
        )
        if len(self.classes) > 2 and (binary_predictions := self.to_binary()):
            return metrics.model_copy(update={"binary_metrics": binary_predictions.compute_metrics()})
        return metrics

    def select_misclassified_indices(self) -> np.ndarray:
        """Return the indices of the most confident misclassifications.

        The true classes alternate, most severe first, so that false positives never displace the missed cells.
        """
        indices = np.flatnonzero(self.predicted_indices != self.targets)
        true_class_probabilities = self.probabilities[indices, self.targets[indices]]
        indices = indices[np.argsort(true_class_probabilities, kind="stable")]
        sort_keys = np.zeros(len(indices))
        for class_index in range(len(self.classes)):
            is_in_class = self.targets[indices] == class_index
            sort_keys[is_in_class] = np.arange(is_in_class.sum()) - class_index / len(self.classes)
        return indices[np.argsort(sort_keys)][:MAX_MISCLASSIFICATIONS]

    def list_misclassifications(self) -> list[Misclassification]:
        """Return a record for each of `select_misclassified_indices`, in that order."""
        predicted_indices = self.predicted_indices
        return [
            Misclassification(
                id=get_sample_id(self.samples[index]),
                xy=self.samples[index].center,
                true_label=self.classes[self.targets[index]],
                predicted_label=self.classes[predicted_indices[index]],
                probability=float(self.probabilities[index, predicted_indices[index]]),
            )
            for index in self.select_misclassified_indices()
        ]


def get_sample_id(sample: Sample) -> str:
    """Return the pseudonymous id of the slide or field that ``sample`` was cut from, or else of its own file."""
    return sample.source_id if sample.center else hash_content(sample.file.read_bytes())
