"""All training fields packed into one device tensor, from which a batch of crops is sampled in one call."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from napari_cervix.training.bundled.fields import Field

GAP_PX = 64
ATLAS_WIDTH_PX = 8192


def sample_uniform(low: float, high: float, shape: Sequence[int], device: torch.device) -> torch.Tensor:
    """Return a float32 tensor of `shape` that is uniform between `low` and `high`."""
    return torch.empty(tuple(shape), device=device).uniform_(low, high)


class FieldAtlas:
    """Fields laid out in rows, with background between them.

    Attributes:
        fields: The packed fields.
        origins: (field_count, 2) x and y of each field's corner, in atlas pixels. Both are even.
        absorption: (1, 3, height, width) float32 `1 - rgb / 255`, so that zero padding is background.
    """

    def __init__(self, fields: Sequence[Field], device: torch.device) -> None:
        self.fields = fields
        self.device = device
        self.origins, height = pack_fields(fields)
        self.absorption = torch.zeros(1, 3, height, ATLAS_WIDTH_PX, device=device)
        for field, (x, y) in zip(fields, self.origins, strict=True):
            rgb = torch.from_numpy(field.rgb).to(device).permute(2, 0, 1)
            self.absorption[0, :, y : y + rgb.shape[1], x : x + rgb.shape[2]] = 1 - rgb / 255

    def sample_maps(self, maps: torch.Tensor, centers: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
        """Interpolate maps that cover the atlas, at any resolution.

        Args:
            maps: (1, channels, rows, columns).
            centers: (n, 2) x and y in atlas pixels.
            offsets: (n, side, side, 2) offsets from `centers`, in atlas pixels.

        Returns:
            (n, channels, side, side).
        """
        grid = centers[:, None, None] + offsets
        grid[..., 0] *= 2 / self.absorption.shape[3]
        grid[..., 1] *= 2 / self.absorption.shape[2]
        samples = functional.grid_sample(maps, grid.flatten(0, 1)[None] - 1, align_corners=False)
        return samples[0].unflatten(1, (len(centers), -1)).transpose(0, 1).contiguous()

    def sample_locations(self, field_weights: Sequence[float], count: int) -> torch.Tensor:
        """Return (count, 2) uniform atlas locations, in fields drawn in proportion to `field_weights`."""
        indices = torch.multinomial(torch.tensor(field_weights, dtype=torch.float32), count, replacement=True)
        sizes = torch.tensor([field.rgb.shape[1::-1] for field in self.fields])
        locations = torch.from_numpy(self.origins)[indices] + torch.rand(count, 2) * sizes[indices]
        return locations.to(self.device)


def pack_fields(fields: Sequence[Field]) -> tuple[np.ndarray, int]:
    """Return the (field_count, 2) origins of `fields` in the atlas, and the atlas height in pixels."""
    origins = []
    x = GAP_PX
    y = GAP_PX
    row_height = 0
    for field in fields:
        height, width = (side + side % 2 + GAP_PX for side in field.rgb.shape[:2])
        if x + width > ATLAS_WIDTH_PX:
            x = GAP_PX
            y += row_height
            row_height = 0
        origins.append((x, y))
        x += width
        row_height = max(row_height, height)
    return np.array(origins), y + row_height


def build_pixel_offsets(size_px: int, device: torch.device) -> torch.Tensor:
    """Return the (size_px, size_px, 2) x and y offsets of a square's pixel centers from its center."""
    steps = torch.arange(size_px, device=device) - (size_px - 1) / 2
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)


def sample_affine_offsets(geometries: torch.Tensor, size_px: int) -> torch.Tensor:
    """Return (n, size_px, size_px, 2) pixel offsets under random rotation, reflection, scale and aspect ratio.

    Args:
        geometries: (n, 3), the `Geometry` of each crop.
        size_px: The side of a crop.
    """
    count = len(geometries)
    device = geometries.device
    log_min, log_max, log_max_aspect_ratio = geometries.log().T[..., None, None]
    log_magnification = torch.lerp(log_min, log_max, sample_uniform(0, 1, (count, 1, 1), device))
    log_aspect_ratio = log_max_aspect_ratio * sample_uniform(-0.5, 0.5, (count, 1, 1), device)
    reflection = torch.randint(2, (count, 1, 1), device=device) * 2 - 1
    angles = sample_uniform(0, 2 * math.pi, (2, count, 1, 1), device)
    rotations = torch.polar(torch.ones_like(angles), angles)
    offsets = torch.view_as_complex(build_pixel_offsets(size_px, device)) * rotations[0]
    x = offsets.real * (reflection * torch.exp(log_aspect_ratio - log_magnification))
    y = offsets.imag * torch.exp(-log_aspect_ratio - log_magnification)
    return torch.view_as_real(torch.complex(x, y) * rotations[1])
