"""The recipe of "Comparing Deep Learning Models for Multi-cell Classification in Liquid-based Cervical Cytology Image".

It fine-tunes four ImageNet networks with SGD, without augmentation.
"""

from typing import TYPE_CHECKING

from napari_cervix.training.recipes.base import Recipe

if TYPE_CHECKING:
    import numpy as np
    import torch

    from napari_cervix.training.weight_updates import WeightUpdater

MOMENTUM = 0.9


class PaperARecipe(Recipe):
    name = "paper-a"
    network = "resnet50.tv_in1k,vgg19.tv_in1k,densenet121.tv_in1k,inception_v3.tv_in1k"
    epochs = 500
    batch_size = 32
    learning_rate = 0.005

    def create_weight_updater(
        self, network: torch.nn.Module, learning_rate: float, step_count: int, device: torch.device
    ) -> WeightUpdater:
        from torch.optim import SGD

        from napari_cervix.training.weight_updates import WeightUpdater

        return WeightUpdater(network, SGD(network.parameters(), learning_rate, momentum=MOMENTUM), device)

    def select_threshold(self, is_abnormal: np.ndarray, scores: np.ndarray) -> float:
        from napari_cervix.evaluation.classification_metrics import find_youden_threshold

        return find_youden_threshold(is_abnormal, scores)
