"""Online augmentation on the training device, without a synchronization. Nothing here changes a cell's size."""

import torch

MAX_STAIN_GAIN = 0.45
MAX_STAIN_CHANNEL_GAIN = 0.18
MAX_STAIN_MIXING = 0.09
MAX_LOG_EXPOSURE = 0.1
MAX_LOG_CHANNEL_EXPOSURE = 0.02
MEAN_BLUR_WEIGHT = 0.2
MAX_BLUR_WEIGHT_DEVIATION = 0.6
"""A negative weight sharpens."""
MAX_PATCH_SHIFT_FRACTION = 0.35
MAX_CELL_SHIFT_FRACTION = 0.06
RECROP_PROBABILITY = 0.5
MIN_RECROP_FRACTION = 0.3


def augment_images(images: torch.Tensor, is_patch: torch.Tensor, is_crop: torch.Tensor) -> torch.Tensor:
    """Shift, flip, transpose, restain and blur (n, size, size, 3) uint8 ``images``; return floats from 0 to 255.

    The (n,) masks ``is_patch`` and ``is_crop`` give each image's shape; an image with neither is centered on a cell.
    """
    pixel_indices = _sample_pixel_indices(images, is_patch.view(-1, 1, 1), is_crop.view(-1, 1, 1))
    pixels = images.view(len(images), -1, 3).gather(1, pixel_indices.expand(-1, -1, 3))
    return _perturb_focus(_perturb_stain(pixels).view(images.shape)).clamp_(0, 255)


def _draw_uniform(batch: torch.Tensor, limit: float, *shape: int) -> torch.Tensor:
    """Return values from -``limit`` to ``limit``, with ``shape`` for each entry of ``batch`` and on its device."""
    return limit * (2 * torch.rand(len(batch), *shape, device=batch.device) - 1)


def _sample_pixel_indices(images: torch.Tensor, is_patch: torch.Tensor, is_crop: torch.Tensor) -> torch.Tensor:
    """Return the (n, size * size, 1) flat index of the source pixel for each output pixel."""
    image_count, size_px = images.shape[:2]
    flips = 1 - 2 * (_draw_uniform(images, 1, 2, 1) > 0)
    # Patches of annotated normal cells are centered on them, so a network would learn that off center means abnormal.
    max_shifts_px = size_px * torch.where(is_patch, MAX_PATCH_SHIFT_FRACTION, MAX_CELL_SHIFT_FRACTION)
    shifts_px = (max_shifts_px * _draw_uniform(images, 1, 2, 1)).round()
    offsets = (torch.arange(size_px, device=images.device) + 0.5 - size_px / 2) * flips + shifts_px

    # Reflection padding repeats at a crop's size. Cropping some again makes that size no sign of the class.
    is_recropped = is_crop & (_draw_uniform(images, 1, 1, 1).abs() < RECROP_PROBABILITY)
    removed_fractions = is_recropped * (1 - MIN_RECROP_FRACTION) * _draw_uniform(images, 1, 2, 1).abs()
    half_sizes = (size_px / 2 * (1 - removed_fractions)).round()
    reflected_offsets = half_sizes - ((offsets + half_sizes) % (4 * half_sizes) - 2 * half_sizes).abs()

    coordinates = torch.where(is_patch, offsets, reflected_offsets) + size_px / 2
    rows, columns = coordinates.floor().long().remainder(size_px).unbind(1)
    indices = rows[:, :, None] * size_px + columns[:, None]
    keeps_axes = _draw_uniform(images, 1, 1, 1) > 0
    return torch.where(keeps_axes, indices, indices.transpose(1, 2)).reshape(image_count, -1, 1)


def _perturb_stain(pixels: torch.Tensor) -> torch.Tensor:
    """Mix (n, pixel_count, 3) uint8 ``pixels`` in optical density, where stains add and the background is zero."""
    log_transmittance = pixels.float().add_(1).div_(256).log_()
    gains = 1 + _draw_uniform(pixels, MAX_STAIN_GAIN, 1) + _draw_uniform(pixels, MAX_STAIN_CHANNEL_GAIN, 3)
    mixing_matrices = torch.diag_embed(gains) + _draw_uniform(pixels, MAX_STAIN_MIXING, 3, 3)
    exposures = _draw_uniform(pixels, MAX_LOG_EXPOSURE, 1, 1) + _draw_uniform(pixels, MAX_LOG_CHANNEL_EXPOSURE, 1, 3)
    return torch.baddbmm(exposures, log_transmittance, mixing_matrices).exp_().mul_(256).sub_(1)


def _perturb_focus(images: torch.Tensor) -> torch.Tensor:
    """Blur or sharpen (n, size, size, 3) float ``images`` in place."""
    neighbor_sums = (images[:, :-2, 1:-1] + images[:, 2:, 1:-1]).add_(images[:, 1:-1, :-2]).add_(images[:, 1:-1, 2:])
    blur_weights = MEAN_BLUR_WEIGHT + _draw_uniform(images, MAX_BLUR_WEIGHT_DEVIATION, 1, 1, 1)
    images[:, 1:-1, 1:-1].lerp_(neighbor_sums.div_(4), blur_weights)
    return images
