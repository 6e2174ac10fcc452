"""Applying a loss to a network's weights, with loss scaling on CUDA."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn, optim
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

MAX_GRADIENT_NORM = 5.0
WARMUP_FRACTION = 0.1
AVERAGING_WINDOW_FRACTION = 0.06
"""The time constant of the moving average of the weights, as a fraction of all steps."""


class WeightUpdater:
    """Updates ``network`` with ``optimizer`` at a constant learning rate, as both papers do."""

    def __init__(self, network: nn.Module, optimizer: optim.Optimizer, device: torch.device) -> None:
        self.evaluated_network = network
        """The network that is validated and saved."""
        self._optimizer = optimizer
        self._scaler = torch.amp.GradScaler(enabled=device.type == "cuda")
        # The keys are stored in checkpoints.
        self._components: dict[str, Any] = {"network": network, "optimiser": optimizer, "scaler": self._scaler}

    def update_weights(self, loss: torch.Tensor) -> None:
        """Take one optimization step that lowers the scalar ``loss``."""
        self._compute_gradients(loss)
        self._scaler.step(self._optimizer)
        self._scaler.update()

    def get_state(self) -> dict[str, Any]:
        """Return the state of the network, the optimizer and the other components, for a checkpoint."""
        return {name: component.state_dict() for name, component in self._components.items()}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Restore the ``state`` that `get_state` returned."""
        for name, component in self._components.items():
            component.load_state_dict(state[name])

    def _compute_gradients(self, loss: torch.Tensor) -> None:
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()


class AveragingWeightUpdater(WeightUpdater):
    """Adds a one-cycle schedule, gradient clipping and an exponential moving average of the weights.

    Small batches make the weights and the batch normalization statistics noisy, so the average is what is evaluated.
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: optim.Optimizer,
        device: torch.device,
        max_learning_rate: float,
        step_count: int,
    ) -> None:
        super().__init__(network, optimizer, device)
        self._parameters = list(network.parameters())
        self._scheduler = optim.lr_scheduler.OneCycleLR(
            optimizer, max_learning_rate, step_count, pct_start=WARMUP_FRACTION
        )
        averaged_model = AveragedModel(network)
        self.evaluated_network = averaged_model.module
        self._components |= {"schedule": self._scheduler, "average": averaged_model}
        # AveragedModel.update_parameters lists the tensors on every call, which takes as long as a step on a GPU.
        self._averaged_tensors = _list_float_tensors(self.evaluated_network)
        self._current_tensors = _list_float_tensors(network)
        self._update_average = get_ema_multi_avg_fn(1 - 1 / max(1, AVERAGING_WINDOW_FRACTION * step_count))

    def update_weights(self, loss: torch.Tensor) -> None:
        super().update_weights(loss)
        self._scheduler.step()
        self._update_average(self._averaged_tensors, self._current_tensors, 0)

    def _compute_gradients(self, loss: torch.Tensor) -> None:
        super()._compute_gradients(loss)
        self._scaler.unscale_(self._optimizer)
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)


def _list_float_tensors(network: nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
