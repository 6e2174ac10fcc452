"""Warnings that head an evaluation: the model is degenerate, or the test data has too few samples of a class."""

from collections.abc import Mapping, Sequence

import numpy as np

from napari_cervix.datasets.taxonomy import BINARY_CLASSES
from napari_cervix.evaluation.detection_metrics import DetectionMatches
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.evaluation.results import SplitAssessment

MIN_SAMPLES_PER_CLASS = 20
"""Below this, the 95% interval of a recall can be wider than 40 percentage points."""
DEGENERATE_FRACTION = 0.9
MAX_FAILED_RECALL = 0.1


def add_classifier_warnings(
    assessment: SplitAssessment, model_predictions: Predictions, pooled_predictions: Predictions
) -> SplitAssessment:
    """Return ``assessment`` with a classifier's warnings prepended.

    ``model_predictions`` are those of the saved model. With folds, they are a subset of ``pooled_predictions``.
    """
    classes = model_predictions.classes
    model_warnings = _list_model_warnings(model_predictions.compute_confusion_matrix(), classes, "images")
    binary_predictions = model_predictions.to_binary()
    if binary_predictions and not model_warnings:
        model_warnings = _list_model_warnings(binary_predictions.compute_confusion_matrix(), BINARY_CLASSES, "images")
    sample_warnings = list_sample_warnings(pooled_predictions.compute_confusion_matrix(), classes, "images")
    return _prepend_warnings(assessment, model_warnings, sample_warnings)


def add_screener_warnings(assessment: SplitAssessment, matches: DetectionMatches, threshold: float) -> SplitAssessment:
    """Return ``assessment`` with the warnings about ``matches`` at ``threshold`` prepended.

    Only annotated cells count, not findings on the background.
    """
    confusion = np.array(
        [np.bincount(scores >= threshold, minlength=2) for scores in (matches.normal_scores, matches.abnormal_scores)]
    )
    sample_warnings = list_sample_warnings(confusion, BINARY_CLASSES, "cells")
    if not len(matches.normal_scores):
        sample_warnings.append("To measure false findings, mark reviewed areas or negative slides.")
    return _prepend_warnings(assessment, _list_model_warnings(confusion, BINARY_CLASSES, "cells"), sample_warnings)


def merge_warnings(assessments_by_model: Mapping[str, SplitAssessment]) -> list[str]:
    """Return the warnings of a comparison: those about one model first, with its name, then the others once each."""
    named_warnings = []
    shared_warnings = []
    for model_name, assessment in assessments_by_model.items():
        for warning in assessment.warnings:
            if warning in assessment.model_warnings:
                named_warnings.append(f"{model_name}: {warning}")
            elif warning not in shared_warnings:
                shared_warnings.append(warning)
    return named_warnings + shared_warnings


def _prepend_warnings(
    assessment: SplitAssessment, model_warnings: list[str], sample_warnings: list[str]
) -> SplitAssessment:
    warnings = [*model_warnings, *sample_warnings, *assessment.warnings]
    return assessment.model_copy(update={"warnings": warnings, "model_warnings": model_warnings})


def _list_model_warnings(confusion: np.ndarray, classes: Sequence[str], sample_noun: str) -> list[str]:
    """Return the warnings about a model whose ``confusion`` has a row for each true class."""
    true_counts = confusion.sum(axis=1)
    present_indices = np.flatnonzero(true_counts).tolist()
    fractions = confusion / true_counts.clip(1)[:, None]
    has_several_classes = len(present_indices) > 1
    for index, class_name in enumerate(classes):
        if has_several_classes and fractions[present_indices, index].min() >= DEGENERATE_FRACTION:
            predicted_count = confusion[:, index].sum()
            extent = "everything" if predicted_count == confusion.sum() else "nearly everything"
            return [
                f"This model is degenerate: it calls {extent} {class_name} "
                f"({predicted_count:,} of {confusion.sum():,} test {sample_noun}). Do not use it."
            ]
    recalls = fractions.diagonal()
    warnings = [
        f"This model fails on the class {classes[index]}: it recognises "
        f"{confusion[index, index]:,} of {true_counts[index]:,} such test {sample_noun}."
        for index in present_indices
        if recalls[index] <= MAX_FAILED_RECALL
    ]
    balanced_accuracy = recalls[present_indices].mean()
    if has_several_classes and not warnings and balanced_accuracy <= 1 / len(classes):
        return [
            f"This model is no better than chance: its balanced accuracy is {balanced_accuracy:.0%}. Do not use it."
        ]
    return warnings


def list_sample_warnings(confusion: np.ndarray, classes: Sequence[str], sample_noun: str) -> list[str]:
    """Return the warnings about ``classes`` that have too few samples in their row of ``confusion``."""
    true_counts = dict(zip(classes, confusion.sum(axis=1).tolist(), strict=True))
    absent_classes = [name for name, count in true_counts.items() if count == 0]
    small_classes = [f"{count} {name}" for name, count in true_counts.items() if 0 < count < MIN_SAMPLES_PER_CLASS]
    warnings = []
    if absent_classes:
        warnings.append(
            f"The test data has no {' or '.join(absent_classes)} {sample_noun}, so errors on them are not measurable."
        )
    if small_classes:
        warnings.append(
            f"The test data has too few {sample_noun} for reliable metrics: only {' and '.join(small_classes)}. "
            f"Each class needs at least {MIN_SAMPLES_PER_CLASS}."
        )
    return warnings
