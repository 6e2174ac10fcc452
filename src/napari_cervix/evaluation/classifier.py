"""Evaluating a patch classifier on labeled images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_cervix.datasets.image_cache import cache_sample_images
from napari_cervix.datasets.readers.registry import open_datasets
from napari_cervix.datasets.samples import Dataset, merge_diagnoses
from napari_cervix.datasets.splits.stratified import compute_group_indices
from napari_cervix.datasets.taxonomy import is_abnormal
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.compatibility import map_labels_to_classes, require_compatible_datasets
from napari_cervix.evaluation.leakage import assess_training_overlap, describe_dataset_splits
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.evaluation.report import EvaluationReport
from napari_cervix.evaluation.result_warnings import add_classifier_warnings
from napari_cervix.evaluation.results import CenteredTestMetrics, ClassifierEvaluation, SplitAssessment
from napari_cervix.evaluation.slide_metrics import compute_per_slide_metrics, compute_slide_level_metrics
from napari_cervix.inference.cell_classifier import CellClassifier
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.card import TrainingData
from napari_cervix.models.directory import Model
from napari_cervix.options import Device


def evaluate_classifier(
    model: Model, data_paths: Sequence[Path], mpp: float | None, device: Device
) -> Job[EvaluationReport]:
    """Evaluate ``model`` on the test split of each dataset at ``data_paths``, or on all of a dataset without one."""
    datasets = [_select_test_samples(dataset) for dataset in open_datasets(data_paths, mpp)]
    predictions, is_training_sample = yield from _predict_datasets(model, datasets, device)
    split_by, warnings = describe_dataset_splits(datasets)
    assessment = assess_training_overlap(split_by, warnings, is_training_sample, "images")
    evaluation = build_classifier_evaluation([predictions], datasets, model.card.threshold, assessment)
    return EvaluationReport(evaluation, predictions, datasets)


def build_classifier_evaluation(
    fold_predictions: Sequence[Predictions], datasets: Sequence[Dataset], threshold: float, assessment: SplitAssessment
) -> ClassifierEvaluation:
    """Return the evaluation of the pooled ``fold_predictions`` on the test samples of ``datasets``.

    The first fold is that of the saved model, whose decision threshold is ``threshold``.
    """
    predictions = Predictions.concatenate(fold_predictions)
    per_slide = compute_per_slide_metrics(predictions, merge_diagnoses(datasets))
    fold_accuracies = None
    if len(fold_predictions) > 1:
        fold_accuracies = [float(np.mean(fold.predicted_indices == fold.targets)) for fold in fold_predictions]
    return ClassifierEvaluation(
        **dict(predictions.compute_metrics()),
        **dict(add_classifier_warnings(assessment, fold_predictions[0], predictions)),
        threshold=threshold,
        group_count=len(np.unique(predictions.group_indices)),
        misclassifications=predictions.list_misclassifications(),
        per_slide=per_slide,
        slide_level=compute_slide_level_metrics(per_slide),
        fold_accuracies=fold_accuracies,
    )


def open_centered_dataset(directory: Path) -> Dataset:
    """Return the abnormal cells of the export at ``directory``, which must have been made with the centred rule."""
    (dataset,) = open_datasets([directory])
    samples = [sample for sample in dataset.samples if sample.shape == "centred" and is_abnormal(sample.label)]
    if not samples:
        raise CervixError(f"{directory} has no abnormal cells that were exported with the centred rule.")
    return replace(dataset, samples=samples, id="")


def run_centered_test(model: Model, directory: Path) -> Job[CenteredTestMetrics]:
    """Run paper A's second test: the recall of ``model`` on the abnormal cells of the export at ``directory``.

    Cells of slides that the model was trained on count only if there are no others.
    """
    predictions, is_training_sample = yield from _predict_datasets(model, [open_centered_dataset(directory)], "cpu")
    predicted_indices = (predictions.to_binary() or predictions).predicted_indices
    is_training_data = bool(is_training_sample.all())
    if not is_training_data:
        predicted_indices = predicted_indices[~is_training_sample]
    return CenteredTestMetrics(
        cell_count=len(predicted_indices), recall=float(predicted_indices.mean()), is_training_data=is_training_data
    )


def _select_test_samples(dataset: Dataset) -> Dataset:
    test_samples = [sample for sample in dataset.samples if sample.split == "test"]
    if test_samples:
        return replace(dataset, samples=test_samples)
    # The split unit is irrelevant where the whole dataset is scored.
    return replace(dataset, split_by="group")


def _predict_datasets(model: Model, datasets: list[Dataset], device: Device) -> Job[tuple[Predictions, np.ndarray]]:
    """Return the predictions of ``model``, and whether it was trained on each sample or on its slide."""
    card = model.card
    samples = [sample for dataset in datasets for sample in dataset.samples]
    if not samples:
        raise CervixError(f"{datasets[0].path} has no images.")
    require_compatible_datasets(datasets, card)
    mapping = map_labels_to_classes(samples, card)
    images = yield from cache_sample_images(samples, card.preprocessing, card.input_size_px or 0, card.mpp)
    classifier = CellClassifier.from_model(model, device)
    for warning in classifier.backend.warnings:
        yield Progress(warning)
    probabilities = yield from classifier.run_classification(images.rgb)
    predictions = Predictions(
        classes=mapping.classes,
        targets=mapping.targets,
        probabilities=probabilities.astype(float) @ mapping.merge_matrix,
        thresholds=np.full(len(samples), card.threshold),
        group_indices=compute_group_indices([sample.group for sample in samples], images.digests),
        samples=samples,
        images=images.rgb,
    )
    return predictions, _find_training_samples(datasets, images.digests, card.training_data)


def _find_training_samples(datasets: list[Dataset], digests: np.ndarray, training_data: TrainingData) -> np.ndarray:
    training_slide_ids = set(training_data.slide_ids)
    is_from_training_slide = []
    for dataset in datasets:
        # A dataset of one slide holds out blocks of it, which its own warning explains.
        is_held_out = dataset.id in training_data.dataset_ids
        for sample in dataset.samples:
            scan_ids = {sample.source_id, *dataset.paired_scan_ids.get(sample.source_id, ())}
            is_from_training_slide.append(not is_held_out and not training_slide_ids.isdisjoint(scan_ids))
    return np.isin(digests, training_data.image_digests) | is_from_training_slide
