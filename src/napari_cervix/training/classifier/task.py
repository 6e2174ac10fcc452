"""The training batches and the validation loss of a patch classifier."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_cervix.datasets.splits.assignment import TRAIN, VAL
from napari_cervix.evaluation.calibration import fit_classifier_calibration
from napari_cervix.evaluation.classification_metrics import compute_balanced_cross_entropy
from napari_cervix.inference.backends.torch import use_mixed_precision
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.networks.patch_classifier import PatchClassifier
from napari_cervix.training.distributed import copy_to_device, select_local_shard
from napari_cervix.training.options import TrainOptions


class Examples(NamedTuple):
    """Arrays with an entry for each image."""

    images: np.ndarray
    targets: np.ndarray
    shapes: np.ndarray
    """The `SampleShape` of the image."""
    split: np.ndarray


class ClassifierTask:
    """The `TrainingTask` of ``network`` on ``examples``."""

    validates_initial_weights = False

    def __init__(
        self, network: PatchClassifier, examples: Examples, options: TrainOptions, device: torch.device
    ) -> None:
        self.network = network
        self._examples = examples
        self._batch_size = options.batch_size
        self._device = device
        self._recipe = options.get_recipe()
        self._training_indices = np.flatnonzero(examples.split == TRAIN)
        batch_count = math.ceil(len(self._training_indices) / options.batch_size)
        self.steps_per_epoch = max(self._recipe.min_steps_per_epoch, batch_count)
        self.rng = np.random.default_rng(options.seed)
        self.early_stopping_epochs = self._recipe.get_early_stopping_epochs(options.epochs)
        # Half precision is slower for grouped convolutions on a CPU.
        self._uses_cpu_autocast = all(layer.groups == 1 for layer in network.modules() if isinstance(layer, nn.Conv2d))

    def iter_losses(self, network: nn.Module) -> Iterator[torch.Tensor]:
        """Yield the cross-entropy of ``network`` for each batch of an epoch."""
        batch_indices = self._sample_epoch_indices().reshape(self.steps_per_epoch, -1)
        for batch in map_in_threads(self._read_batch, map(select_local_shard, batch_indices), thread_count=1):
            images, targets, is_patch, is_crop = (copy_to_device(array, self._device) for array in batch)
            images = self._recipe.augment_batch(images, is_patch, is_crop)
            with use_mixed_precision(self._device, also_on_cpu=self._uses_cpu_autocast):
                logits = network(images)
            if self.network.has_sigmoid_output:
                one_hot_targets = functional.one_hot(targets, logits.shape[1]).float()
                yield functional.binary_cross_entropy_with_logits(logits, one_hot_targets)
            else:
                yield functional.cross_entropy(logits, targets)

    def compute_validation_loss(self, network: PatchClassifier, progress: Progress) -> Job[float]:
        """Return the balanced cross-entropy of ``network``.

        If the recipe calibrates, so does this, because overconfidence that calibration removes is no defect.
        """
        targets = self._examples.targets[self._examples.split == VAL]
        logits = yield from self.compute_logits(network, VAL, progress, is_approximate=True)
        if self._recipe.calibrates_probabilities:
            slope, _ = fit_classifier_calibration(logits.numpy(), targets)
        else:
            slope = 1
        probabilities = network.compute_probabilities(logits.to(self._device) * slope)
        return compute_balanced_cross_entropy(targets, probabilities.cpu().numpy())

    def compute_logits(
        self, network: PatchClassifier, split_index: int, progress: Progress, is_approximate: bool = False
    ) -> Job[torch.Tensor]:
        """Return the uncalibrated (n, class_count) logits of ``network`` on the split ``split_index``, on the CPU.

        ``is_approximate`` skips test-time augmentation and allows half precision on the CPU.
        """
        indices = np.flatnonzero(self._examples.split == split_index)
        test_time_augmentation = network.test_time_augmentation
        network.test_time_augmentation = test_time_augmentation and not is_approximate
        uses_cpu_autocast = self._uses_cpu_autocast and is_approximate
        batch_logits = []
        try:
            for start in range(0, len(indices), self._batch_size):
                images = copy_to_device(self._examples.images[indices[start : start + self._batch_size]], self._device)
                with torch.no_grad(), use_mixed_precision(self._device, also_on_cpu=uses_cpu_autocast):
                    batch_logits.append(network.compute_logits(images))
                yield progress
        finally:
            network.test_time_augmentation = test_time_augmentation
        return torch.cat(batch_logits).cpu()

    def _read_batch(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        shapes = self._examples.shapes[indices]
        return self._examples.images[indices], self._examples.targets[indices], shapes == "patch", shapes == "crop"

    def _sample_epoch_indices(self) -> np.ndarray:
        """Return the shuffled image indices of an epoch. Balancing interleaves the classes and repeats small ones."""
        image_count = self.steps_per_epoch * self._batch_size
        if self._recipe.balances_classes:
            targets = self._examples.targets[self._training_indices]
            strata = [self._training_indices[targets == class_index] for class_index in np.unique(targets)]
        else:
            strata = [self._training_indices]
        shuffled_strata = [np.resize(self.rng.permutation(indices), image_count) for indices in strata]
        return np.column_stack(shuffled_strata).ravel()[:image_count]
