"""Evaluating a screener on annotated fields: as a detector, and as a classifier of the annotated cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from napari_cervix.datasets.detection.loading import load_evaluation_samples
from napari_cervix.datasets.detection.sample import OVERSAMPLING, DetectionSample
from napari_cervix.datasets.readers.cric import find_cric_splits
from napari_cervix.datasets.samples import Sample
from napari_cervix.datasets.taxonomy import BINARY_CLASSES
from napari_cervix.evaluation.bootstrap import bootstrap_intervals
from napari_cervix.evaluation.classification_metrics import CURVE_DECIMALS, MAX_CURVE_POINTS
from napari_cervix.evaluation.detection_metrics import DetectionMatches, match_detections
from napari_cervix.evaluation.froc import compute_froc_metrics
from napari_cervix.evaluation.leakage import assess_training_overlap
from napari_cervix.evaluation.outputs import THUMBNAIL_SIZE_PX
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.evaluation.report import EvaluationReport
from napari_cervix.evaluation.result_warnings import add_screener_warnings
from napari_cervix.evaluation.results import (
    Intervals,
    ScreenerEvaluation,
    ScreenerMetrics,
    SlideAucMetrics,
    SlideMetrics,
    SplitAssessment,
)
from napari_cervix.evaluation.slide_auc import evaluate_slide_auc
from napari_cervix.evaluation.slide_metrics import compute_per_slide_metrics, compute_slide_level_metrics
from napari_cervix.inference.backends.base import open_backend
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.directory import Model
from napari_cervix.models.screener_spec import SCREENER_MPP
from napari_cervix.options import Device
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import resolve_scale_arguments


@dataclass(frozen=True)
class ScreenerScores:
    """A screener's results on test samples, before the split is assessed."""

    metrics: ScreenerMetrics
    matches: DetectionMatches
    predictions: Predictions
    per_slide: list[SlideMetrics]

    def add_slide_auc(self, slide_metrics: SlideAucMetrics) -> ScreenerScores:
        """Return the scores with ``slide_metrics``, which come from screening whole slides."""
        return replace(self, metrics=self.metrics.model_copy(update=dict(slide_metrics)))

    def build_evaluation(
        self, assessment: SplitAssessment, base_model_metrics: ScreenerMetrics | None = None
    ) -> ScreenerEvaluation:
        """Return the evaluation, with ``assessment`` of its split and, after fine-tuning, ``base_model_metrics``."""
        return ScreenerEvaluation(
            **dict(self.metrics),
            **dict(add_screener_warnings(assessment, self.matches, self.metrics.threshold)),
            misclassifications=self.predictions.list_misclassifications(),
            per_slide=self.per_slide,
            base_model_metrics=base_model_metrics,
        )


def evaluate_screener(
    model: Model, data_paths: Sequence[Path], mpp: float | None, device: Device
) -> Job[EvaluationReport]:
    """Evaluate ``model`` on the annotated slides and CRIC directories at ``data_paths``."""
    samples, warnings = yield from load_evaluation_samples(data_paths, model, mpp)
    backend = open_backend(model, device)
    for warning in backend.warnings:
        yield Progress(warning)
    session = ScreenerSession.from_model(model, backend)
    scores = yield from score_screener(session, samples, model.card.threshold, Progress("Scoring"))
    slide_paths = find_slides(path for path in data_paths if not find_cric_splits(path)).slide_paths
    slide_metrics = yield from evaluate_slide_auc(model, slide_paths, resolve_scale_arguments(data_paths, mpp), device)
    scores = scores.add_slide_auc(slide_metrics)
    training_slide_ids = set(model.card.training_data.slide_ids)
    is_training_sample = np.array(
        [not training_slide_ids.isdisjoint([sample.source_id, *sample.paired_scan_ids]) for sample in samples]
    )
    assessment = assess_training_overlap("group", warnings, is_training_sample, "fields")
    return EvaluationReport(scores.build_evaluation(assessment), scores.predictions)


def score_screener(
    session: ScreenerSession, samples: Sequence[DetectionSample], threshold: float, progress: Progress
) -> Job[ScreenerScores]:
    """Screen ``samples`` with ``session`` as a slide is screened, and score the findings at ``threshold``."""
    sample_matches = yield from screen_samples(session, samples, progress)
    matches = DetectionMatches.concatenate(sample_matches)
    group_names, group_indices = np.unique([sample.group for sample in samples], return_inverse=True)
    predictions = Predictions.concatenate(
        [
            _convert_to_predictions(own_matches, sample, group_index, threshold)
            for own_matches, sample, group_index in zip(sample_matches, samples, group_indices, strict=True)
        ]
    )
    cell_metrics = predictions.compute_metrics()
    per_slide = compute_per_slide_metrics(predictions, _collect_diagnoses(samples))
    curve = np.column_stack(matches.compute_precision_recall_curve())
    curve_step = len(matches.scores) // MAX_CURVE_POINTS + 1
    false_scores = [
        own_matches.scores[~own_matches.is_true_positive]
        for own_matches, sample in zip(sample_matches, samples, strict=True)
        if sample.has_reviewed_area
    ]
    reviewed_area_mm2 = sum(sample.reviewed_area_mm2 for sample in samples)
    froc_metrics = compute_froc_metrics(
        matches.abnormal_scores, np.concatenate([np.empty(0), *false_scores]), reviewed_area_mm2, threshold
    )
    metrics = ScreenerMetrics(
        **dict(froc_metrics),
        **dict(matches.compute_metrics(threshold)),
        field_count=len(samples),
        intervals=_bootstrap_detector_metrics(sample_matches, group_indices, len(group_names), threshold),
        precision_recall=curve[::curve_step].round(CURVE_DECIMALS).tolist(),
        classes=cell_metrics.classes,
        accuracy=cell_metrics.accuracy,
        auc=cell_metrics.auc,
        confusion=cell_metrics.confusion,
        roc=cell_metrics.roc or [],
        group_count=len(np.unique(predictions.group_indices)),
        slide_level=compute_slide_level_metrics(per_slide),
    )
    return ScreenerScores(metrics, matches, predictions, per_slide)


def screen_samples(
    session: ScreenerSession, samples: Sequence[DetectionSample], progress: Progress
) -> Job[list[DetectionMatches]]:
    """Match the findings of every stage of ``session`` with the cells of each of ``samples``."""
    return match_samples(
        lambda sample: session.screen_image(sample.get_screener_image(), sample.get_classifier_image()),
        samples,
        progress,
    )


def match_samples(
    detect: Callable[[DetectionSample], Detections], samples: Sequence[DetectionSample], progress: Progress
) -> Job[list[DetectionMatches]]:
    """Match the result of ``detect`` with the cells of each of ``samples``, where the annotations are complete."""
    sample_matches = []
    for sample in samples:
        detections = detect(sample)
        detections = detections.select(sample.is_valid_at(detections.xy))
        is_valid_abnormal = sample.is_valid_at(sample.abnormal_points)
        is_valid_normal = sample.is_valid_at(sample.normal_points)
        sample_matches.append(
            match_detections(
                detections.xy * SCREENER_MPP,
                detections.score,
                sample.abnormal_points[is_valid_abnormal] * SCREENER_MPP,
                sample.grades[is_valid_abnormal],
                sample.normal_points[is_valid_normal] * SCREENER_MPP,
            )
        )
        yield progress
    return sample_matches


def _bootstrap_detector_metrics(
    sample_matches: Sequence[DetectionMatches], group_indices: np.ndarray, group_count: int, threshold: float
) -> Intervals:
    group_matches = [
        DetectionMatches.concatenate(compress(sample_matches, group_indices == group_index))
        for group_index in range(group_count)
    ]

    def compute_resample_metrics(group_counts: np.ndarray) -> dict[str, float | None]:
        resample = (group_matches[index] for index in np.arange(group_count).repeat(group_counts))
        return dict(DetectionMatches.concatenate(resample).compute_metrics(threshold))

    return bootstrap_intervals(group_count, compute_resample_metrics)


def _collect_diagnoses(samples: Sequence[DetectionSample]) -> dict[str, str]:
    """Return the diagnosis of each whole slide, by id. A CRIC field, which has no scan ids, is not a slide."""
    normal_class, abnormal_class = BINARY_CLASSES
    diagnoses = {}
    for sample in samples:
        if sample.is_negative:
            diagnoses[sample.source_id] = normal_class
        elif sample.paired_scan_ids and len(sample.abnormal_points):
            diagnoses[sample.source_id] = abnormal_class
    return diagnoses


def _convert_to_predictions(
    matches: DetectionMatches, sample: DetectionSample, group_index: int, threshold: float
) -> Predictions:
    """Return a prediction for each annotated cell, and for each unmatched finding as one more normal cell."""
    is_unmatched = np.isfinite(matches.unmatched_xy_um).all(1) & (matches.scores >= threshold)
    points = np.vstack(
        [
            sample.abnormal_points[sample.is_valid_at(sample.abnormal_points)],
            sample.normal_points[sample.is_valid_at(sample.normal_points)],
            matches.unmatched_xy_um[is_unmatched] / SCREENER_MPP,
        ]
    )
    scores = np.concatenate([matches.abnormal_scores, matches.normal_scores, matches.scores[is_unmatched]])
    level0_points = (points * sample.scale + sample.corner).tolist()
    return Predictions(
        classes=BINARY_CLASSES,
        targets=(np.arange(len(scores)) < len(matches.abnormal_scores)).astype(int),
        probabilities=np.column_stack([1 - scores, scores]),
        thresholds=np.full(len(scores), threshold),
        group_indices=np.full(len(scores), group_index),
        samples=[
            Sample(sample.path, "", "centred", None, source_id=sample.source_id, center=(x, y))
            for x, y in level0_points
        ],
        images=_crop_thumbnails(sample, points),
    )


def _crop_thumbnails(sample: DetectionSample, points: np.ndarray) -> list[np.ndarray]:
    height, width = sample.pixels.shape[:2]
    max_corner = np.subtract((width, height), THUMBNAIL_SIZE_PX).clip(0)
    corners = (points * OVERSAMPLING - THUMBNAIL_SIZE_PX / 2).clip(0, max_corner).astype(int)
    return [sample.rgb[y : y + THUMBNAIL_SIZE_PX, x : x + THUMBNAIL_SIZE_PX] for x, y in corners]
