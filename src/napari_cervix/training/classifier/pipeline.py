"""Training one patch classifier: from labeled images to a model directory."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_cervix.datasets.image_cache import cache_sample_images
from napari_cervix.datasets.samples import hash_content
from napari_cervix.datasets.splits.stratified import assign_stratified_splits
from napari_cervix.datasets.taxonomy import get_bethesda_label, is_abnormal
from napari_cervix.evaluation.classifier import build_classifier_evaluation, run_centered_test
from napari_cervix.evaluation.leakage import assess_test_split, describe_dataset_splits
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.evaluation.report import EvaluationReport
from napari_cervix.evaluation.results import ClassifierEvaluation
from napari_cervix.io.atomic import write_atomically
from napari_cervix.jobs.job import Cancelled, Job, Progress, prefix_progress, run_uninterrupted
from napari_cervix.models.card import ModelCard, TrainingData
from napari_cervix.models.directory import CARD_FILENAME, load_model, write_card
from napari_cervix.models.kinds import PATCH_CLASSIFIER
from napari_cervix.models.networks.patch_classifier import NORMALIZATION
from napari_cervix.models.serialization import save_network
from napari_cervix.training.checkpoints import CheckpointStore
from napari_cervix.training.classifier.data import LabeledData, load_labeled_data
from napari_cervix.training.classifier.fold import FoldResult, train_fold
from napari_cervix.training.distributed import is_main_process
from napari_cervix.training.initial_weights import report_weights_download
from napari_cervix.training.provenance import build_options_record, get_training_versions, merge_training_data
from napari_cervix.training.request import TrainingRequest

LIMITATIONS = "The model knows only the kinds of cell that were in its training images, and may miss any other."
CARD_METRIC_FIELDS = {
    "accuracy",
    "auc",
    "precision",
    "recall",
    "specificity",
    "f1",
    "mcc",
    "classes",
    "split",
    "warnings",
    "model_warnings",
}


def train_classifier(request: TrainingRequest, model_directory: Path) -> Job[LossHistory]:
    """Train a classifier on each fold, and save the first fold's network to ``model_directory``.

    ``model_directory`` is the output directory of ``request``, or in a comparison one of its subdirectories.
    """
    base_card = request.base_model.card if request.base_model else None
    data = load_labeled_data(request.data_paths, request.options, request.mpp, base_card)
    options = replace(request.options, taxonomy=data.taxonomy)
    request = replace(request, options=options)
    images = yield from cache_sample_images(data.samples, data.preprocessing, data.size_px, data.mpp)
    splits = assign_stratified_splits(
        data.datasets,
        data.classes,
        data.targets,
        images.digests,
        fold_count=options.fold_count,
        is_leaky=options.is_leaky,
        train_fraction=options.get_recipe().get_sample_fraction(options),
        seed=options.seed,
    )
    data_digest = hash_content(images.digests.tobytes() + data.targets.tobytes() + np.array(splits).tobytes())
    run_identity = [options.to_record(), request.base_model_id, data_digest, data.mpp]
    checkpoints = CheckpointStore(request.output_directory, model_directory, run_identity)
    yield from report_weights_download(options)

    folds: list[FoldResult] = []
    try:
        for fold_index, split in enumerate(splits):
            job = train_fold(request, data, images, split, checkpoints, fold_index)
            if len(splits) > 1:
                job = prefix_progress(f"Fold {fold_index + 1} of {len(splits)}", job)
            folds.append((yield from job))
            if folds[-1].history.is_cancelled:
                break
    except Cancelled:
        if not folds:
            raise
    is_complete = len(folds) == len(splits) and not folds[-1].history.is_cancelled
    if not is_complete:
        folds = folds[:1]
    history = replace(folds[0].history, is_cancelled=not is_complete)
    if is_main_process():
        yield from run_uninterrupted(_save_model(request, model_directory, data, images.digests, folds, history))
        if is_complete:
            checkpoints.clear()
    return history


def _save_model(
    request: TrainingRequest,
    model_directory: Path,
    data: LabeledData,
    digests: np.ndarray,
    folds: list[FoldResult],
    history: LossHistory,
) -> Job[None]:
    """Write the first fold's network, with the evaluation of all ``folds``."""
    yield Progress("Saving the model")
    saved_fold = folds[0]
    fold_predictions = [fold.predictions for fold in folds]
    predictions = Predictions.concatenate(fold_predictions)
    split_by, warnings = describe_dataset_splits(data.datasets, request.options.is_leaky)
    test_ids = _collect_test_ids(data, predictions, np.delete(digests, saved_fold.training_sample_indices))
    assessment = assess_test_split(split_by, warnings, test_ids, request.base_model, history)
    evaluation = build_classifier_evaluation(fold_predictions, data.datasets, saved_fold.threshold, assessment)
    card = _build_card(request, data, digests, saved_fold, evaluation)
    with write_atomically(model_directory, marker_filename=CARD_FILENAME) as temporary_directory:
        temporary_directory.mkdir()
        save_network(temporary_directory, saved_fold.network, data.size_px)
        write_card(temporary_directory, card)
        if request.options.centered_directory:
            centered_directory = Path(request.options.centered_directory)
            centered_test = yield from run_centered_test(load_model(temporary_directory), centered_directory)
            evaluation = evaluation.model_copy(update={"centered_test": centered_test})
        report = EvaluationReport(evaluation, predictions, data.datasets)
        report.write_files(temporary_directory, card, history)
    report.write_id_index(request.output_directory)


def _collect_test_ids(data: LabeledData, predictions: Predictions, test_digests: np.ndarray) -> set[str]:
    """Return the ids of the test images, of their slides, and of the other scans of those slides."""
    test_ids = {sample.source_id for sample in predictions.samples} | set(test_digests.tolist())
    paired_ids = {
        scan_id
        for dataset in data.datasets
        for slide_id, scan_ids in dataset.paired_scan_ids.items()
        if slide_id in test_ids
        for scan_id in scan_ids
    }
    return (test_ids | paired_ids) - {""}


def _build_card(
    request: TrainingRequest, data: LabeledData, digests: np.ndarray, fold: FoldResult, evaluation: ClassifierEvaluation
) -> ModelCard:
    training_samples = [data.samples[index] for index in fold.training_sample_indices]
    has_held_out_test_split = evaluation.split == "grouped" and evaluation.fold_accuracies is None
    training_data = TrainingData(
        slide_ids=sorted({sample.source_id for sample in training_samples} - {""}),
        class_counts=fold.class_counts,
        is_synthetic=any(dataset.is_synthetic for dataset in data.datasets),
        credits=[dataset.credit for dataset in data.datasets if dataset.credit],
        image_digests=sorted(set(digests[fold.training_sample_indices].tolist()) - {""}),
        dataset_ids=[dataset.id for dataset in data.datasets if dataset.id and has_held_out_test_split],
        normal_labels=sorted({sample.label for sample in training_samples if is_abnormal(sample.label) is False}),
    )
    return ModelCard(
        kind=PATCH_CLASSIFIER.name,
        network=request.options.network,
        mpp=data.mpp,
        input_size_px=data.size_px,
        preprocessing=data.preprocessing,
        test_time_augmentation=fold.network.test_time_augmentation,
        classes=data.classes,
        labels=tuple(map(get_bethesda_label, data.classes)),
        normalization=NORMALIZATION,
        threshold=fold.threshold,
        limitations=LIMITATIONS,
        training_data=merge_training_data(training_data, request.base_model),
        metrics=evaluation.model_dump(mode="json", include=CARD_METRIC_FIELDS),
        options=build_options_record(request),
        versions=get_training_versions(),
    )
