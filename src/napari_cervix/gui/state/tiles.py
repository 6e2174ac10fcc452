"""The contents of a tile grid: titled rows of captioned images, and moving between them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched


@dataclass(frozen=True)
class Tile:
    key: Hashable
    """Identifies the tile and its image, and is unique in the grid."""
    caption: str = ""
    color: str | None = None
    """The caption's background."""
    tooltip: str = ""
    is_center_marked: bool = True
    """Whether ticks at the edges point to the center of the image."""


@dataclass(frozen=True)
class TileRow:
    """One category of tiles. It wraps onto as many lines as it needs."""

    key: Hashable
    title: str
    tiles: Sequence[Tile]
    has_more: bool = False


def find_horizontal_neighbor[K](keys: Sequence[K], key: K, offset: int) -> K:
    """Return the key ``offset`` positions after ``key`` in ``keys``, stopping at either end."""
    return keys[min(max(keys.index(key) + offset, 0), len(keys) - 1)]


def find_vertical_neighbor[K](rows: Iterable[Sequence[K]], key: K, offset: int, column_count: int) -> K:
    """Return the key ``offset`` lines below ``key``, where each of ``rows`` wraps after ``column_count`` keys."""
    lines = [line for row in rows for line in batched(row, column_count, strict=False)]
    current_line = next(line for line in lines if key in line)
    target_line = find_horizontal_neighbor(lines, current_line, offset)
    return target_line[min(current_line.index(key), len(target_line) - 1)]
