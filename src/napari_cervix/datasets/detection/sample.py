"""An image with annotated nuclei, on which a screener is trained or evaluated."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, SCREENER_MPP

OVERSAMPLING = 2
"""A sample stores this many pixels for each that the screener sees, so that rotating it causes no blur."""
SAMPLE_MPP = SCREENER_MPP / OVERSAMPLING
PADDING_PX = 4 * BLOCK_SIZE_PX


@dataclass(frozen=True)
class DetectionSample:
    """Points are (n, 2) x and y in the screener's pixels, which are `OVERSAMPLING` times those of ``pixels``."""

    pixels: np.ndarray
    """(height, width, 4) uint8 at `SAMPLE_MPP`: `rgb`, then `valid_mask`, so that one warp transforms both."""
    abnormal_points: np.ndarray
    grades: np.ndarray
    """Of ``abnormal_points``: `LOW_GRADE`, `HIGH_GRADE` or `UNGRADED`."""
    normal_points: np.ndarray
    source_id: str
    """The pseudonymous id of the slide or image."""
    group: str
    """The samples of one group stay in one split."""
    rejected_points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """Points that a reader labeled as benign or as an artifact."""
    path: Path = Path()
    corner: tuple[float, float] = (0, 0)
    scale: float = 1
    """A point lies at ``corner + scale * point`` in the level-0 pixels of the slide or image at ``path``."""
    paired_scan_ids: frozenset[str] = frozenset()
    """The ids of the scans that have been aligned with its slide."""
    is_negative: bool = False
    """Whether its slide is marked negative."""
    has_reviewed_area: bool = True
    """False if `valid_mask` is only the surroundings of labeled cells, which give no rate of false findings."""
    is_rescan: bool = False
    """Whether a preferred scan of the same physical slide is among the data."""

    @property
    def rgb(self) -> np.ndarray:
        """The white-balanced image."""
        return self.pixels[..., :3]

    @property
    def valid_mask(self) -> np.ndarray:
        """255 where every abnormal cell is known to be annotated, and 0 elsewhere."""
        return self.pixels[..., 3]

    @property
    def reviewed_area_mm2(self) -> float:
        return np.count_nonzero(self.valid_mask) * (SAMPLE_MPP / 1000) ** 2 if self.has_reviewed_area else 0

    def get_screener_image(self) -> np.ndarray:
        """Return `rgb` at the screener's scale."""
        return cv2.resize(self.rgb, None, fx=1 / OVERSAMPLING, fy=1 / OVERSAMPLING, interpolation=cv2.INTER_AREA)

    def get_classifier_image(self) -> np.ndarray:
        """Return a contiguous copy of `rgb`, which OpenCV would otherwise copy again for each crop."""
        return np.ascontiguousarray(self.rgb)

    def get_padded_screener_image(self) -> np.ndarray:
        """Return `get_screener_image` in whole blocks, with at least `PADDING_PX` of white below and to the right."""
        rgb = self.get_screener_image()
        bottom, right = (PADDING_PX + -size % BLOCK_SIZE_PX for size in rgb.shape[:2])
        return np.pad(rgb, ((0, bottom), (0, right), (0, 0)), constant_values=255)

    def is_valid_at(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of the (n, 2) ``points`` lies in `valid_mask`."""
        x, y = (points * OVERSAMPLING).astype(int).T
        height, width = self.valid_mask.shape
        return (x < width) & (y < height) & (self.valid_mask[y.clip(0, height - 1), x.clip(0, width - 1)] > 0)
