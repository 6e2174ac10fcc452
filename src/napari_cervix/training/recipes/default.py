"""The default recipe: balanced classes, online augmentation, one-cycle AdamW, weight averaging and calibration."""

from typing import TYPE_CHECKING

from napari_cervix.training.recipes.base import Recipe

if TYPE_CHECKING:
    import numpy as np
    import torch

    from napari_cervix.training.weight_updates import WeightUpdater

WEIGHT_DECAY = 0.05
MIN_EARLY_STOPPING_EPOCHS = 4


class DefaultRecipe(Recipe):
    name = "default"
    network = "mobilenetv3_large_100"
    epochs = 8
    batch_size = 32
    learning_rate = 0.001

    # With fewer steps, a small dataset would be underfitted.
    min_steps_per_epoch = 32
    balances_classes = True
    calibrates_probabilities = True
    uses_test_time_augmentation = True
    stretches_crops = False

    def create_weight_updater(
        self, network: torch.nn.Module, learning_rate: float, step_count: int, device: torch.device
    ) -> WeightUpdater:
        from torch.optim import AdamW

        from napari_cervix.training.weight_updates import AveragingWeightUpdater

        optimizer = AdamW(network.parameters(), learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
        return AveragingWeightUpdater(network, optimizer, device, learning_rate, step_count)

    def augment_batch(self, images: torch.Tensor, is_patch: torch.Tensor, is_crop: torch.Tensor) -> torch.Tensor:
        from napari_cervix.training.classifier.augmentation import augment_images

        return augment_images(images, is_patch, is_crop)

    def get_early_stopping_epochs(self, epoch_count: int) -> float:
        return max(MIN_EARLY_STOPPING_EPOCHS, epoch_count / 3)

    def select_threshold(self, is_abnormal: np.ndarray, scores: np.ndarray) -> float:
        from napari_cervix.evaluation.calibration import find_classifier_threshold

        return find_classifier_threshold(is_abnormal, scores)
