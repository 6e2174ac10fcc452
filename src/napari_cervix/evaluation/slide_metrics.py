"""Aggregating predictions by slide. A slide is predicted abnormal if any of its images is."""

from collections.abc import Mapping, Sequence

import numpy as np

from napari_cervix.datasets.taxonomy import BINARY_CLASSES
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.evaluation.results import SlideLevelMetrics, SlideMetrics


def compute_per_slide_metrics(predictions: Predictions, diagnoses: Mapping[str, str]) -> list[SlideMetrics]:
    """Return the metrics of each source in ``predictions``, least accurate first. ``diagnoses`` is by source id."""
    source_ids, slide_indices = np.unique([sample.source_id for sample in predictions.samples], return_inverse=True)
    image_counts = np.bincount(slide_indices)
    correct_counts = np.bincount(slide_indices, predictions.predicted_indices == predictions.targets)
    columns = {
        "id": source_ids.tolist(),
        "image_count": image_counts.tolist(),
        "accuracy": (correct_counts / image_counts).tolist(),
    }
    if binary_predictions := predictions.to_binary():
        top_scores = np.zeros(len(source_ids))
        np.maximum.at(top_scores, slide_indices, binary_predictions.positive_scores)
        columns |= {
            "abnormal_count": np.bincount(slide_indices, binary_predictions.targets).tolist(),
            "predicted_abnormal_count": np.bincount(slide_indices, binary_predictions.predicted_indices).tolist(),
            "top_score": top_scores.tolist(),
            "diagnosis": [diagnoses.get(source_id) for source_id in columns["id"]],
        }
    slides = [
        SlideMetrics.model_validate(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]
    return sorted((slide for slide in slides if slide.id), key=lambda slide: slide.accuracy)


def compute_slide_level_metrics(per_slide: Sequence[SlideMetrics]) -> SlideLevelMetrics:
    """Return sensitivity and specificity over those of ``per_slide`` that have a diagnosis."""
    normal_class, abnormal_class = BINARY_CLASSES
    abnormal_flags = [bool(slide.predicted_abnormal_count) for slide in per_slide if slide.diagnosis == abnormal_class]
    normal_flags = [bool(slide.predicted_abnormal_count) for slide in per_slide if slide.diagnosis == normal_class]
    return SlideLevelMetrics(
        abnormal_count=len(abnormal_flags),
        normal_count=len(normal_flags),
        sensitivity=float(np.mean(abnormal_flags)) if abnormal_flags else None,
        specificity=1 - float(np.mean(normal_flags)) if normal_flags else None,
    )
