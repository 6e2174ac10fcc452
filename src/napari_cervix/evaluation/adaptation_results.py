"""The evaluation of a screener whose head was refitted. Aliases are the keys of ``metrics.json``."""

from typing import Annotated, Literal

from pydantic import Field

from napari_cervix.evaluation.results import Curve, Intervals, Record, SplitAssessment

type ThresholdSource = Literal["user", "recall", "base model", "negative slides"]

THRESHOLD_SOURCE_TEXTS: dict[ThresholdSource, str] = {
    "user": "as you set it",
    "recall": "lowered to lose no abnormal cell",
    "base model": "unchanged",
    "negative slides": "suggested by negative slides",
}


class DecisionMetrics(Record):
    """A screener's results at ``threshold`` on held-out decisions and on negative slides. None is not measurable."""

    threshold: float
    auc: float | None
    average_precision: float | None
    accuracy: float | None
    recall: float | None
    abnormal_cells: int
    abnormal_cells_found: int
    high_grade_cells: int
    high_grade_cells_found: int
    normal_cells: int
    false_findings: int
    """The normal cells that reach the threshold."""
    false_per_mm2: float | None
    """On the cellular area of the negative slides."""
    retention: float | None
    """Of the stored training cells that are findings of the base model, the fraction that are findings still."""
    intervals: Intervals
    roc: Curve


class ThresholdChoice(Record):
    """A threshold for the adapted screener, with the results that it gives."""

    source: ThresholdSource
    metrics: DecisionMetrics


class AdaptationEvaluation(SplitAssessment, DecisionMetrics):
    """Its own metrics are those of the one of ``threshold_choices`` that the model has."""

    method: Literal["head"] = "head"
    is_head_refitted: Annotated[bool, Field(alias="head_refitted")]
    negative_slide_count: Annotated[int, Field(alias="negative_slides")]
    negative_area_mm2: float
    base_model_metrics: Annotated[DecisionMetrics, Field(alias="before")]
    threshold_choices: list[ThresholdChoice]
    """The first is the one with which the model was first saved."""

    @property
    def selected_choice(self) -> ThresholdChoice:
        return next(choice for choice in self.threshold_choices if choice.metrics.threshold == self.threshold)

    def select_choice(self, choice: ThresholdChoice) -> AdaptationEvaluation:
        """Return the evaluation of the same head with the threshold of ``choice``."""
        return self.model_copy(update=dict(choice.metrics))

    def list_comparison_rows(self, choice: ThresholdChoice) -> list[tuple[str, str, str]]:
        """Return the title of each measurable result, and its text before adaptation and with ``choice``."""
        before = _format_results(self.base_model_metrics)
        after = _format_results(choice.metrics)
        return [(title, before[title], after[title]) for title in after]

    def describe_loss(self, choice: ThresholdChoice) -> str:
        """Return what ``choice`` misses that the base model finds, or that the best of the choices finds."""
        metrics = choice.metrics
        alternatives = {"the base model": self.base_model_metrics}
        alternatives |= {f"threshold {other.metrics.threshold:.4g}": other.metrics for other in self.threshold_choices}
        name, best = max(
            alternatives.items(), key=lambda item: (item[1].abnormal_cells_found, item[1].high_grade_cells_found)
        )
        lost_count = best.abnormal_cells_found - metrics.abnormal_cells_found
        lost_high_grade_count = max(0, best.high_grade_cells_found - metrics.high_grade_cells_found)
        sentences = []
        if lost_count or lost_high_grade_count:
            sentences.append(
                f"It loses {lost_count:,} of your {metrics.abnormal_cells:,} abnormal cells compared with {name}, "
                f"and {lost_high_grade_count:,} of high grade."
            )
        if metrics.threshold > self.base_model_metrics.threshold:
            if not metrics.abnormal_cells:
                sentences.append("No abnormal cell is labelled, so the loss on your slides is not measurable.")
            if metrics.retention is not None:
                sentences.append(f"Of the findings in the model's training data, {1 - metrics.retention:.0%} are lost.")
        return " ".join(sentences)

    def describe_choice(self, choice: ThresholdChoice) -> str:
        """Return the threshold of ``choice``, where it comes from, what it gives, and what it loses."""
        text = f"Threshold {choice.metrics.threshold:.4g}, {THRESHOLD_SOURCE_TEXTS[choice.source]}"
        if choice.metrics.false_per_mm2 is not None:
            text += f": {choice.metrics.false_per_mm2:,.1f} false findings per mm²"
        return f"{text}. {self.describe_loss(choice)}".strip()

    def format_summary(self) -> str:
        """Return the warnings, a line for each result before and after, and a line for each threshold."""
        selected_choice = self.selected_choice
        lines = [*self.warnings, "Before and after, on decisions that were held out:"]
        lines += [f"  {title}: {old} -> {new}" for title, old, new in self.list_comparison_rows(selected_choice)]
        for choice in self.threshold_choices:
            status = "Set" if choice is selected_choice else "Not set"
            lines.append(f"{status}: {self.describe_choice(choice)}")
        return "\n".join(lines)


def _format_results(metrics: DecisionMetrics) -> dict[str, str]:
    texts = {}
    if metrics.auc is not None:
        texts["AUC"] = f"{metrics.auc:.3f}"
    if metrics.abnormal_cells:
        texts["Abnormal found"] = f"{metrics.abnormal_cells_found:,} of {metrics.abnormal_cells:,}"
    if metrics.high_grade_cells:
        texts["High grade found"] = f"{metrics.high_grade_cells_found:,} of {metrics.high_grade_cells:,}"
    if metrics.normal_cells:
        texts["Benign flagged"] = f"{metrics.false_findings:,} of {metrics.normal_cells:,}"
    if metrics.false_per_mm2 is not None:
        texts["False per mm²"] = f"{metrics.false_per_mm2:,.1f}"
    if metrics.retention is not None:
        texts["Old findings kept"] = f"{metrics.retention:.0%}"
    texts["Threshold"] = f"{metrics.threshold:.4g}"
    return texts
