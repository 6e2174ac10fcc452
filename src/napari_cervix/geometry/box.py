"""Axis-aligned rectangles.

Unless a function says otherwise, all coordinates in napari-cervix are level-0 pixel coordinates: x to the right, y
down, and the origin at the outer corner of the first pixel.
"""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from napari_cervix.errors import CervixError


class Box(NamedTuple):
    """A rectangle with its top-left corner at (``x``, ``y``)."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_bounds(cls, left: float, top: float, right: float, bottom: float) -> Box:
        """Return the box with the edges ``left``, ``top``, ``right`` and ``bottom``."""
        return cls(left, top, right - left, bottom - top)

    @classmethod
    def from_center(cls, x: float, y: float, width: float, height: float) -> Box:
        """Return the box of ``width`` by ``height`` that is centered on (``x``, ``y``)."""
        return cls(x - width / 2, y - height / 2, width, height)

    @classmethod
    def parse(cls, text: str) -> Box:
        """Parse ``text`` of the form ``X,Y,W,H``, or raise `CervixError`."""
        with suppress(TypeError, ValueError):
            box = cls(*map(float, text.split(",")))
            if all(map(math.isfinite, box)) and not box.is_empty:
                return box
        raise CervixError(f"The region '{text}' is not X,Y,W,H in pixels with a positive width and height.")

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, in the order of shapely's ``bounds``."""
        return self.x, self.y, self.right, self.bottom

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    def contains_points(self, xy: Any) -> Any:
        """Return whether each point of the (..., 2) array ``xy`` is inside. The right and bottom edges are outside."""
        return ((xy >= (self.x, self.y)) & (xy < (self.right, self.bottom))).all(-1)

    def contains_box(self, other: Box) -> bool:
        """Return whether all of ``other`` is inside this box or on its edges."""
        return self.x <= other.x and self.y <= other.y and self.right >= other.right and self.bottom >= other.bottom

    def expand(self, margin: float) -> Box:
        """Return this box with ``margin`` added on every side."""
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def clip_to(self, other: Box) -> Box:
        """Return the intersection with ``other``, which may be empty."""
        return Box.from_bounds(
            max(self.x, other.x), max(self.y, other.y), min(self.right, other.right), min(self.bottom, other.bottom)
        )
