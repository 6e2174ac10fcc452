"""The loss curves of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

type LossCurve = tuple[tuple[float, float], ...]
"""Points of (epochs completed, loss)."""


@dataclass(frozen=True)
class LossHistory:
    """The losses so far of a run that is planned for ``epoch_count`` epochs."""

    epoch_count: int
    training: LossCurve = ()
    validation: LossCurve = ()
    is_cancelled: bool = False

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> LossHistory:
        """Return the history that `to_record` stored as ``record``."""
        return cls(record["epochs"], record["training"], record["validation"], record["cancelled"])

    def to_record(self) -> dict[str, Any]:
        """Return the history with the keys that checkpoints store."""
        return {
            "epochs": self.epoch_count,
            "training": self.training,
            "validation": self.validation,
            "cancelled": self.is_cancelled,
        }

    @property
    def finished_epoch_count(self) -> int:
        if not self.validation:
            return 0
        last_epoch, _ = self.validation[-1]
        return round(last_epoch)

    @property
    def best_epoch(self) -> float:
        """The first epoch with the lowest validation loss. Epoch 0 stands for the initial weights."""
        losses_by_epoch = dict(self.validation)
        return min(losses_by_epoch, key=losses_by_epoch.__getitem__)

    @property
    def max_loss(self) -> float:
        """The upper limit of a plot's loss axis, which is never 0."""
        return max((loss for _, loss in self.training + self.validation), default=0) or 1
