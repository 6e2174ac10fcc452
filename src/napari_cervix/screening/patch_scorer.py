"""Scoring a slide's tiles with a patch classifier, in half-overlapping windows."""

import math
from collections.abc import Callable

import numpy as np

from napari_cervix.inference.backends.base import Backend
from napari_cervix.inference.cell_classifier import CellClassifier
from napari_cervix.inference.nucleus_detector import get_min_score
from napari_cervix.models.directory import Model
from napari_cervix.screening.findings import UNGRADED_LABEL, Finding, FindingTable
from napari_cervix.screening.heatmap import resample_to_slide
from napari_cervix.screening.screening_mask import ScreeningMask
from napari_cervix.screening.tile_scorer import ScorerSummary
from napari_cervix.slide.foreground import measure_foreground
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.tiling import Tile
from napari_cervix.slide.window_grid import WindowGrid


class PatchScorer:
    """The `TileScorer` of a patch classifier. Each square of one stride gets the mean of the four windows on it."""

    def __init__(self, slide: Slide, model: Model, backend: Backend, mask: ScreeningMask) -> None:
        card = model.card
        assert card.input_size_px is not None
        self._slide = slide
        self._classifier = CellClassifier(card, backend)
        self._min_score = get_min_score(card.threshold)
        self._box = mask.box
        self._grid = WindowGrid(ResampledSlide.create_for_analysis(slide, card.mpp), card.input_size_px)
        row_count, column_count = self._grid.shape
        square_mask = mask.rasterize_grid(self._grid.step, (row_count + 1, column_count + 1))
        self._is_in_mask = _stack_corners(square_mask).all(0)
        self.tiles = [tile for tile in self._grid.list_tiles(mask.box) if self._is_in_mask[tile.slices].any()]
        self._window_scores = np.full(self._grid.shape, np.nan, np.float32)
        self._is_unreadable = np.zeros(self._grid.shape, bool)

    def get_tile_center(self, tile: Tile) -> tuple[float, float]:
        return self._grid.get_center(tile)

    def score_tile(self, tile: Tile) -> None:
        is_background = measure_foreground(self._grid, tile).is_background
        is_in_mask = self._is_in_mask[tile.slices]
        scores = np.zeros(is_background.shape, np.float32)
        is_unreadable = np.zeros(is_background.shape, bool)
        if not is_background.all():
            windows, is_unreadable = self._grid.read_windows(tile)
            is_scored = is_in_mask & ~is_background & ~is_unreadable
            images = (windows[row, column] for row, column in np.argwhere(is_scored))
            scores[is_scored] = self._classifier.sum_abnormal_probabilities(self._classifier.classify_images(images))
        self._window_scores[tile.slices] = np.where(is_unreadable | ~is_in_mask, np.nan, scores)
        self._is_unreadable[tile.slices] = is_unreadable

    def list_deferred_tasks(self) -> list[Callable[[], None]]:
        return []

    def build_heatmap(self) -> np.ndarray:
        return resample_to_slide(self._compute_square_scores(), self._grid.step, self._slide, oversampling=2)

    def collect_findings(self, max_count: int | None = None) -> FindingTable:
        """Every square that reaches the minimum score is listed, or is adjacent to a listed one at least as high."""
        scores = self._compute_square_scores()
        rows, columns = np.nonzero(scores >= self._min_score)
        order = np.argsort(-scores[rows, columns], kind="stable")
        # It has a border of one square, so that every neighborhood is inside it.
        is_suppressed = np.zeros(np.add(scores.shape, 2), bool)
        findings: list[Finding] = []
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            if not is_suppressed[row + 1, column + 1]:
                is_suppressed[row : row + 3, column : column + 3] = True
                x = min((column + 0.5) * self._grid.step, self._slide.width - 1)
                y = min((row + 0.5) * self._grid.step, self._slide.height - 1)
                findings.append(Finding(x, y, float(scores[row, column]), UNGRADED_LABEL))
            if len(findings) == max_count:
                break
        return FindingTable.from_findings(findings)

    def collect_crowded_groups(self) -> FindingTable:
        return FindingTable.create_empty()

    def select_normal_nuclei(self, flagged_xy: np.ndarray) -> np.ndarray:
        return np.empty((0, 2))

    def summarize_slide(self) -> ScorerSummary:
        square_area_mm2 = (self._grid.step * self._slide.require_mpp() / 1000) ** 2
        return ScorerSummary(int(np.isfinite(self._compute_square_scores()).sum()) * square_area_mm2)

    def get_unreadable_fraction(self) -> float:
        return float(self._is_unreadable.mean())

    def measure_quality(self) -> None:
        """A patch classifier counts no nuclei, and its card has no stain descriptors."""

    def _compute_square_scores(self) -> np.ndarray:
        window_scores = _stack_corners(np.pad(self._window_scores, 1, constant_values=np.nan))
        with np.errstate(invalid="ignore"):
            means = np.nansum(window_scores, 0) / np.isfinite(window_scores).sum(0, dtype=np.float32)
        x0, y0, x1, y1 = (bound / self._grid.step for bound in self._box.bounds)
        box_slices = np.s_[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
        scores = np.full_like(means, np.nan)
        scores[box_slices] = means[box_slices]
        return scores


def _stack_corners(values: np.ndarray) -> np.ndarray:
    """Return the four elements of every 2 x 2 neighborhood of ``values``, as (4, rows - 1, columns - 1)."""
    return np.stack([values[:-1, :-1], values[:-1, 1:], values[1:, :-1], values[1:, 1:]])
