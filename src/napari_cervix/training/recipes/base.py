"""The interface of a training recipe.

The training options import the recipes, and ``--help`` must load neither numpy nor torch. Recipe modules therefore
import those inside their methods.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from napari_cervix.jobs.job import Job

if TYPE_CHECKING:
    import numpy as np
    import torch

    from napari_cervix.datasets.samples import Dataset, Sample
    from napari_cervix.training.classifier.input_spec import InputSpec
    from napari_cervix.training.options import TrainOptions
    from napari_cervix.training.weight_updates import WeightUpdater

DEFAULT_THRESHOLD = 0.5


class AugmentedDataset(NamedTuple):
    """The images of one fold. Each array has an entry for each image."""

    images: np.ndarray
    """(n, size, size, 3) uint8."""
    sample_indices: np.ndarray
    """The index of the sample that the image was generated from."""
    split: np.ndarray


class Recipe(ABC):
    """Every choice in training that differs between the default method and the published ones.

    The defaults here describe plain training: a constant learning rate, no augmentation and no calibration.
    """

    name: str
    network: str
    """One network name, or several with commas."""
    epochs: int
    batch_size: int
    learning_rate: float

    min_steps_per_epoch = 1
    excluded_labels: tuple[str, ...] = ()
    balances_classes = False
    calibrates_probabilities = False
    uses_test_time_augmentation = False
    """Applies only to models of single cells."""
    stretches_crops = True
    """Whether a cell's crop is resized to fill the input, which discards its physical size."""
    supports_paper_cnn = False

    @abstractmethod
    def create_weight_updater(
        self, network: torch.nn.Module, learning_rate: float, step_count: int, device: torch.device
    ) -> WeightUpdater:
        """Return the optimizer and the schedule that train ``network`` for ``step_count`` steps."""

    def find_unused_options(self) -> dict[str, str]:
        """Return the reason, by field name, for each training option that this recipe ignores."""
        reason = f"it is for the recipe paper-b, and the recipe is {self.name}"
        return dict.fromkeys(("input_mode", "enhancement", "images_per_class"), reason)

    def list_variants(
        self, options_by_network: dict[str, TrainOptions], options: TrainOptions
    ) -> dict[str, TrainOptions]:
        """Return the options of each model that the run with ``options`` compares, by subdirectory name."""
        return options_by_network

    def select_input_spec(self, datasets: Sequence[Dataset], options: TrainOptions) -> InputSpec:
        """Return the preprocessing, size and scale of a new model for ``datasets``."""
        from napari_cervix.training.classifier.input_spec import infer_input_spec

        return infer_input_spec(datasets, self.stretches_crops, options.model_mpp)

    def get_sample_fraction(self, options: TrainOptions) -> float:
        """Return the fraction of the training samples that the split retains."""
        return options.data_fraction

    def augment_dataset(
        self, images: np.ndarray, targets: np.ndarray, split: np.ndarray, options: TrainOptions
    ) -> Job[AugmentedDataset]:
        """Apply offline augmentation to (n, size, size, 3) ``images`` with the (n,) ``targets`` and ``split``."""
        import numpy as np

        yield from ()
        return AugmentedDataset(images, np.arange(len(split)), split)

    def augment_batch(self, images: torch.Tensor, is_patch: torch.Tensor, is_crop: torch.Tensor) -> torch.Tensor:
        """Apply online augmentation to (n, size, size, 3) ``images``; the two (n,) masks give each one's shape."""
        return images

    def get_early_stopping_epochs(self, epoch_count: int) -> float:
        """Return the number of epochs without a lower validation loss that ends a run of ``epoch_count`` epochs."""
        return math.inf

    def select_threshold(self, is_abnormal: np.ndarray, scores: np.ndarray) -> float:
        """Return the decision threshold, from the (n,) ``scores`` and ``is_abnormal`` of the validation split."""
        return DEFAULT_THRESHOLD

    def rank_enhancements(self, samples: Sequence[Sample]) -> Job[dict[str, float]]:
        """Return a comparison's score for each contrast enhancement on ``samples``, if the recipe ranks them."""
        yield from ()
        return {}
