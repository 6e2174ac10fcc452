"""Scoring a slide with a two-stage screener: strong candidates with their tile, and weak ones after the last tile."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from napari_cervix.inference.backends.base import Backend
from napari_cervix.inference.crops import order_for_reading, read_slide_crops
from napari_cervix.inference.embedding_distance import compute_ood_distance
from napari_cervix.inference.nucleus_detector import Detections, TileDetections
from napari_cervix.models.directory import Model
from napari_cervix.models.head import load_reference_cells
from napari_cervix.screening.findings import HIGH_GRADE_LABEL, LOW_GRADE_LABEL, FindingTable
from napari_cervix.screening.nucleus_scorer import NucleusScorer, build_finding_table
from napari_cervix.screening.quality_control import QualityMetrics
from napari_cervix.screening.screening_mask import ScreeningMask
from napari_cervix.screening.tile_scorer import ScorerSummary
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.tiling import Tile

MIN_TASK_SIZE = 32
"""Candidates in each deferred task: a tenth of a second on a CPU core."""
MIN_OOD_FINDING_COUNT = 20
"""Fewer findings than this say nothing about the slide as a whole."""


class TwoStageScorer(NucleusScorer):
    """The `TileScorer` of a two-stage screener. Which candidates it classifies depends on neither tiles nor threads."""

    def __init__(self, slide: Slide, model: Model, backend: Backend, mask: ScreeningMask) -> None:
        super().__init__(slide, model, backend, mask)
        self._candidate_scorer = self._session.require_candidate_scorer()
        self._reference_embeddings = load_reference_cells(model).embeddings
        self._candidates = [Detections.create_empty()]
        self._classified_cells = [self._candidate_scorer.score_candidates(Detections.create_empty(), [])]
        self._unreadable_counts: list[int] = []

    def list_deferred_tasks(self) -> list[Callable[[], None]]:
        """Each task classifies weak candidates that are near each other, and near those of the next task."""
        candidates = self._select_weak_candidates()
        order = order_for_reading(candidates.xy)
        task_size = max(MIN_TASK_SIZE, self._candidate_scorer.backend.batch_size)
        return [
            partial(self._classify_candidates, candidates.select(order[start : start + task_size]))
            for start in range(0, len(order), task_size)
        ]

    def measure_quality(self) -> QualityMetrics | None:
        quality = super().measure_quality()
        if quality is None:
            return None
        embeddings = self.collect_findings().features
        is_out_of_distribution = False
        if len(embeddings) >= MIN_OOD_FINDING_COUNT:
            distance = compute_ood_distance(embeddings, self._reference_embeddings)
            is_out_of_distribution = distance > self._candidate_scorer.settings.ood_threshold
        return replace(quality, is_out_of_distribution=is_out_of_distribution)

    def summarize_slide(self) -> ScorerSummary:
        strong_candidates = self._candidate_scorer.select_strong(Detections.concatenate(self._candidates))
        selected_count = len(strong_candidates) + len(self._select_weak_candidates())
        unreadable_count = sum(self._unreadable_counts)
        return replace(
            super().summarize_slide(),
            unreadable_candidate_count=unreadable_count,
            skipped_candidate_count=selected_count - unreadable_count - sum(map(len, self._classified_cells)),
        )

    def _add_candidates(self, detections: TileDetections, tile: Tile) -> None:
        candidates = self._convert_to_level0(detections.candidates, tile)
        candidates = candidates.select(self._box.contains_points(candidates.xy))
        self._candidates.append(candidates)
        strong_candidates = self._candidate_scorer.select_strong(candidates)
        self._classify_candidates(strong_candidates.select(order_for_reading(strong_candidates.xy)))

    def _build_complete_table(self) -> FindingTable:
        # The list is copied because other threads append to it.
        cells = Detections.concatenate(self._classified_cells.copy())
        cells = self._candidate_scorer.suppress_duplicates(cells, self._slide.require_mpp())
        finding_table = build_finding_table(cells, cells.embeddings)
        if self._candidate_scorer.settings.is_grade_validated:
            labels = np.where(cells.high_grade_logit > 0, HIGH_GRADE_LABEL, LOW_GRADE_LABEL).astype(object)
            return replace(finding_table, label=labels)
        return finding_table

    def _select_weak_candidates(self) -> Detections:
        return self._candidate_scorer.select_weak(Detections.concatenate(self._candidates), self._measure_area_mm2())

    def _classify_candidates(self, candidates: Detections) -> None:
        cells = self._candidate_scorer.score_candidates(candidates, read_slide_crops(self._slide, candidates.xy))
        is_unreadable = np.isnan(cells.score)
        self._is_unreadable[self._get_block_indices(cells.xy[is_unreadable])] = True
        self._unreadable_counts.append(int(is_unreadable.sum()))
        self._classified_cells.append(cells.select(~is_unreadable))
