"""A dense screener: one convolutional pass over an image of any size gives maps of its nuclei."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from napari_cervix.models.networks.pretrained import create_timm_network

NETWORK_NAME = "lean-resnet18"
BACKBONE_NAME = "resnet18.tv_in1k"
CLASSES = ("normal", "low grade", "high grade")
NORMALIZATION = {"mean": [1.0] * 3, "std": [64 / 255] * 3}
"""White is zero, so that the zero padding at an image's edge is background."""
PYRAMID_CHANNELS = 32
BLOCKS_PER_STAGE = (1, 1, 2)
STAGE_CHANNELS = (64, 128, 256)
INITIAL_LOGITS = (-6.0, -5.0, 0.0)
"""The initial bias of each output map. Nuclei are rare among map elements, and abnormal ones rarer."""
UPSCALE_FACTOR = 2
"""Predicting 2 x 2 outputs per feature doubles the maps' resolution at no cost, which separates crowded nuclei."""


class Screener(nn.Module):
    """Half of the blocks of ResNet-18, followed by a feature pyramid.

    Plain convolutions, unlike depthwise ones, lose no accuracy in 8 bits and run near the processor's peak rate.
    """

    def __init__(self, pretrained_weights: bool | Path = False) -> None:
        """``pretrained_weights`` is whether to download ImageNet weights for the backbone, or a file of them."""
        super().__init__()
        backbone = dict(create_timm_network(BACKBONE_NAME, pretrained_weights).named_children())
        # ResNet's first layer, rewritten for 2 x 2 pixels folded into 12 channels: on 3 it runs at half the speed.
        first_convolution = nn.Conv2d(12, 64, 4, bias=False)
        kernels = functional.pad(backbone["conv1"].get_parameter("weight").data, (1, 0, 1, 0))
        first_convolution.weight.data = _fold_pixels(kernels.permute(0, 2, 3, 1)).contiguous()
        self.stem = nn.Sequential(
            nn.ZeroPad2d((2, 1, 2, 1)), first_convolution, backbone["bn1"], nn.ReLU(), backbone["maxpool"]
        )
        self.stages = nn.ModuleList(
            backbone[f"layer{number}"][:block_count]  # type: ignore[index]
            for number, block_count in enumerate(BLOCKS_PER_STAGE, 1)
        )
        self.laterals = nn.ModuleList(_build_pyramid_layer(channels, 1) for channels in STAGE_CHANNELS)
        self.blend = _build_pyramid_layer(PYRAMID_CHANNELS, 3)
        self.head = nn.Conv2d(PYRAMID_CHANNELS, len(INITIAL_LOGITS) * UPSCALE_FACTOR**2, 1)
        assert self.head.bias is not None
        self.head.bias.data[:] = torch.tensor(INITIAL_LOGITS).repeat_interleave(UPSCALE_FACTOR**2)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Return the (n, 3, h / 2, w / 2) maps of `screener_spec` for (n, h, w, 3) uint8 ``images``."""
        return functional.pixel_shuffle(self.head(self.extract_features(images)), UPSCALE_FACTOR).float()

    def extract_features(self, images: torch.Tensor) -> torch.Tensor:
        """Return the (n, PYRAMID_CHANNELS, h / 4, w / 4) features of (n, h, w, 3) uint8 ``images``."""
        features = self.stem((_fold_pixels(images).float() - 255) / 64)
        stage_outputs = []
        for stage in self.stages:
            features = stage(features)
            stage_outputs.append(features)
        merged = self.laterals[-1](stage_outputs[-1])
        for lateral, stage_output in zip(self.laterals[-2::-1], stage_outputs[-2::-1], strict=True):
            merged = lateral(stage_output) + functional.interpolate(merged, scale_factor=2)
        return self.blend(merged)


def _fold_pixels(images: torch.Tensor) -> torch.Tensor:
    """Space to depth: (n, h, w, 3) becomes (n, 12, h / 2, w / 2)."""
    count, height, width, _ = images.shape
    pairs = images.reshape(count, height // 2, 2, width // 2, 6).transpose(2, 3)
    return pairs.reshape(count, height // 2, width // 2, 12).permute(0, 3, 1, 2)


def _build_pyramid_layer(input_channels: int, kernel_size: int) -> nn.Module:
    convolution = nn.Conv2d(input_channels, PYRAMID_CHANNELS, kernel_size, padding=kernel_size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(PYRAMID_CHANNELS), nn.ReLU())
