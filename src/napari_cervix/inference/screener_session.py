"""A loaded screener of one or two stages, through which screening, evaluation and adaptation get their scores."""

import threading
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from cachetools import LRUCache, cached

from napari_cervix.errors import CervixError
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.inference.backends.base import Backend, open_backend
from napari_cervix.inference.candidate_scorer import CandidateScorer
from napari_cervix.inference.crops import extract_image_crops, read_slide_crops
from napari_cervix.inference.nucleus_detector import (
    HALO_BLOCKS,
    HALO_PX,
    MAX_CACHED_DETECTORS,
    Detections,
    NucleusDetector,
    get_model_cache_key,
    pad_to_blocks,
)
from napari_cervix.models.directory import Model, load_model
from napari_cervix.models.head import load_head
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, CLASSIFIER_MPP, SCREENER_MPP
from napari_cervix.options import Device
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.tiling import TileGrid


@dataclass(frozen=True)
class ScreenerSession:
    """Runs ``detector`` and then, for a two-stage screener, ``candidate_scorer``. It is thread-safe.

    An image is given twice, white-balanced: as ``rgb`` at `SCREENER_MPP`, and as ``fine_rgb`` at `CLASSIFIER_MPP`.
    Positions in an image are pixels of ``rgb``.
    """

    detector: NucleusDetector
    candidate_scorer: CandidateScorer | None = None

    @classmethod
    def from_model(cls, model: Model, backend: Backend | None = None) -> ScreenerSession:
        """Load the screener ``model`` on the device of ``backend``, which runs its first stage, or else on the CPU."""
        detector = NucleusDetector.from_model(model, backend)
        if model.card.second_stage is None:
            return cls(detector)
        device = cast(Device, backend.name) if backend else "cpu"
        classifier_backend = open_backend(model, device, is_second_stage=True)
        return cls(detector, CandidateScorer(classifier_backend, load_head(model), model.card.second_stage))

    def require_candidate_scorer(self) -> CandidateScorer:
        """Return the second stage, or raise `CervixError` if there is none."""
        if self.candidate_scorer is None:
            raise CervixError("The screener has one stage, so it cannot classify a cell at a given point.")
        return self.candidate_scorer

    def screen_image(self, rgb: np.ndarray, fine_rgb: np.ndarray) -> Detections:
        """Return the findings that screening gives for the image as a whole slide, surrounded by background."""
        candidates = self.detector.screen_image(rgb)
        scorer = self.candidate_scorer
        if scorer is None:
            return candidates
        height, width = rgb.shape[:2]
        area_mm2 = height * width * (SCREENER_MPP / 1000) ** 2
        selected = Detections.concatenate([scorer.select_strong(candidates), scorer.select_weak(candidates, area_mm2)])
        return scorer.suppress_duplicates(self._classify_in_image(selected, fine_rgb), SCREENER_MPP)

    def score_image_points(self, rgb: np.ndarray, fine_rgb: np.ndarray, xy: np.ndarray) -> Detections:
        """Return the scores and embeddings at the (n, 2) points ``xy`` of the image, candidates or not."""
        points = self.detector.measure_points(pad_to_blocks(rgb, HALO_PX), xy + HALO_PX)
        return self._classify_in_image(replace(points, xy=xy), fine_rgb)

    def score_slide_points(self, slide: Slide, xy: np.ndarray) -> Detections:
        """Return the scores and embeddings at the (n, 2) level-0 points ``xy`` of ``slide``: NaN where unreadable."""
        scorer = self.require_candidate_scorer()
        grid = TileGrid(ResampledSlide.create_for_analysis(slide, SCREENER_MPP), 1, HALO_BLOCKS, BLOCK_SIZE_PX)
        rows = [scorer.score_candidates(Detections.create_empty(), [])]
        for point in xy:
            column, row = (point // grid.step).astype(int).tolist()
            tile = grid.get_tile(row, column)
            rgb, unreadable = grid.read_tile(tile)
            tile_point = point / float(grid.resampled.scale) - grid.get_origin_px(tile)
            measured = self.detector.measure_points(apply_white_balance(rgb, slide.background_color), tile_point[None])
            measured = replace(measured, xy=point[None])
            crops = read_slide_crops(slide, measured.xy) if unreadable is None else [None]
            rows.append(scorer.score_candidates(measured, crops))
        return Detections.concatenate(rows)

    def _classify_in_image(self, candidates: Detections, fine_rgb: np.ndarray) -> Detections:
        crops = extract_image_crops(fine_rgb, candidates.xy * (SCREENER_MPP / CLASSIFIER_MPP))
        return self.require_candidate_scorer().score_candidates(candidates, crops)


@cached(LRUCache(MAX_CACHED_DETECTORS), key=get_model_cache_key, lock=threading.Lock())
def get_cached_session(model: Model | None = None) -> ScreenerSession:
    """Return the CPU session of ``model``, by default the bundled screener, which is loaded only once."""
    return ScreenerSession.from_model(model or load_model())
