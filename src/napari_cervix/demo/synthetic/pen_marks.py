"""Drawing a cytotechnologist's pen marks. Positions and sizes are in µm on the physical slide."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from napari_cervix.geometry.transforms import create_similarity, get_scale, transform_points
from napari_cervix.imaging.warping import warp_image

BLUE = (35, 70, 190)
GREEN = (25, 150, 110)
BLACK = (40, 38, 45)
RED = (220, 35, 55)
INK_MPP = 4.0
INK_BLUR_UM = 10.0
"""Ink lies on the coverslip, so it is always slightly out of focus."""
DOT_COUNT = 9
POINTS_PER_DOT = 8
DOT_WIDTH_FACTOR = 1.5
"""A resting pen leaves a dot that is wider than its line."""
ARC_DEGREES = {"ring": 375, "open ring": 285, "dotted ring": 360, "bracket": 110, "dot": 0}

PenMarkShape = Literal["ring", "open ring", "dotted ring", "dot", "bracket"]


@dataclass(frozen=True)
class PenMark:
    shape: PenMarkShape
    x: float
    y: float
    radius: float = 0
    """To the center line of the stroke."""
    color: tuple[int, int, int] = BLUE
    width: float = 300

    def compute_paths(self) -> list[np.ndarray]:
        """Return (n, 2) points along each stroke, with the irregularity of a hand-drawn line."""
        angles = np.radians(np.linspace(0, ARC_DEGREES[self.shape], POINTS_PER_DOT * DOT_COUNT + 1)) + self.x
        radii = self.radius * (1 + 0.03 * np.sin(2.3 * angles + self.y))
        path = np.column_stack([self.x + radii * np.cos(angles), self.y + radii * np.sin(angles)])
        if self.shape == "dotted ring":
            return [np.array([point, point]) for point in path[:-1:POINTS_PER_DOT]]
        return [path]


class InkLayer:
    """The transmittance of ``marks`` on a square of ``size_um``."""

    def __init__(self, marks: list[PenMark], size_um: float) -> None:
        size_px = round(size_um / INK_MPP)
        transmittance = np.full((size_px, size_px, 3), 255, np.uint8)
        for mark in marks:
            width_um = mark.width * DOT_WIDTH_FACTOR if mark.shape in ("dot", "dotted ring") else mark.width
            paths_px = [(path / INK_MPP).astype(np.int32) for path in mark.compute_paths()]
            cv2.polylines(transmittance, paths_px, False, mark.color, round(width_um / INK_MPP))
        self._transmittance = cv2.GaussianBlur(transmittance, (0, 0), INK_BLUR_UM / INK_MPP)

    def composite_over(self, rgb: np.ndarray, pixels_to_um: np.ndarray) -> np.ndarray:
        """Return ``rgb`` under the ink. The matrix ``pixels_to_um`` maps its pixels to the physical slide."""
        height, width = rgb.shape[:2]
        pixels_to_ink = create_similarity(1 / INK_MPP) @ pixels_to_um
        corners = transform_points(pixels_to_ink, [(0, 0), (width, 0), (0, height), (width, height)])
        left, top = corners.min(0).clip(0).astype(int)
        right, bottom = (corners.max(0) + 2).clip(0).astype(int)
        if self._transmittance[top:bottom, left:right].min(initial=255) == 255:
            return rgb
        # Warping at the ink's own resolution and then upsampling is faster.
        factor = max(1, int(1 / get_scale(pixels_to_ink)))
        matrix = pixels_to_ink @ create_similarity(factor)
        ink = warp_image(self._transmittance, matrix, math.ceil(width / factor), math.ceil(height / factor), 255)
        return cv2.multiply(rgb, cv2.resize(ink, None, fx=factor, fy=factor)[:height, :width], scale=1 / 255)
