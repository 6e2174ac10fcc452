"""Batched augmentation of the scanner: glare, focus, sharpening, sensor noise and JPEG compression."""

import functools

import numpy as np
import scipy.fft
import torch
from torch.nn import functional

from napari_cervix.training.bundled.stain_augmentation import sample_per_image, select_images

JPEG_BLOCK_PX = 8
JPEG_PROBABILITY = 0.4


@functools.cache
def get_dct_matrix(side: int, device: torch.device) -> torch.Tensor:
    """Return the (side, side) block-diagonal matrix of the orthonormal 8-point discrete cosine transform."""
    block = scipy.fft.dct(np.eye(JPEG_BLOCK_PX), axis=0, norm="ortho")
    return torch.tensor(np.kron(np.eye(side // JPEG_BLOCK_PX), block), dtype=torch.float32, device=device)


def blur_images(images: torch.Tensor, sigma_px: torch.Tensor) -> torch.Tensor:
    """Blur (n, 3, side, side) `images`, each by its own Gaussian of (n, 1, 1, 1) `sigma_px`."""
    steps = torch.arange(images.shape[-1], device=images.device)
    # The clamp avoids subnormal weights, which are very slow on a CPU.
    weights = torch.softmax((-0.5 * ((steps - steps[:, None]) / sigma_px) ** 2).clamp_min(-30), dim=-1)
    return weights @ images @ weights.mT


def compress_images(images: torch.Tensor) -> torch.Tensor:
    """Quantize the block DCT of (n, 3, side, side) `images` in 0..255. `side` must be a multiple of 8."""
    side = images.shape[-1]
    transform = get_dct_matrix(side, images.device)
    frequency = torch.arange(side, device=images.device) % JPEG_BLOCK_PX
    step = (1 + 0.6 * (frequency + frequency[:, None])) * sample_per_image(1, 6, images)
    luma = images.mean(1, keepdim=True)
    coefficients = transform @ luma @ transform.T
    quantized_luma = transform.T @ ((coefficients / step).round() * step) @ transform
    chroma = functional.interpolate(functional.avg_pool2d(images - luma, 2), scale_factor=2)
    return quantized_luma + chroma


def simulate_scanner(density: torch.Tensor, max_blur_px: float) -> torch.Tensor:
    """Render (n, 3, side, side) optical `density` as (n, side, side, 3) float32 RGB in 0..255.

    Args:
        density: Natural-log optical density.
        max_blur_px: The largest standard deviation of the defocus blur.
    """
    glare = sample_per_image(-0.08, 0.12, density)
    images = torch.exp(-density) * (255 * (1 - glare)) + 255 * glare
    blurred = blur_images(images, sample_per_image(0.3, max_blur_px, images))
    # A negative weight is an unsharp mask.
    images = torch.lerp(images, blurred, sample_per_image(-1, 1.5, images).clamp_max(1))
    images = images + torch.randn_like(images[:, :1]) * sample_per_image(-2, 4, images).relu()
    selected = select_images(JPEG_PROBABILITY, images)
    images[selected] = compress_images(images[selected])
    return images.clamp(0, 255).permute(0, 2, 3, 1).contiguous()
