"""What the screening pipeline needs from each kind of model, and the order in which tiles are scored."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from napari_cervix.screening.findings import FindingTable
from napari_cervix.screening.quality_control import QualityMetrics
from napari_cervix.slide.tiling import Tile

SPLIT_ALIGNMENT = 8
"""A tile is split at a multiple of this many grid units, so that its parts start on the grid of focus blocks."""


@dataclass(frozen=True)
class ScorerSummary:
    """What a scorer knows about a slide besides its findings. `RunRecord` describes the fields."""

    screened_area_mm2: float
    cellular_area_mm2: float | None = None
    unreadable_candidate_count: int = 0
    skipped_candidate_count: int = 0


class TileScorer(Protocol):
    """Accumulates the results of tiles. Several threads may each score one, while another reads the results."""

    tiles: list[Tile]

    def get_tile_center(self, tile: Tile) -> tuple[float, float]:
        """Return the (x, y) center of ``tile`` in level-0 pixels."""

    def score_tile(self, tile: Tile) -> None:
        """Run the model on ``tile``, and add its results to those so far."""

    def list_deferred_tasks(self) -> list[Callable[[], None]]:
        """Return the work that remains once every tile is scored. Several threads may each run one task."""

    def build_heatmap(self) -> np.ndarray:
        """Return float32 scores that span the whole slide, with NaN where there is none."""

    def collect_findings(self, max_count: int | None = None) -> FindingTable:
        """Return the ``max_count`` highest findings, or all of them, by descending score and in plane 0."""

    def collect_crowded_groups(self) -> FindingTable:
        """Return the crowded groups of the scored tiles, in plane 0."""

    def select_normal_nuclei(self, flagged_xy: np.ndarray) -> np.ndarray:
        """Return the (n, 2) level-0 positions of a few normal nuclei, away from the findings at ``flagged_xy``."""

    def summarize_slide(self) -> ScorerSummary:
        """Return the totals of the scored tiles. No other thread may be scoring."""

    def get_unreadable_fraction(self) -> float:
        """Return the fraction of the whole slide that was found to be unreadable."""

    def measure_quality(self) -> QualityMetrics | None:
        """Return the quality of the scored tiles, or None if it was not measured."""


def order_tiles_outward(scorer: TileScorer, start_xy: tuple[float, float]) -> list[Tile]:
    """Return the tiles of ``scorer`` by distance from the level-0 point ``start_xy``.

    The nearest tile is split into quarters, so that the first findings appear sooner.
    """

    def compute_distance(tile: Tile) -> float:
        return math.dist(scorer.get_tile_center(tile), start_xy)

    if not scorer.tiles:
        return []
    nearest_tile, *other_tiles = sorted(scorer.tiles, key=compute_distance)
    ranges = product(_split_range(nearest_tile.rows), _split_range(nearest_tile.columns))
    quarters = [Tile(rows, columns) for rows, columns in ranges]
    return sorted(quarters, key=compute_distance) + other_tiles


def _split_range(indices: range) -> list[range]:
    middle = len(indices) // (2 * SPLIT_ALIGNMENT) * SPLIT_ALIGNMENT
    return [indices[:middle], indices[middle:]] if middle else [indices]
