"""Batched augmentation of the specimen in optical density: overlap, isolation, debris and staining.

Every `density` is an (n, 3, side, side) float32 tensor in which background is zero.
"""

import functools

import torch
from torch.nn import functional

from napari_cervix.training.bundled.atlas import sample_uniform

MIN_TRANSMITTANCE = 0.02
CYTOPLASM_DENSITIES = (
    (1.65, 0.75, 0.60),  # Light green.
    (1.55, 0.90, 0.55),  # Light green with hematoxylin.
    (0.45, 1.65, 0.90),  # Eosin.
    (0.35, 1.10, 1.55),  # Orange G.
    (1.15, 1.25, 0.60),  # Hematoxylin.
)
NUCLEUS_DENSITY = (1.22, 1.13, 0.65)


@functools.cache
def get_palette(device: torch.device) -> torch.Tensor:
    """Return the (6, 3) relative RGB densities of the cytoplasm dyes, followed by that of the nucleus."""
    return torch.tensor([*CYTOPLASM_DENSITIES, NUCLEUS_DENSITY], device=device)


def sample_per_image(low: float, high: float, images: torch.Tensor, channel_count: int = 1) -> torch.Tensor:
    """Return (n, channel_count, 1, 1) uniform values that broadcast against the n `images`."""
    return sample_uniform(low, high, (len(images), channel_count, 1, 1), images.device)


def select_images(probability: float, images: torch.Tensor) -> torch.Tensor:
    """Return the indices of a random fraction `probability` of `images`, and of at least one image."""
    count = max(1, int(probability * len(images) + torch.rand(()).item()))
    return torch.rand(len(images), device=images.device).argsort()[:count]


def sample_smooth_noise(images: torch.Tensor, wavelength_px: float) -> torch.Tensor:
    """Return (n, 1, side, side) Gaussian noise, interpolated from a grid with a spacing of `wavelength_px`."""
    side = images.shape[-1]
    grid_size = round(side / wavelength_px) + 1
    noise = torch.randn(1, len(images), grid_size, grid_size, device=images.device)
    return functional.interpolate(noise.transpose(0, 1), side, mode="bilinear")


def convert_to_density(absorption: torch.Tensor) -> torch.Tensor:
    """Convert `1 - rgb / 255` to natural-log optical density."""
    return -torch.log((1 - absorption).clamp_min(MIN_TRANSMITTANCE))


def overlay_cells(density: torch.Tensor, normal_density: torch.Tensor) -> torch.Tensor:
    """Add `normal_density`, crops of normal fields, at a random thickness."""
    return density + normal_density * sample_per_image(0.3, 1.0, density)


def isolate_cells(density: torch.Tensor, distance_um: torch.Tensor, mpp: float) -> torch.Tensor:
    """Erase everything beyond a random distance from the nuclei, as liquid-based preparation separates cells.

    Args:
        density: The images.
        distance_um: Distance to the nearest nucleus to keep, broadcastable to (n, 1, side, side).
        mpp: The scale of `density`.
    """
    radius_um = 8 * 3 ** sample_per_image(0, 1, density)
    outline_um = radius_um * (1 + 0.2 * sample_smooth_noise(density, 14 / mpp))
    return density * torch.sigmoid((outline_um - distance_um) * 2.5)


def add_debris(density: torch.Tensor, allowed: torch.Tensor, mpp: float) -> torch.Tensor:
    """Add granular dark clumps, such as bacteria and mucus form, where the broadcastable mask `allowed` is 1."""
    coarse = sample_smooth_noise(density, 20 / mpp) + 0.5 * sample_smooth_noise(density, 7 / mpp)
    fine = 0.7 * sample_smooth_noise(density, 2.5 / mpp) + 0.5 * sample_smooth_noise(density, 1 / mpp)
    thickness = (coarse + fine * sample_per_image(0.1, 0.5, density) - sample_per_image(-0.5, 0.7, density)).relu()
    gain = sample_per_image(0.7, 2.5, density)
    color = get_palette(density.device)[-1, :, None, None] * sample_per_image(0.75, 1.25, density, 3)
    return density + (thickness * allowed) * (gain * color)


def recolor_cytoplasm(density: torch.Tensor) -> torch.Tensor:
    """Repaint each image with a random Papanicolaou dye, tending to hematoxylin when dark."""
    palette = get_palette(density.device)
    dyes = palette[torch.randint(len(CYTOPLASM_DENSITIES), (len(density),), device=density.device), :, None, None]
    # Red and green carry the hematoxylin signal, whereas blue mostly carries orange cytoplasm.
    amount = 0.45 * density[:, :1] + 0.4 * density[:, 1:2] + 0.15 * density[:, 2:]
    nucleus_fraction = torch.sigmoid((amount - sample_per_image(0.6, 1.6, density)) * 3)
    recolored = amount * torch.lerp(dyes, palette[-1, :, None, None], nucleus_fraction)
    return torch.lerp(density, recolored, sample_per_image(0.6, 1, density))


def perturb_stain(density: torch.Tensor, max_strength: float) -> torch.Tensor:
    """Randomize hue, saturation, contrast, stain amount and background. `max_strength` 0 is the identity."""
    strength = max_strength * sample_per_image(0, 1, density).sqrt()
    gray = density.mean(1, keepdim=True)
    chroma = density - gray
    quadrature = (chroma.roll(1, 1) - chroma.roll(-1, 1)) / 3**0.5
    angle = strength * sample_per_image(-0.7, 0.7, density)
    saturation = torch.exp(strength * sample_per_image(-0.8, 0.5, density))
    density = gray + chroma * (saturation * angle.cos()) + quadrature * (saturation * angle.sin())
    gamma = torch.exp(strength * sample_per_image(-0.35, 0.3, density))
    density = density * (gray.clamp_min(0.05) ** (gamma - 1))
    log_gain = sample_per_image(-0.55, 0.6, density) + sample_per_image(-0.15, 0.15, density, 3)
    background = sample_per_image(-0.12, 0.12, density) + sample_per_image(-0.03, 0.03, density, 3)
    return (density * torch.exp(strength * log_gain) + strength * background).relu()
