"""Stage 2 of the two-stage screener: a classifier of crops that are centered on candidates."""

from pathlib import Path

import torch
from torch import nn

from napari_cervix.models.networks.candidate_detector import normalize_rgb
from napari_cervix.models.networks.pretrained import create_timm_network
from napari_cervix.models.screener_spec import EMBEDDING_SIZE

TRUNK_NAME = "resnet18.tv_in1k"
TRUNK_CHANNELS = 256


def pool_features(feature_map: torch.Tensor) -> torch.Tensor:
    """Concatenate the mean of the central 2 x 2 cells and the global mean: (n, c, side, side) gives (n, 2 * c)."""
    start = feature_map.shape[-1] // 2 - 1
    center = feature_map[:, :, start : start + 2, start : start + 2]
    return torch.cat([center.mean((2, 3)), feature_map.mean((2, 3))], dim=1)


class CandidateClassifier(nn.Module):
    """ResNet-18 without `layer4`, a linear projection to an embedding, and a linear head on that embedding."""

    def __init__(self, pretrained_weights: bool | Path = False) -> None:
        """``pretrained_weights`` is whether to download ImageNet weights for the trunk, or a file of them."""
        super().__init__()
        layers = dict(create_timm_network(TRUNK_NAME, pretrained_weights).named_children())
        self.trunk = nn.Sequential()
        for name in ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3"):
            self.trunk.add_module(name, layers[name])
        self.projection = nn.Sequential(
            nn.Linear(2 * TRUNK_CHANNELS, EMBEDDING_SIZE, bias=False), nn.BatchNorm1d(EMBEDDING_SIZE, affine=False)
        )
        self.head = nn.Linear(EMBEDDING_SIZE, 2)

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Embed and classify crops.

        Args:
            rgb: (n, 96, 96, 3) white-balanced values in 0..255, at `CLASSIFIER_MPP`.

        Returns:
            (n, 256) embeddings, and (n, 2) logits: abnormal, and high grade given abnormal.
        """
        embeddings = self.projection(pool_features(self.trunk(normalize_rgb(rgb))))
        return embeddings, self.head(embeddings)


class EmbeddingNetwork(nn.Module):
    """Returns only the embeddings of ``classifier``, so that a refitted head needs no new ONNX file."""

    def __init__(self, classifier: CandidateClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        """Return the (n, 256) embeddings of the (n, 96, 96, 3) uint8 crops ``rgb``."""
        embeddings, _ = self.classifier(rgb)
        return embeddings
