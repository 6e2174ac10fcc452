"""The hyperparameters, the validation split and the inference settings of the bundled screener."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self


class Geometry(NamedTuple):
    """The bounds of the log-uniform magnification and aspect ratio of a crop."""

    min_magnification: float
    max_magnification: float
    max_aspect_ratio: float


DETECTOR_GEOMETRY = Geometry(0.8, 1.4, 1.35)
NORMAL_GEOMETRY = Geometry(0.85, 1.45, 1.3)
LOW_GRADE_GEOMETRY = Geometry(0.95, 1.6, 1.4)
HIGH_GRADE_GEOMETRY = Geometry(0.75, 1.5, 1.9)


@dataclass(frozen=True)
class AugmentationRecipe:
    """Each probability is the fraction of a batch that gets that augmentation. A `stain_strength` of 0 is the identity.

    Low-grade cells are hardly shrunk, because a shrunk one resembles a normal intermediate cell. High-grade cells
    are stretched most, to imitate the spindle cells that the training data lacks.
    """

    detector_geometry: Geometry = DETECTOR_GEOMETRY
    normal_geometry: Geometry = NORMAL_GEOMETRY
    low_grade_geometry: Geometry = LOW_GRADE_GEOMETRY
    high_grade_geometry: Geometry = HIGH_GRADE_GEOMETRY
    overlay_probability: float = 0.12
    isolation_probability: float = 0.3
    recolor_probability: float = 0.4
    debris_probability: float = 0.08
    stain_strength: float = 0.8
    classifier_jitter_sigma_px: float = 2.0
    classifier_max_blur_px: float = 1.5


@dataclass(frozen=True)
class RoundRecipe:
    """One round of training: the mining detector, then the classifier on that detector's candidates.

    Attributes:
        detector_steps: If 0, the round uses the previous round's mining detector unchanged.
        small_crop_fraction: The initial fraction of `classifier_steps` that uses 64 px crops, at half the cost.
        mines_hard_negatives: Whether candidates in normal fields are drawn in proportion to their recent scores.
        freeze_early_layers: Whether the classifier's stem and `layer1` keep their weights, which saves time.
        pseudo_label_progress: The fractions of `classifier_steps` at which the pseudo-labels are reassigned.
        positives_per_field: The most pseudo-positives in one high-grade lbc field.
        stratum_weights: The fraction of a classifier batch for each `Stratum`.
    """

    augmentation: AugmentationRecipe = AugmentationRecipe()
    detector_steps: int = 4500
    detector_batch_size: int = 12
    classifier_steps: int = 800
    classifier_batch_size: int = 32
    classifier_learning_rate: float = 4e-4
    freeze_early_layers: bool = True
    small_crop_fraction: float = 0.0
    mines_hard_negatives: bool = False
    pseudo_label_progress: tuple[float, ...] = (0.0,)
    positives_per_field: int = 6
    stratum_weights: tuple[float, ...] = (0.15, 0.17, 0.14, 0.12, 0.10, 0.20, 0.09, 0.03, 0.0, 0.0)

    def scale_workload(self, step_scale: float, batch_scale: float) -> Self:
        """Return a copy with the step counts multiplied by `step_scale` and the batch sizes by `batch_scale`."""
        return replace(
            self,
            detector_steps=math.ceil(self.detector_steps * step_scale),
            classifier_steps=max(1, round(self.classifier_steps * step_scale)),
            detector_batch_size=max(2, round(self.detector_batch_size * batch_scale)),
            classifier_batch_size=max(2, round(self.classifier_batch_size * batch_scale)),
        )


FIRST_ROUND_GEOMETRY = Geometry(0.72, 1.15, 1.22)
FIRST_ROUND = RoundRecipe(
    augmentation=AugmentationRecipe(
        detector_geometry=FIRST_ROUND_GEOMETRY,
        normal_geometry=FIRST_ROUND_GEOMETRY,
        low_grade_geometry=FIRST_ROUND_GEOMETRY,
        high_grade_geometry=FIRST_ROUND_GEOMETRY,
        overlay_probability=0.25,
        debris_probability=0.1,
        stain_strength=1.0,
    ),
    detector_steps=3000,
    classifier_steps=900,
    freeze_early_layers=False,
    pseudo_label_progress=(0.25, 0.5),
    positives_per_field=4,
    stratum_weights=(0.16, 0.16, 0.14, 0.08, 0.08, 0.24, 0.09, 0.05, 0.0, 0.0),
)
THIRD_ROUND = RoundRecipe(
    augmentation=AugmentationRecipe(
        normal_geometry=Geometry(0.85, 1.45, 1.25),
        low_grade_geometry=Geometry(0.95, 1.45, 1.25),
        high_grade_geometry=Geometry(0.8, 1.35, 1.5),
        overlay_probability=0.0,
        isolation_probability=0.15,
        recolor_probability=0.25,
        debris_probability=0.0,
        classifier_jitter_sigma_px=1.5,
        classifier_max_blur_px=1.8,
    ),
    detector_steps=0,
    classifier_steps=4560,
    classifier_learning_rate=6e-4,
    small_crop_fraction=0.7,
    mines_hard_negatives=True,
    positives_per_field=2,
    stratum_weights=(0.15, 0.24, 0.13, 0.08, 0.09, 0.23, 0.05, 0.03, 0.0, 0.0),
)


@dataclass(frozen=True)
class TrainingRecipe:
    """The `rounds`, each of which continues from the previous one, and the `validation_groups` that none trains on."""

    seed: int = 0
    rounds: tuple[RoundRecipe, ...] = (FIRST_ROUND, RoundRecipe(), THIRD_ROUND)
    validation_groups: tuple[str, ...] = (
        *("cric_13", "cric_16", "cric_19", "cric_24", "cric_31", "cric_46", "cric_56", "cric_59"),
        *("lbc_NL_5", "lbc_NL_17", "lbc_NL_33"),
    )


@dataclass(frozen=True)
class InferenceSettings:
    """Constants of inference, chosen on the validation groups and on tct.

    Attributes:
        candidate_floor: The lowest detector score of a candidate.
        classifier_logit_weight: The weight of the classifier's logit in a finding's logit.
        detector_logit_weight: The weight of the detector's logit in a finding's logit.
        suppression_radius_um: A finding suppresses lower ones within this distance.
        false_per_mm2: The density of findings in normal validation fields at which the threshold is set.
        always_classify_score: The detector score from which a candidate is classified regardless of the budget.
        classified_per_mm2: The budget of classified candidates for each mm² of screened area.
        min_classified_count: The budget of a small slide.
    """

    candidate_floor: float = 0.01
    classifier_logit_weight: float = 0.5
    detector_logit_weight: float = 0.85
    suppression_radius_um: float = 6.0
    false_per_mm2: float = 1.5
    always_classify_score: float = 0.1
    classified_per_mm2: float = 60.0
    min_classified_count: int = 4000
