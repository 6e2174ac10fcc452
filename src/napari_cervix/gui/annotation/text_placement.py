"""Choosing the side of an annotation on which its label covers no nucleus."""

from collections.abc import Callable

import numpy as np

DIRECTIONS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])
"""In order of preference: above, below, right, left, and the corners."""
SAMPLE_GRID = np.stack(np.meshgrid(np.linspace(-1, 1, 15), np.linspace(-1, 1, 3)), -1).reshape(-1, 2)

# Sizes in screen pixels.
CHARACTER_WIDTH_PX = 8
TEXT_HEIGHT_PX = 12
GAP_PX = 4


def choose_text_positions(
    texts: list[str],
    centers: np.ndarray,
    half_sizes: np.ndarray,
    downsample: float,
    is_on_nucleus: Callable[[np.ndarray], np.ndarray],
) -> dict[int, np.ndarray]:
    """Return level-0 centers by index in ``texts``, each beside the box of its ``centers`` and ``half_sizes`` rows.

    A text takes the first direction in which it covers no earlier text and no nucleus, and is omitted if there is none.
    ``is_on_nucleus`` takes points of shape (..., 2).
    """
    text_sizes_px = np.reshape([(len(text) * CHARACTER_WIDTH_PX, TEXT_HEIGHT_PX) for text in texts], (-1, 2))
    text_half_sizes = text_sizes_px * downsample / 2
    distances = half_sizes + text_half_sizes + GAP_PX * downsample
    candidates = centers[:, None] + distances[:, None] * DIRECTIONS
    sample_points = candidates[:, :, None] + text_half_sizes[:, None, None] * SAMPLE_GRID
    is_available = ~is_on_nucleus(sample_points).any(2)
    positions = {}
    for index in range(len(texts)):
        if is_available[index].any():
            position = candidates[index, is_available[index].argmax()]
            positions[index] = position
            min_offsets = text_half_sizes + text_half_sizes[index]
            is_available &= (abs(candidates - position) >= min_offsets[:, None]).any(2)
    return positions
