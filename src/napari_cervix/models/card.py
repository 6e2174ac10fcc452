"""The model card, which is stored as model.json. Each alias is a stored key, and must not change."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from napari_cervix.labels import get_label
from napari_cervix.models.kinds import KindName
from napari_cervix.models.preprocessing import Preprocessing

FORMAT_VERSION = 2
SINGLE_STAGE_FORMAT_VERSION = 1
"""A model without a second stage is still written in this format, which earlier releases can read."""

NegativeSlideScores = Annotated[dict[str, float], Field(exclude_if=lambda scores: not scores)]
"""The slide score of each negative slide to which a screener was adapted, by pseudonymous id."""


@dataclass(frozen=True)
class TrainingData:
    """What a model was trained and validated on, without any name or path."""

    slide_ids: Annotated[list[str], Field(alias="slides")]
    """Pseudonymous ids."""
    class_counts: Annotated[dict[str, int], Field(alias="counts")]
    is_synthetic: Annotated[bool, Field(alias="synthetic")]
    credits: list[str] = field(default_factory=list)
    stain_descriptors: Annotated[list[list[float]], Field(alias="looks")] = field(default_factory=list)
    """One for each group of a screener's training fields, from `imaging.stain_statistics`."""
    image_digests: Annotated[list[str], Field(alias="images")] = field(default_factory=list)
    """Of a classifier's images."""
    dataset_ids: Annotated[list[str], Field(alias="datasets")] = field(default_factory=list)
    """The patch exports whose own test split was held out."""
    normal_labels: Annotated[list[str], Field(alias="normal_kinds")] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SecondStage:
    """How a two-stage screener classifies the candidates of its detector. The field names are stored keys."""

    candidate_floor: Annotated[float, Field(gt=0, lt=1)]
    """The lowest detector score of a candidate."""
    always_classify_score: Annotated[float, Field(ge=0, le=1)]
    """The detector score from which a candidate is classified even beyond the budget."""
    classified_per_mm2: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    min_classified_count: Annotated[int, Field(ge=0)]
    """The budget of a slide is this many candidates, or ``classified_per_mm2`` of its screened area if that is more."""
    classifier_logit_weight: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    detector_logit_weight: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    """A score is the sigmoid of the weighted sum of the two stages' logits."""
    suppression_radius_um: Annotated[float, Field(gt=0, le=100)]
    """Candidates this close to each other are one nucleus."""
    normal_tail_scale: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    """The rise of a normal slide's highest logits for each e-fold of its area."""
    ood_threshold: float
    """The distance from the reference cells above which a slide is out of distribution."""
    is_grade_validated: bool = False
    """Whether the low or high grade was accurate enough on another laboratory's cells to be shown."""


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """Everything about a model except its weights. Every kind stores the same keys."""

    format: int = SINGLE_STAGE_FORMAT_VERSION
    kind: KindName
    network: str
    mpp: Annotated[float, Field(gt=0.01, lt=100)]
    input_size_px: Annotated[Annotated[int, Field(ge=32, le=1024)] | None, Field(alias="size")] = None
    """The size of a patch classifier's square window, at ``mpp``."""
    preprocessing: Annotated[Preprocessing, Field(alias="framing")] = field(default_factory=Preprocessing)
    test_time_augmentation: Annotated[bool, Field(alias="turning")] = False
    """Whether the network averages four rotations of each window."""
    classes: tuple[str, ...]
    labels: tuple[str, ...] = ()
    """The annotation label of each class of a classifier."""
    normalization: Annotated[dict[str, list[float]], Field(alias="normalisation")]
    """The mean and standard deviation of RGB values from 0 to 1. Both weight files have them built in."""
    threshold: Annotated[float, Field(ge=0, le=1)]
    calibration: tuple[Annotated[float, Field(gt=0)], float] = (1.0, 0.0)
    """The slope and shift that turn a screener's logit into that of its score."""
    second_stage: Annotated[SecondStage | None, Field(exclude_if=lambda value: value is None)] = None
    negative_slide_scores: NegativeSlideScores = field(default_factory=dict)
    limitations: Annotated[str, Field(alias="limits")] = ""
    """What the model cannot be expected to find."""
    training_data: TrainingData
    metrics: Annotated[dict[str, Any], Field(alias="scores")]
    """Of its test split, by the keys of metrics.json."""
    options: dict[str, Any]
    versions: dict[str, str]
    sha256: dict[str, str] = field(default_factory=dict)
    """By filename."""

    @property
    def is_abnormal_class(self) -> list[bool]:
        """For each class of a classifier, whether its label is an abnormal one."""
        return [get_label(label).category == "abnormal" for label in self.labels]

    @property
    def warnings(self) -> list[str]:
        """What its test showed to be wrong with the model itself, such as predicting one class for every input."""
        return list(self.metrics.get("model_warnings", ()))
