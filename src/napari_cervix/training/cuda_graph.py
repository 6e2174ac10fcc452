"""Training steps as CUDA graphs, because a GPU runs a small network's kernels faster than Python launches them."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn


class CudaGraphModule(nn.Module):
    """Captures the forward and backward pass of ``network``. Every batch must have the shape of the first."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._network = network
        self._replay_graph: Callable[[torch.Tensor], torch.Tensor] | None = None

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        if self._replay_graph is None:
            self._replay_graph = self._capture_graph(batch)
        return self._replay_graph(batch)

    def _capture_graph(self, batch: torch.Tensor) -> Callable[[torch.Tensor], torch.Tensor]:
        # Capturing runs the network. That must leave no trace, because a resumed run captures at another step.
        initial_state = copy.deepcopy(self._network.state_dict())
        with torch.random.fork_rng([batch.device]), warnings.catch_warnings(action="ignore"):
            wrapper = nn.Sequential(self._network)
            graphed_module: Any = torch.cuda.make_graphed_callables(wrapper, (batch.clone(),), allow_unused_input=True)
        self._network.load_state_dict(initial_state)
        return graphed_module.forward
