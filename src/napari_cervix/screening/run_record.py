"""The record of a screening run, which is stored as run.json. Each alias is a stored key, and must not change."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from napari_cervix.models.card import NegativeSlideScores
from napari_cervix.models.directory import Model
from napari_cervix.screening.quality_control import QualityMetrics
from napari_cervix.slide.slide import MPP_TOLERANCE, Slide

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelSummary:
    """What a run records about its model."""

    id: str
    network: str
    limitations: Annotated[str, Field(alias="limits")]
    credits: list[str]
    embedding_id: str | None = None
    """`Model.embedding_id`. None if the findings' features are not embeddings."""
    is_grade_validated: bool = False
    """Whether a label of low or high grade may be shown. Runs of earlier releases have such labels regardless."""
    negative_slide_scores: NegativeSlideScores = field(default_factory=dict)

    @classmethod
    def from_model(cls, model: Model) -> ModelSummary:
        """Return the summary of ``model``."""
        card = model.card
        is_grade_validated = card.second_stage is not None and card.second_stage.is_grade_validated
        return cls(
            model.id,
            card.network,
            card.limitations,
            card.training_data.credits,
            model.embedding_id,
            is_grade_validated,
            card.negative_slide_scores,
        )


@dataclass(frozen=True)
class NucleusPosition:
    """A point in level-0 pixels, and the focal plane in which it is sharpest."""

    x: float
    y: float
    plane: int = 0


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    format: int = FORMAT_VERSION
    status: Literal["complete", "partial"]
    is_cancelled: Annotated[bool, Field(alias="cancelled")]
    slide_id: str
    mpp: float
    is_icc_applied: Annotated[bool, Field(alias="icc_applied")]
    plane_count: Annotated[int, Field(alias="planes")] = 1
    """How many focal planes were searched."""
    region: tuple[float, float, float, float] | None
    """The x, y, width and height in level-0 pixels, or None for the whole slide."""
    screened_fraction: Annotated[float, Field(alias="screened_share")]
    unreadable_fraction: Annotated[float, Field(alias="unreadable_share")]
    """Both fractions are of the whole slide."""
    ink_mm2: float
    """The area that was excluded because ink hides it."""
    unreadable_candidate_count: int = 0
    skipped_candidate_count: int = 0
    """The candidates that a second stage did not classify: for damaged pixels, and because the run was cancelled."""
    screened_area_mm2: float | None = None
    cellular_area_mm2: float | None = None
    """The part of the screened area that contains cells."""
    slide_score: float | None = None
    """From 0 to 1. Only a two-stage screener gives one."""
    normal_nuclei: list[NucleusPosition] = field(default_factory=list)
    """A few normal intermediate nuclei, for comparison with the findings."""
    quality: QualityMetrics | None
    warnings: Annotated[list[str], Field(alias="cautions")]
    model: ModelSummary
    threshold: float
    device: str
    started_at: Annotated[str, Field(alias="started")]
    """In ISO 8601 and UTC."""
    duration_s: Annotated[float, Field(alias="seconds")]
    options: dict[str, Any]
    versions: dict[str, str]

    @property
    def is_partial_area(self) -> bool:
        """Whether the run was cancelled, or restricted to a box or to the slide's regions."""
        return self.is_cancelled or self.region is not None or self.options.get("within") == "regions"

    def is_rescaled(self, slide: Slide) -> bool:
        """Return whether the run used a scale other than that of ``slide``."""
        return slide.mpp is not None and not math.isclose(self.mpp, slide.mpp, rel_tol=MPP_TOLERANCE)

    def describe_gaps(self) -> list[str]:
        """Return a sentence for each part of the slide that was not screened. No gap is rounded to nothing."""
        sentences = []
        if self.is_cancelled:
            sentences.append("Cancelled.")
        if self.screened_fraction < 1:
            sentences.append(f"Only {min(self.screened_fraction, 0.999):.1%} of the slide was screened.")
        if self.unreadable_fraction:
            sentences.append(f"{max(self.unreadable_fraction, 0.001):.1%} of it could not be read.")
        if self.unreadable_candidate_count:
            sentences.append(f"Candidate cells that could not be read: {self.unreadable_candidate_count:,}.")
        if self.skipped_candidate_count:
            sentences.append(f"Candidate cells that were not classified: {self.skipped_candidate_count:,}.")
        if self.ink_mm2:
            sentences.append(f"Ink hides {max(self.ink_mm2, 0.01):.2f} mm², which was excluded.")
        return sentences
