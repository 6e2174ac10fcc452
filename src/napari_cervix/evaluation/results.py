"""The typed results of an evaluation. Aliases are the keys of ``metrics.json``; None means not measurable."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from napari_cervix.evaluation.summary import format_classifier_summary, format_screener_summary

type Curve = list[tuple[float, float]]
type Intervals = dict[str, tuple[float, float]]
"""The 95% bootstrap interval of each metric, by field name. Empty if the test data has too few groups."""
type SplitValidity = Literal["grouped", "leaky"]

SAMPLE_DETAIL_FIELDS = {"misclassifications", "per_slide"}
MIN_FROC_AXIS_LIMIT = 20
_OMIT_IF_NONE = Field(exclude_if=lambda value: value is None)


class Record(BaseModel):
    """An immutable part of ``metrics.json``."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    def to_record(self) -> dict[str, Any]:
        """Return the JSON-ready dictionary, with the stored keys."""
        return self.model_dump(mode="json")


class Misclassification(Record):
    """A wrongly classified sample. ``xy`` is its center in level-0 pixels, if it was cut from a slide or field."""

    id: str
    xy: tuple[float, float] | None
    true_label: Annotated[str, Field(alias="truth")]
    predicted_label: Annotated[str, Field(alias="called")]
    probability: Annotated[float, Field(alias="chance")]


class SlideMetrics(Record):
    """The results on one slide, field or group. The counts need classes that are each normal or abnormal."""

    id: str
    image_count: Annotated[int, Field(alias="images")]
    accuracy: float
    abnormal_count: Annotated[int | None, Field(alias="abnormal"), _OMIT_IF_NONE] = None
    predicted_abnormal_count: Annotated[int | None, Field(alias="called"), _OMIT_IF_NONE] = None
    top_score: Annotated[float | None, _OMIT_IF_NONE] = None
    diagnosis: str | None = None


class SlideLevelMetrics(Record):
    """Sensitivity and specificity over the slides with a known diagnosis, and the counts of those slides."""

    abnormal_count: Annotated[int, Field(alias="abnormal")]
    normal_count: Annotated[int, Field(alias="normal")]
    sensitivity: float | None
    specificity: float | None


class CenteredTestMetrics(Record):
    """Paper A's second test, on patches that are each centered on an abnormal cell."""

    cell_count: Annotated[int, Field(alias="cells")]
    recall: Annotated[float, Field(alias="recognised")]
    is_training_data: Annotated[bool, Field(alias="trained_on")]


class ClassifierMetrics(Record):
    """With two classes, the second is the positive one. With more, metrics are macro averages and have no curves."""

    classes: list[str]
    image_count: Annotated[int, Field(alias="images")]
    accuracy: float | None
    balanced_accuracy: float | None
    precision: float | None
    recall: float | None
    specificity: float | None
    f1: float | None
    mcc: float | None
    auc: float | None
    average_precision: float | None
    intervals: Intervals
    confusion: list[list[int]]
    """A row for each true class, and a column for each predicted class."""
    roc: Annotated[Curve | None, _OMIT_IF_NONE] = None
    precision_recall: Annotated[Curve | None, _OMIT_IF_NONE] = None
    binary_metrics: Annotated[ClassifierMetrics | None, Field(alias="two_classes"), _OMIT_IF_NONE] = None
    """With more than two classes: the metrics of normal against abnormal."""


class DetectorMetrics(Record):
    """Findings matched one to one with annotated abnormal cells. All but average precision are at ``threshold``."""

    average_precision: float
    recall: float
    high_grade_recall: float | None
    precision: float | None
    false_findings: int
    false_per_1000_normal: float | None
    abnormal_cells: int
    high_grade_cells: int
    normal_cells: int
    threshold: float


class GroupMetrics(Record):
    """The number of independent groups (patients, slides or fields) in the test data, and slide-level metrics."""

    group_count: Annotated[int, Field(alias="groups")]
    slide_level: SlideLevelMetrics


class FrocMetrics(Record):
    """Recall against false findings per mm² of the area in which every abnormal cell is annotated."""

    reviewed_area_mm2: float = 0
    false_per_mm2: float | None = None
    """At the threshold."""
    recall_at_5_false_per_mm2: float | None = None
    froc: Curve = Field(default_factory=list)
    """Points of (false findings per mm², recall)."""

    @property
    def froc_axis_limit(self) -> int:
        """The false findings per mm² up to which a plot shows the curve, with the threshold's point inside."""
        return max(MIN_FROC_AXIS_LIMIT, 10 * math.ceil(1.5 * (self.false_per_mm2 or 0) / 10))

    def clip_froc_curve(self, max_false_per_mm2: float) -> Curve:
        """Return ``froc`` from 0 to exactly ``max_false_per_mm2``, or no points if it is not measurable."""
        points = [(false_rate, recall) for false_rate, recall in self.froc if false_rate <= max_false_per_mm2]
        if not points:
            return []
        _, last_recall = points[-1]
        return [*points, (max_false_per_mm2, last_recall)]


class SlideAucMetrics(Record):
    """The AUC of the scores of whole slides, between the abnormal and the negative ones that are counted here."""

    slide_auc: float | None = None
    slide_auc_interval: tuple[float, float] | None = None
    abnormal_slides: int = 0
    negative_slides: int = 0


class ScreenerMetrics(SlideAucMetrics, FrocMetrics, DetectorMetrics, GroupMetrics):
    """A screener's metrics as a detector, and from ``classes`` on as a classifier of the annotated cells."""

    field_count: Annotated[int, Field(alias="fields")]
    intervals: Intervals
    precision_recall: Curve
    classes: list[str]
    accuracy: float | None
    auc: float | None
    confusion: list[list[int]]
    roc: Curve


class SplitAssessment(Record):
    """Whether the test data is independent of the training data, and what a reader of the metrics must know."""

    split: SplitValidity
    split_by: str
    warnings: Annotated[list[str], Field(alias="cautions")]
    model_warnings: list[str] = Field(default_factory=list)
    """Those of ``warnings`` that are about the model itself, such as that it predicts a single class."""
    trained_on_count: Annotated[int | None, Field(alias="trained_on"), _OMIT_IF_NONE] = None
    """For a saved model on other data: the number of test samples that it was trained on."""


class _EvaluationDetails(SplitAssessment):
    misclassifications: Annotated[list[Misclassification], Field(alias="mistakes")] = Field(default_factory=list)
    per_slide: list[SlideMetrics] = Field(default_factory=list)
    model_id: Annotated[str | None, Field(alias="model"), _OMIT_IF_NONE] = None
    versions: Annotated[dict[str, str] | None, _OMIT_IF_NONE] = None


class ClassifierEvaluation(_EvaluationDetails, GroupMetrics, ClassifierMetrics):
    """The evaluation of a patch classifier."""

    threshold: float
    fold_accuracies: Annotated[list[float] | None, Field(alias="folds"), _OMIT_IF_NONE] = None
    centered_test: Annotated[CenteredTestMetrics | None, Field(alias="centred"), _OMIT_IF_NONE] = None

    def format_summary(self) -> str:
        """Return the warnings, then the main metrics."""
        return format_classifier_summary(self.to_record())


class ScreenerEvaluation(_EvaluationDetails, ScreenerMetrics):
    """The evaluation of a screener."""

    base_model_metrics: Annotated[ScreenerMetrics | None, Field(alias="before"), _OMIT_IF_NONE] = None
    """After fine-tuning: the base model's metrics on the same test split."""

    def format_summary(self) -> str:
        """Return the warnings, then the main metrics."""
        return format_screener_summary(self.to_record())


type Evaluation = ClassifierEvaluation | ScreenerEvaluation


class Comparison(Record):
    """The evaluations of several classifiers on one split, by the name of each model's subdirectory."""

    models: dict[str, ClassifierEvaluation]
    enhancement_scores: Annotated[dict[str, float], Field(alias="enhancements")]
    """The mean Dice coefficient of the thresholded nucleus after each contrast enhancement, best first."""
    split: SplitValidity
    warnings: Annotated[list[str], Field(alias="cautions")]
    options: dict[str, Any]

    def to_record(self) -> dict[str, Any]:
        """Return the JSON-ready dictionary. Per-sample details are stored only in each model's own directory."""
        return self.model_dump(mode="json", exclude={"models": {"__all__": SAMPLE_DETAIL_FIELDS}})
