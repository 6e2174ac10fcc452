"""Training, calibrating and testing a classifier on one split of its data."""

from dataclasses import dataclass

import numpy as np
import torch

from napari_cervix.datasets.image_cache import CachedImages
from napari_cervix.datasets.splits.assignment import TEST, TRAIN, VAL
from napari_cervix.datasets.splits.stratified import compute_group_indices
from napari_cervix.evaluation.calibration import fit_classifier_calibration
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.predictions import Predictions
from napari_cervix.jobs.job import Job, Progress, run_uninterrupted
from napari_cervix.models.networks.patch_classifier import PatchClassifier
from napari_cervix.models.serialization import load_network
from napari_cervix.training.checkpoints import CheckpointStore
from napari_cervix.training.classifier.data import LabeledData
from napari_cervix.training.classifier.task import ClassifierTask, Examples
from napari_cervix.training.initial_weights import resolve_pretrained_weights
from napari_cervix.training.recipes.base import DEFAULT_THRESHOLD
from napari_cervix.training.request import TrainingRequest
from napari_cervix.training.trainer import Trainer


@dataclass(frozen=True)
class FoldResult:
    """A trained and calibrated network on the CPU, with its predictions on the fold's test split."""

    network: PatchClassifier
    history: LossHistory
    threshold: float
    predictions: Predictions
    training_sample_indices: np.ndarray
    """The samples on which the network was trained or validated."""
    class_counts: dict[str, int]
    """The number of training images in each class."""


def train_fold(
    request: TrainingRequest,
    data: LabeledData,
    images: CachedImages,
    sample_split: np.ndarray,
    checkpoints: CheckpointStore,
    fold_index: int,
) -> Job[FoldResult]:
    """Train on the ``images`` of ``data``, where ``sample_split`` assigns each sample to `TRAIN`, `VAL` or `TEST`."""
    options = request.options
    recipe = options.get_recipe()
    fold_images, sample_indices, split = yield from recipe.augment_dataset(
        images.rgb, data.targets, sample_split, options
    )
    targets = data.targets[sample_indices]
    shapes = np.array([sample.shape for sample in data.samples])[sample_indices]
    group_indices = compute_group_indices([sample.group for sample in data.samples], images.digests)[sample_indices]
    network = _create_network(request, data)
    task = ClassifierTask(network, Examples(fold_images, targets, shapes, split), options, request.device)
    history = yield from Trainer(task, options, request.device, checkpoints, fold_index).fit_network()

    def build_predictions(split_index: int, logits: torch.Tensor, threshold: float) -> Predictions:
        indices = np.flatnonzero(split == split_index)
        return Predictions(
            classes=data.classes,
            targets=targets[indices],
            probabilities=network.compute_probabilities(logits.to(request.device)).cpu().numpy().astype(float),
            thresholds=np.full(len(indices), threshold),
            group_indices=group_indices[indices],
            samples=[data.samples[index] for index in sample_indices[indices]],
            images=[fold_images[index] for index in indices],
        )

    def calibrate_and_test() -> Job[FoldResult]:
        progress = Progress("Testing the best weights")
        validation_logits = yield from task.compute_logits(network, VAL, progress)
        if recipe.calibrates_probabilities:
            slope, shifts = fit_classifier_calibration(validation_logits.numpy(), targets[split == VAL])
            network.slope.fill_(slope)
            network.shift.copy_(torch.from_numpy(shifts).float())
        threshold = DEFAULT_THRESHOLD
        if binary_predictions := build_predictions(VAL, validation_logits, threshold).to_binary():
            threshold = recipe.select_threshold(binary_predictions.targets == 1, binary_predictions.positive_scores)
        # This is the first use of the test split.
        test_logits = yield from task.compute_logits(network, TEST, progress)
        predictions = build_predictions(TEST, test_logits, threshold)
        return FoldResult(
            network=network.cpu(),
            history=history,
            threshold=threshold,
            predictions=predictions,
            training_sample_indices=np.unique(sample_indices[np.isin(split, (TRAIN, VAL))]),
            class_counts=dict(zip(data.classes, np.bincount(targets[split == TRAIN]).tolist(), strict=True)),
        )

    return (yield from run_uninterrupted(calibrate_and_test()))


def _create_network(request: TrainingRequest, data: LabeledData) -> PatchClassifier:
    """Return the base model's network without its calibration, or a new network."""
    options = request.options
    torch.manual_seed(options.seed)
    if request.base_model:
        network = load_network(request.base_model)
        assert isinstance(network, PatchClassifier)
        network.slope.fill_(1)
        network.shift.zero_()
        return network
    return PatchClassifier(
        options.network,
        len(data.classes),
        data.size_px,
        resolve_pretrained_weights(options, options.network),
        test_time_augmentation=options.get_recipe().uses_test_time_augmentation and data.preprocessing.is_single_cell,
    )
