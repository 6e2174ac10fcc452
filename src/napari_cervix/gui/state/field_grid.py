"""Overlapping fields of view that cover a slide in serpentine order, as a microscope stage does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from napari_cervix.geometry.box import Box

OVERLAP_FRACTION = 0.15
TOLERANCE_PX = 1


@dataclass(frozen=True)
class FieldGrid:
    """Even rows run left to right, and odd rows right to left. All sizes are in level-0 pixels."""

    slide_box: Box
    field_width: float
    field_height: float

    @property
    def column_count(self) -> int:
        return _count_fields(self.slide_box.width, self.field_width)

    def __len__(self) -> int:
        return self.column_count * _count_fields(self.slide_box.height, self.field_height)

    def __iter__(self) -> Iterator[Box]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Box:
        row, column = divmod(range(len(self))[index], self.column_count)
        if row % 2:
            column = self.column_count - 1 - column
        x = _get_field_start(column, self.slide_box.width, self.field_width)
        y = _get_field_start(row, self.slide_box.height, self.field_height)
        return Box(x, y, self.field_width, self.field_height)

    def find_resume_index(self, last_field: Box) -> int:
        """Return the index of ``last_field``, or the start of its row if the field size has changed since.

        Restarting the row ensures that no area is skipped.
        """
        row_starts = range(0, len(self), self.column_count)
        row_start = max((start for start in row_starts if self[start].y <= last_field.y + TOLERANCE_PX), default=0)
        for index in range(row_start, row_start + self.column_count):
            if is_same_field(self[index], last_field):
                return index
        return row_start


def is_same_field(field: Box, other_field: Box) -> bool:
    return math.dist(field, other_field) < TOLERANCE_PX


def _count_fields(slide_length: float, field_length: float) -> int:
    return max(1, math.ceil((slide_length - field_length) / (field_length * (1 - OVERLAP_FRACTION))) + 1)


def _get_field_start(index: int, slide_length: float, field_length: float) -> float:
    if slide_length <= field_length:
        return (slide_length - field_length) / 2
    return (slide_length - field_length) * (index / (_count_fields(slide_length, field_length) - 1))
