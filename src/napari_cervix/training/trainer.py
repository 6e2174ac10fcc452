"""The training loop, for any kind of model."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from napari_cervix.errors import CervixError
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.jobs.job import Cancelled, Job, Progress
from napari_cervix.training.checkpoints import CheckpointStore
from napari_cervix.training.distributed import broadcast_value, wrap_for_training
from napari_cervix.training.options import TrainOptions

LOSS_POINTS_PER_EPOCH = 4
EPOCH_SEED_STRIDE = 10_007
"""Exceeds the maximum number of epochs, so that no two pairs of seed and epoch share a torch seed."""


class TrainingTask(Protocol):
    """A network, with its training batches and its validation loss."""

    network: Any
    steps_per_epoch: int
    rng: np.random.Generator
    early_stopping_epochs: float
    """Training stops after this many epochs without a lower validation loss."""
    validates_initial_weights: bool
    """Whether the initial weights are a candidate too, as epoch 0."""

    def iter_losses(self, network: nn.Module) -> Iterator[torch.Tensor]:
        """Yield the loss of ``network`` for each step of an epoch."""

    def compute_validation_loss(self, network: Any, progress: Progress) -> Job[float]:
        """Return the loss of ``network`` on the validation split, and yield ``progress`` meanwhile."""


class Trainer:
    """Trains the network of ``task`` on ``device``, with a checkpoint of fold ``fold_index`` after each epoch."""

    def __init__(
        self,
        task: TrainingTask,
        options: TrainOptions,
        device: torch.device,
        checkpoints: CheckpointStore,
        fold_index: int = 0,
    ) -> None:
        self._task = task
        self._options = options
        self._device = device
        self._checkpoints = checkpoints
        self._fold_index = fold_index
        self._network = task.network.to(device, memory_format=torch.channels_last)
        self._step_count = task.steps_per_epoch * options.epochs
        self._updater = options.get_recipe().create_weight_updater(
            self._network, options.learning_rate, self._step_count, device
        )
        self._history = LossHistory(options.epochs)
        self._best_weights: dict[str, Any] = {}

    def fit_network(self) -> Job[LossHistory]:
        """Train, from a checkpoint if there is one, and leave the network with the weights of lowest validation loss.

        Partial results are the `LossHistory` so far. Cancelling after the first epoch returns early.
        """
        first_epoch = 0 if self._task.validates_initial_weights else 1
        if state := self._checkpoints.load_state(self._fold_index):
            self._restore_state(state)
            first_epoch = self._history.finished_epoch_count + 1
            yield Progress(f"Resuming after epoch {self._history.finished_epoch_count}", partial=self._history)
        training_network = wrap_for_training(self._network, self._device)
        try:
            for epoch in range(first_epoch, self._options.epochs + 1):
                if self._should_stop_early():
                    break
                yield from self._run_epoch(training_network, epoch)
        except Cancelled:
            if not self._history.finished_epoch_count:
                raise
            self._history = replace(self._history, is_cancelled=True)
        self._network.load_state_dict(self._best_weights)
        self._network.eval()
        return self._history

    def _should_stop_early(self) -> bool:
        if not self._history.validation:
            return False
        return self._history.finished_epoch_count - self._history.best_epoch >= self._task.early_stopping_epochs

    def _run_epoch(self, training_network: nn.Module, epoch: int) -> Job[None]:
        """Train and validate. Epoch 0 only validates the initial weights."""
        progress = Progress(f"Epoch {max(epoch, 1)} of {self._options.epochs}", 0, self._step_count)
        torch.manual_seed(self._options.seed * EPOCH_SEED_STRIDE + epoch)
        self._network.train()
        if epoch > 0:
            progress = yield from self._train_epoch(training_network, epoch, progress)
        evaluated_network = self._updater.evaluated_network.eval()
        loss = yield from self._task.compute_validation_loss(evaluated_network, progress)
        loss = _require_finite_loss(broadcast_value(loss, self._device))
        self._history = replace(self._history, validation=(*self._history.validation, (epoch, loss)))
        if self._history.best_epoch == epoch:
            self._best_weights = copy.deepcopy(evaluated_network.state_dict())
        self._checkpoints.save_state(self._fold_index, self._get_state())
        yield replace(progress, partial=self._history)

    def _train_epoch(self, training_network: nn.Module, epoch: int, progress: Progress) -> Job[Progress]:
        """Take the steps of ``epoch``, and return the progress after the last."""
        steps_per_epoch = self._task.steps_per_epoch
        logging_interval = max(1, steps_per_epoch // LOSS_POINTS_PER_EPOCH)
        recent_losses = []
        for step, loss in enumerate(self._task.iter_losses(training_network), 1):
            self._updater.update_weights(loss)
            recent_losses.append(loss.detach())
            if step % logging_interval == 0:
                mean_loss = _require_finite_loss(torch.stack(recent_losses).mean().item())
                recent_losses.clear()
                point = (epoch - 1 + step / steps_per_epoch, mean_loss)
                self._history = replace(self._history, training=(*self._history.training, point))
            progress = replace(progress, done=(epoch - 1) * steps_per_epoch + step, partial=self._history)
            yield progress
        return progress

    def _get_state(self) -> dict[str, Any]:
        return {
            "history": self._history.to_record(),
            "best": self._best_weights,
            "rng": self._task.rng.bit_generator.state,
            **self._updater.get_state(),
        }

    def _restore_state(self, state: dict[str, Any]) -> None:
        self._history = LossHistory.from_record(state["history"])
        self._best_weights = state["best"]
        self._task.rng.bit_generator.state = state["rng"]
        self._updater.load_state(state)


def _require_finite_loss(loss: float) -> float:
    if not math.isfinite(loss):
        raise CervixError(f"Training diverged (the loss is {loss}): lower the learning rate.")
    return loss
