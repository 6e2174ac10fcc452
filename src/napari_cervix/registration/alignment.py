"""The result of registering an inked scan to a clean scan."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_cervix.geometry.transforms import get_rotation_degrees

MIN_LANDMARK_COUNT = 3

AlignmentMethod = Literal["features", "paper", "points"]


@dataclass(frozen=True)
class Alignment:
    matrix: np.ndarray
    """3 x 3, from level-0 pixels of the inked scan to those of the clean scan."""
    residual_um: float
    """The RMS distance that ``matrix`` leaves between matched windows, or else between landmarks."""
    window_count: int
    """The number of matched windows; 0 if only the user's landmarks support ``matrix``."""
    method: AlignmentMethod
    """The source of the initial estimate."""

    def format_summary(self) -> str:
        rotation = f"rotated {abs(get_rotation_degrees(self.matrix)):.1f}°"
        if self.window_count:
            return f"Cells match within {max(self.residual_um, 0.1):.1f} µm at {self.window_count} places, {rotation}."
        return (
            f"Aligned by your points alone, which agree to {self.residual_um:.0f} µm, {rotation}. "
            "No cells could be matched, so check that both scans show the same glass."
        )
