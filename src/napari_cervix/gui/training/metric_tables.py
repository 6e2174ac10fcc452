"""The text of the evaluation view's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_cervix.evaluation.results import (
    ClassifierEvaluation,
    ClassifierMetrics,
    DetectorMetrics,
    Evaluation,
    ScreenerEvaluation,
    SlideLevelMetrics,
)

CLASSIFIER_METRIC_TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "recall": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "mcc": "MCC",
}
SCREENER_METRIC_TITLES = {
    "average_precision": "Av. precision",
    "recall": "Cells found",
    "false_findings": "False findings",
    "false_per_mm2": "False per mm²",
    "recall_at_5_false_per_mm2": "Found at 5/mm²",
    "slide_auc": "Slide AUC",
}
NOT_MEASURABLE = "not measurable"


@dataclass(frozen=True)
class TableText:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def format_model_table(models: Mapping[str, ClassifierEvaluation]) -> TableText:
    """Return one row for each of the compared ``models``, which starts with its name."""
    rows = [(name, _format_number(model.accuracy), _format_number(model.auc)) for name, model in models.items()]
    return TableText(("Model", "Accuracy", "AUC"), rows)


def format_metric_table(evaluation: Evaluation, title: str) -> TableText:
    """Return the main metrics of ``evaluation``: beside the base model's, or else with intervals under ``title``."""
    metric_titles = _get_metric_titles(evaluation)
    if isinstance(evaluation, ScreenerEvaluation) and evaluation.base_model_metrics is not None:
        rows = [
            (metric_title, _format_metric(evaluation.base_model_metrics, name), _format_metric(evaluation, name))
            for name, metric_title in metric_titles.items()
        ]
        return TableText(("Held out", "Before", "Now"), rows)
    intervals = {name: " to ".join(map(_format_number, bounds)) for name, bounds in evaluation.intervals.items()}
    if isinstance(evaluation, ScreenerEvaluation) and evaluation.slide_auc_interval:
        intervals["slide_auc"] = " to ".join(map(_format_number, evaluation.slide_auc_interval))
    rows = [
        (metric_title, _format_metric(evaluation, name), intervals.get(name, ""))
        for name, metric_title in metric_titles.items()
    ]
    return TableText((title, "Test", "95% interval"), rows)


def format_confusion_table(evaluation: Evaluation) -> TableText:
    """Return the confusion matrix of ``evaluation``, with a row for each true class."""
    rows = [(name, *map(str, counts)) for name, counts in zip(evaluation.classes, evaluation.confusion, strict=True)]
    return TableText(("Predicted →", *evaluation.classes), rows)


def format_slide_table(evaluation: Evaluation, paths_by_id: Mapping[str, Path]) -> TableText:
    """Return one row for each slide of ``evaluation``, named by its file if ``paths_by_id`` has it."""
    rows = []
    for slide in evaluation.per_slide:
        name = paths_by_id[slide.id].name if slide.id in paths_by_id else f"Unknown slide {slide.id}"
        rows.append((name, str(slide.image_count), _format_number(slide.accuracy), slide.diagnosis or ""))
    return TableText(("Slide", "Images", "Accuracy", "Diagnosis"), rows)


def format_slide_level_metrics(metrics: SlideLevelMetrics) -> str:
    """Return the sensitivity and specificity in ``metrics``, each only if there are slides to measure it on."""
    sentences = []
    if metrics.abnormal_count:
        sentences.append(f"Slide sensitivity: {metrics.sensitivity:.0%} of {metrics.abnormal_count}.")
    if metrics.normal_count:
        sentences.append(f"Slide specificity: {metrics.specificity:.0%} of {metrics.normal_count}.")
    return " ".join(sentences)


def _get_metric_titles(evaluation: Evaluation) -> dict[str, str]:
    if isinstance(evaluation, ScreenerEvaluation):
        return SCREENER_METRIC_TITLES
    if len(evaluation.classes) == 2:
        return CLASSIFIER_METRIC_TITLES | {"recall": f"Recall of {evaluation.classes[1]}"}
    return CLASSIFIER_METRIC_TITLES


def _format_metric(metrics: ClassifierMetrics | DetectorMetrics, name: str) -> str:
    has_no_negatives = isinstance(metrics, DetectorMetrics) and not metrics.false_findings and not metrics.normal_cells
    if name == "false_findings" and has_no_negatives:
        return NOT_MEASURABLE
    return _format_number(getattr(metrics, name))


def _format_number(value: float | None) -> str:
    if value is None:
        return NOT_MEASURABLE
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.1f}".removesuffix(".0") if value > 1 else f"{value:.3f}"
