"""What the training pipeline of each model kind receives and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from napari_cervix.models.directory import Model
from napari_cervix.training.options import TrainOptions

SINGLE_MODEL_NAME = ""
"""A run of one model writes it to the output directory itself."""


@dataclass(frozen=True)
class TrainingRequest:
    """The arguments of `run_training`, with the defaults of ``options`` resolved and the device open."""

    data_paths: Sequence[Path]
    output_directory: Path
    options: TrainOptions
    base_model: Model | None
    mpp: float | None
    device: torch.device

    @property
    def base_model_id(self) -> str | None:
        return self.base_model.id if self.base_model else None


class TrainingOutcome(NamedTuple):
    """The subdirectory name of each model that was saved, and whether the rest of the run was cancelled."""

    model_names: list[str]
    is_cancelled: bool
