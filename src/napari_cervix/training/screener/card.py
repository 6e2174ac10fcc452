"""The model card of a trained screener."""

from collections import Counter
from dataclasses import replace

import numpy as np

from napari_cervix.datasets.detection.loading import DetectionSplits
from napari_cervix.datasets.taxonomy import HIGH_GRADE, LOW_GRADE, UNGRADED
from napari_cervix.evaluation.calibration import MAX_THRESHOLD
from napari_cervix.imaging.stain_statistics import compute_color_histogram, compute_stain_descriptor
from napari_cervix.models.card import ModelCard, TrainingData
from napari_cervix.models.kinds import SCREENER
from napari_cervix.models.networks.screener import CLASSES, NETWORK_NAME, NORMALIZATION
from napari_cervix.models.screener_spec import SCREENER_MPP
from napari_cervix.training.provenance import build_options_record, get_training_versions, merge_training_data
from napari_cervix.training.request import TrainingRequest

CRIC_LIMITATIONS = (
    "The model learnt squamous cells from fields of conventional smears, and no whole slide. It cannot see "
    "glandular lesions, endometrial cells or organisms."
)
USER_DATA_LIMITATIONS = "Of your own slides it knows only the kinds of cell that were annotated on them."


def build_card(request: TrainingRequest, splits: DetectionSplits) -> ModelCard:
    """Return the card of the screener that ``request`` trains on ``splits``, before it is calibrated and tested."""
    base_model = request.base_model
    training_data = merge_training_data(_describe_training_data(splits), base_model)
    if base_model and base_model.card.second_stage:
        # The accuracy of the grade and the scores of the negative slides were measured with other weights.
        second_stage = replace(base_model.card.second_stage, is_grade_validated=False)
        card = replace(base_model.card, second_stage=second_stage, negative_slide_scores={})
    else:
        card = ModelCard(
            kind=SCREENER.name,
            network=NETWORK_NAME,
            mpp=SCREENER_MPP,
            classes=CLASSES,
            normalization=NORMALIZATION,
            threshold=MAX_THRESHOLD,
            limitations=CRIC_LIMITATIONS if training_data.credits else "",
            training_data=training_data,
            metrics={},
            options={},
            versions={},
        )
    limitations = card.limitations
    if not splits.credits and USER_DATA_LIMITATIONS not in limitations:
        limitations = f"{limitations} {USER_DATA_LIMITATIONS}".strip()
    return replace(
        card,
        limitations=limitations,
        training_data=training_data,
        options=build_options_record(request),
        versions=get_training_versions(),
    )


def _describe_training_data(splits: DetectionSplits) -> TrainingData:
    grade_counts: Counter[int] = Counter()
    normal_count = 0
    for sample in splits.train:
        grade_counts.update(sample.grades[sample.is_valid_at(sample.abnormal_points)].tolist())
        normal_count += int(sample.is_valid_at(sample.normal_points).sum())
    samples = splits.train + splits.val
    histograms_by_group: dict[str, np.ndarray] = {}
    for sample in samples:
        histogram = compute_color_histogram(sample.get_screener_image())
        histograms_by_group[sample.group] = histogram + histograms_by_group.get(sample.group, 0)
    return TrainingData(
        slide_ids=sorted({sample.source_id for sample in samples}),
        class_counts={
            "low grade": grade_counts[LOW_GRADE],
            "high grade": grade_counts[HIGH_GRADE],
            "ungraded abnormal": grade_counts[UNGRADED],
            "normal": normal_count,
        },
        is_synthetic=splits.is_synthetic,
        credits=splits.credits,
        stain_descriptors=sorted(filter(None, map(compute_stain_descriptor, histograms_by_group.values()))),
    )
