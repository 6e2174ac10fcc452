"""Scoring a slide's tiles with the nucleus detector."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.inference.backends.base import Backend
from napari_cervix.inference.nucleus_detector import HALO_BLOCKS, Detections, TileDetections, get_grid_indices
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.inference.stain_gate import BLOCK_NEIGHBORHOOD, SPOT_SIZE_PX, find_blocks_near
from napari_cervix.jobs.threads import CPU_COUNT
from napari_cervix.models.directory import Model
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX
from napari_cervix.screening.crowded_groups import detect_crowded_groups, select_crowded_groups
from napari_cervix.screening.findings import UNGRADED_LABEL, FindingTable
from napari_cervix.screening.heatmap import resample_to_slide
from napari_cervix.screening.normal_nuclei import find_intermediate_nuclei, select_normal_nuclei
from napari_cervix.screening.quality_control import (
    FOCUS_BLOCK_SIZE_PX,
    QualityMetrics,
    TileQualityCounts,
    aggregate_quality,
    count_tile_quality,
)
from napari_cervix.screening.screening_mask import ScreeningMask
from napari_cervix.screening.tile_scorer import ScorerSummary
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.tiling import Tile, TileGrid

TILE_SIZE_BLOCKS = 96 if CPU_COUNT <= 2 else 64
"""Each core has one tile in memory, so more cores use smaller ones. Two tiles of 128 would exceed 1 GB."""
COLOR_WINDOW_SIZES = (1, 3, 9)
"""The sizes, in spots, of the squares around a finding whose mean colors are among its features."""
FEATURE_COUNT = 2 + 3 * len(COLOR_WINDOW_SIZES)
"""The high-grade logit, the nucleus logit, and those RGB colors."""


class NucleusScorer:
    """The `TileScorer` of a one-stage screener. Its grid and the heatmap have an element per `BLOCK_SIZE_PX`."""

    def __init__(self, slide: Slide, model: Model, backend: Backend, mask: ScreeningMask) -> None:
        self._slide = slide
        self._card = model.card
        self._session = ScreenerSession.from_model(model, backend)
        self._box = mask.box
        resampled = ResampledSlide.create_for_analysis(slide, model.card.mpp)
        self._scale = float(resampled.scale)
        self._grid = TileGrid(resampled, TILE_SIZE_BLOCKS, HALO_BLOCKS, BLOCK_SIZE_PX)
        self._is_in_mask = mask.rasterize_grid(self._grid.step, self._grid.shape)
        self.tiles = [tile for tile in self._grid.list_tiles(mask.box) if self._is_in_mask[tile.slices].any()]
        self._is_scored = np.zeros(self._grid.shape, bool)
        self._is_unreadable = np.zeros(self._grid.shape, bool)
        self._finding_tables = [FindingTable.create_empty(FEATURE_COUNT)]
        self._crowded_groups = [FindingTable.create_empty()]
        self._intermediate_nuclei = [Detections.create_empty()]
        self._quality_counts: list[TileQualityCounts] = []

    def get_tile_center(self, tile: Tile) -> tuple[float, float]:
        return self._grid.get_center(tile)

    def score_tile(self, tile: Tile) -> None:
        rgb, is_unreadable = self._read_balanced_tile(tile)
        core = self._grid.core_slices
        is_in_mask = self._is_in_mask[tile.slices]
        detections = self._session.detector.screen_tile(rgb, is_in_mask & ~is_unreadable[core])
        self._is_unreadable[tile.slices] = is_unreadable[core]
        self._add_candidates(detections, tile)
        self._add_crowded_groups(detections, tile)
        self._intermediate_nuclei.append(
            self._convert_to_level0(find_intermediate_nuclei(rgb, detections.nuclei), tile)
        )

        core_rgb = rgb[self._grid.core_pixel_slices]
        if not is_in_mask.all():
            # Otherwise ink would be measured as an unusual stain, out of focus.
            core_rgb[~is_in_mask.repeat(BLOCK_SIZE_PX, 0).repeat(BLOCK_SIZE_PX, 1)] = 255
        self._quality_counts.append(count_tile_quality(core_rgb, len(detections.nuclei)))
        self._is_scored[tile.slices] = is_in_mask

    def list_deferred_tasks(self) -> list[Callable[[], None]]:
        return []

    def build_heatmap(self) -> np.ndarray:
        """Each finding's score covers its block and the eight adjacent ones, which is about the size of a cell."""
        finding_table = self._build_complete_table()
        scores = np.zeros(self._grid.shape, np.float32)
        np.maximum.at(scores, self._get_block_indices(finding_table.xy), finding_table.score.astype(np.float32))
        dilated_scores = cv2.dilate(scores, BLOCK_NEIGHBORHOOD)
        dilated_scores[~self._is_scored | self._is_unreadable] = np.nan
        return resample_to_slide(dilated_scores, self._grid.step, self._slide, oversampling=1)

    def collect_findings(self, max_count: int | None = None) -> FindingTable:
        return self._build_complete_table().select_highest(max_count)

    def collect_crowded_groups(self) -> FindingTable:
        groups = FindingTable.concatenate_tables(self._crowded_groups.copy())
        return select_crowded_groups(groups, self._slide.require_mpp())

    def select_normal_nuclei(self, flagged_xy: np.ndarray) -> np.ndarray:
        return select_normal_nuclei(self._intermediate_nuclei.copy(), flagged_xy, self._slide.require_mpp())

    def summarize_slide(self) -> ScorerSummary:
        area_mm2 = self._measure_area_mm2()
        cellular_block_count = sum(counts.cellular_block_count for counts in self._quality_counts)
        focus_block_area_mm2 = (FOCUS_BLOCK_SIZE_PX * self._grid.resampled.mpp / 1000) ** 2
        return ScorerSummary(area_mm2, min(area_mm2, cellular_block_count * focus_block_area_mm2))

    def get_unreadable_fraction(self) -> float:
        return float(self._is_unreadable.mean())

    def measure_quality(self) -> QualityMetrics | None:
        return aggregate_quality(self._quality_counts, self._card)

    def _read_balanced_tile(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Return the white-balanced pixels of ``tile`` with its halo, and which blocks are near unreadable pixels."""
        pixels = self._grid.read_tile(tile)
        rgb = apply_white_balance(pixels.rgb, self._slide.background_color)
        if pixels.unreadable is None:
            height, width = rgb.shape[:2]
            return rgb, np.zeros((height // BLOCK_SIZE_PX, width // BLOCK_SIZE_PX), bool)
        rgb[pixels.unreadable] = 255
        return rgb, find_blocks_near(pixels.unreadable.view(np.uint8), BLOCK_SIZE_PX)

    def _add_candidates(self, detections: TileDetections, tile: Tile) -> None:
        candidates = detections.candidates
        if not len(candidates):
            return
        spot_indices = get_grid_indices(candidates.xy, SPOT_SIZE_PX)
        colors = [cv2.blur(detections.spot_colors, (size, size))[spot_indices] for size in COLOR_WINDOW_SIZES]
        features = np.column_stack([candidates.high_grade_logit, candidates.nucleus_logit, *colors])
        findings = build_finding_table(self._convert_to_level0(candidates, tile), features.astype(np.float16))
        self._finding_tables.append(findings[self._box.contains_points(findings.xy)])

    def _add_crowded_groups(self, detections: TileDetections, tile: Tile) -> None:
        groups = detect_crowded_groups(detections)
        x, y = self._convert_points(groups.xy, tile).T
        groups = replace(groups, x=x, y=y)
        self._crowded_groups.append(groups[self._box.contains_points(groups.xy)])

    def _build_complete_table(self) -> FindingTable:
        # The list is copied because other threads append to it.
        return FindingTable.concatenate_tables(self._finding_tables.copy())

    def _convert_to_level0(self, detections: Detections, tile: Tile) -> Detections:
        return replace(detections, xy=self._convert_points(detections.xy, tile))

    def _convert_points(self, tile_xy: np.ndarray, tile: Tile) -> np.ndarray:
        return (tile_xy + self._grid.get_origin_px(tile)) * self._scale

    def _get_block_indices(self, level0_xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return get_grid_indices(level0_xy, self._grid.step)

    def _measure_area_mm2(self) -> float:
        return int(self._is_scored.sum()) * (self._grid.step * self._slide.require_mpp() / 1000) ** 2


def build_finding_table(cells: Detections, features: np.ndarray) -> FindingTable:
    """Return ``cells``, which are in level-0 pixels, as ungraded findings in plane 0 with ``features``."""
    x, y = cells.xy.T
    labels = np.full(len(cells), UNGRADED_LABEL, object)
    return FindingTable(x, y, cells.score, labels, np.zeros(len(cells), int), features, cells.abnormal_logit)
