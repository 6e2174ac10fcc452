"""A small detector of nuclei and abnormal candidates, with which training mines the second stage's hard negatives."""

import torch
from torch import nn
from torch.nn import functional

INITIAL_BIASES = (-6.0, -5.0, 0.0)


def build_convolution(in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a padded convolution with batch normalization and ReLU, which int8 export fuses into one operator."""
    padding = (kernel_size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
    )


def normalize_rgb(rgb: torch.Tensor) -> torch.Tensor:
    """Convert (n, height, width, 3) values in 0..255 to (n, 3, height, width) floats in which white is zero.

    Zero padding is therefore equivalent to bare glass.
    """
    return (rgb.permute(0, 3, 1, 2).float() - 255) / 64


class CandidateDetector(nn.Module):
    """A three-level feature pyramid of dense convolutions, with about 4,200 multiply-adds per pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder_stride4 = nn.Sequential(build_convolution(3, 32, 8, 4), build_convolution(32, 32))
        self.encoder_stride8 = nn.Sequential(
            build_convolution(32, 64, stride=2), build_convolution(64, 64), build_convolution(64, 64)
        )
        self.encoder_stride16 = nn.Sequential(
            build_convolution(64, 96, stride=2),
            build_convolution(96, 96),
            build_convolution(96, 96),
            build_convolution(96, 64, 1),
        )
        self.decoder_stride8 = build_convolution(64, 32)
        self.decoder_stride4 = build_convolution(32, 32)
        self.head = nn.Conv2d(32, 4 * len(INITIAL_BIASES), 1)
        self.head.bias = nn.Parameter(torch.tensor(INITIAL_BIASES).repeat_interleave(4))

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        """Compute the abnormal, nucleus and high-grade logit maps.

        Args:
            rgb: (n, height, width, 3) white-balanced values in 0..255, at `SCREENER_MPP`.

        Returns:
            (n, 3, height / 2, width / 2) float32 logits.
        """
        stride4 = self.encoder_stride4(normalize_rgb(rgb))
        stride8 = self.encoder_stride8(stride4)
        stride16 = self.encoder_stride16(stride8)
        stride8 = self.decoder_stride8(stride8 + functional.interpolate(stride16, scale_factor=2))
        stride4 = self.decoder_stride4(stride4 + functional.interpolate(stride8, scale_factor=2))
        return functional.pixel_shuffle(self.head(stride4), 2).float()
