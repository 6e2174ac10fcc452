"""The nucleus detector: the only code that runs a screener network for inference and decodes its maps.

Every ``rgb`` here is (height, width, 3) uint8, white-balanced, at `SCREENER_MPP`.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached

from napari_cervix.inference.backends.base import open_backend
from napari_cervix.inference.peak_detection import (
    IDENTITY_CALIBRATION,
    Calibration,
    Peaks,
    detect_peaks,
    detect_peaks_two_pass,
    sigmoid,
)
from napari_cervix.inference.stain_gate import average_spots, contains_stain, find_stained_blocks
from napari_cervix.models.directory import Model, load_model
from napari_cervix.models.kinds import SCREENER
from napari_cervix.models.screener_spec import (
    ABNORMAL_CHANNEL,
    BLOCK_SIZE_PX,
    HIGH_GRADE_CHANNEL,
    MAP_STRIDE_PX,
    NUCLEUS_CHANNEL,
)

HALO_BLOCKS = 7
"""The receptive radius of the network and of peak detection, so that results do not depend on the tiling."""
HALO_PX = HALO_BLOCKS * BLOCK_SIZE_PX
MIN_NUCLEUS_SCORE = 0.25
"""The score in the nucleus map from which a peak counts as a squamous cell."""
DEFAULT_MIN_SCORE = 0.01
MAX_CACHED_DETECTORS = 4


def get_min_score(threshold: float) -> float:
    """Return the lowest score that is listed: far below the model's ``threshold``, which the user may lower."""
    return max(1e-6, min(DEFAULT_MIN_SCORE, threshold / 10))


@dataclass(frozen=True, eq=False)
class Detections:
    """Columns with one row per nucleus. The logits are the uncalibrated values of the three maps."""

    xy: np.ndarray
    """(n, 2), in pixels of the image."""
    score: np.ndarray
    abnormal_logit: np.ndarray
    nucleus_logit: np.ndarray
    high_grade_logit: np.ndarray
    embeddings: np.ndarray
    """(n, 0) float16, until a second stage fills it and replaces ``score`` and ``high_grade_logit``."""

    @classmethod
    def create_empty(cls) -> Detections:
        """Return detections without rows."""
        logits = np.empty(0, np.float32)
        return cls(np.empty((0, 2)), np.empty(0), logits, logits, logits, np.empty((0, 0), np.float16))

    @classmethod
    def from_peaks(cls, peaks: Peaks, maps: np.ndarray) -> Detections:
        """Return ``peaks`` with their values in the (3, rows, columns) ``maps``."""
        return cls(
            peaks.xy,
            peaks.score,
            abnormal_logit=maps[ABNORMAL_CHANNEL][peaks.map_indices],
            nucleus_logit=maps[NUCLEUS_CHANNEL][peaks.map_indices],
            high_grade_logit=maps[HIGH_GRADE_CHANNEL][peaks.map_indices],
            embeddings=np.empty((len(peaks.xy), 0), np.float16),
        )

    @classmethod
    def concatenate(cls, tables: Sequence[Detections]) -> Detections:
        """Return the rows of all ``tables``, of which there must be at least one."""
        names = [column.name for column in fields(cls)]
        return cls(**{name: np.concatenate([getattr(table, name) for table in tables]) for name in names})

    def __len__(self) -> int:
        return len(self.score)

    def select(self, rows: np.ndarray) -> Detections:
        """Return the ``rows``, given as a boolean mask or as indices."""
        return Detections(**{name: column[rows] for name, column in vars(self).items()})

    def translate(self, offset_xy: np.ndarray) -> Detections:
        """Return the detections with ``offset_xy`` added to their positions."""
        return replace(self, xy=self.xy + offset_xy)


class TileDetections(NamedTuple):
    candidates: Detections
    """The possibly abnormal nuclei."""
    nuclei: Detections
    """All squamous nuclei."""
    spot_colors: np.ndarray
    """The tile, reduced by `average_spots`."""
    block_mask: np.ndarray
    """For each block of the tile and its halo, whether its nuclei are reported."""
    maps: np.ndarray | None = None
    """The (3, rows, columns) logits around those blocks, or None if there are none."""
    maps_origin_px: tuple[int, int] = (0, 0)
    """The (x, y) in the tile at which ``maps`` start."""


@dataclass(frozen=True)
class NucleusDetector:
    """Finds nuclei with ``backend``, which maps a batch of images to a screener's maps. It is thread-safe."""

    backend: Callable[[np.ndarray], np.ndarray]
    calibration: Calibration = IDENTITY_CALIBRATION
    min_score: float = DEFAULT_MIN_SCORE
    """The lowest calibrated score of a candidate."""
    has_second_stage: bool = False
    """Without one, a second pass of peak detection separates touching nuclei."""

    @classmethod
    def from_model(cls, model: Model, backend: Callable[[np.ndarray], np.ndarray] | None = None) -> NucleusDetector:
        """Return the detector with which the screener ``model`` screens, on ``backend`` or else on the CPU."""
        model.require_kind(SCREENER, "nucleus detection")
        backend = backend or open_backend(model, "cpu")
        if second_stage := model.card.second_stage:
            return cls(backend, min_score=second_stage.candidate_floor, has_second_stage=True)
        return cls(backend, model.card.calibration, get_min_score(model.card.threshold))

    def screen_tile(self, rgb: np.ndarray, core_mask: np.ndarray) -> TileDetections:
        """Detect in the stained blocks of ``rgb``, a tile of whole blocks with a halo of `HALO_PX` on each side.

        ``core_mask`` has a boolean for each block inside the halo, and is false where nothing is to be reported.
        """
        spot_colors = average_spots(rgb)
        block_mask = find_stained_blocks(spot_colors) & np.pad(core_mask, HALO_BLOCKS)
        if not block_mask.any():
            return TileDetections(Detections.create_empty(), Detections.create_empty(), spot_colors, block_mask)
        # The network runs only on the bounding box of those blocks, and its halo.
        column, row, column_count, row_count = cv2.boundingRect(block_mask.view(np.uint8))
        rows = slice(row - HALO_BLOCKS, row + row_count + HALO_BLOCKS)
        columns = slice(column - HALO_BLOCKS, column + column_count + HALO_BLOCKS)
        maps = self._predict_maps(rgb[_convert_to_pixels(rows), _convert_to_pixels(columns)])
        crop_mask = block_mask[rows, columns]
        origin_px = columns.start * BLOCK_SIZE_PX, rows.start * BLOCK_SIZE_PX
        candidates, nuclei = (
            found.select(crop_mask[get_grid_indices(found.xy, BLOCK_SIZE_PX)]).translate(np.array(origin_px))
            for found in (self._decode_candidates(maps), _decode_nuclei(maps))
        )
        return TileDetections(candidates, nuclei, spot_colors, block_mask, maps, origin_px)

    def screen_image(self, rgb: np.ndarray) -> Detections:
        """Return the candidates that screening finds in ``rgb`` as a whole slide, surrounded by background."""
        tile = pad_to_blocks(rgb, HALO_PX)
        core_shape = np.array(tile.shape[:2]) // BLOCK_SIZE_PX - 2 * HALO_BLOCKS
        candidates = self.screen_tile(tile, np.ones(core_shape, bool)).candidates
        return _clip_to_image(candidates.translate(np.array([-HALO_PX, -HALO_PX])), rgb)

    def detect_candidates(self, rgb: np.ndarray) -> Detections:
        """Return the possibly abnormal nuclei of ``rgb`` from one pass, without the halo and the stain gate."""
        return _clip_to_image(self._decode_candidates(self._predict_maps(rgb)), rgb)

    def detect_nuclei(self, rgb: np.ndarray) -> Detections:
        """Return the squamous nuclei of ``rgb``, normal or not."""
        return _clip_to_image(_decode_nuclei(self._predict_maps(rgb)), rgb)

    def detect_seeds(self, rgb: np.ndarray, min_score: float) -> Detections:
        """Return seeds for segmenting ``rgb``: points that reach ``min_score``, uncalibrated, in either map."""
        if not contains_stain(rgb):
            return Detections.create_empty()
        maps = self._predict_maps(rgb)
        peaks = detect_peaks_two_pass(np.maximum(maps[NUCLEUS_CHANNEL], maps[ABNORMAL_CHANNEL]), min_score)
        return _clip_to_image(Detections.from_peaks(peaks, maps), rgb)

    def measure_points(self, rgb: np.ndarray, xy: np.ndarray) -> Detections:
        """Return a row for each of the (n, 2) points ``xy`` of ``rgb``, with the highest logits adjacent to it."""
        maps = np.array([cv2.dilate(logits, np.ones((3, 3), np.uint8)) for logits in self._predict_maps(rgb)])
        map_indices = get_grid_indices(xy.clip(0, np.subtract(rgb.shape[1::-1], 1)), MAP_STRIDE_PX)
        slope, shift = self.calibration
        scores = sigmoid(slope * maps[ABNORMAL_CHANNEL][map_indices].astype(float) + shift)
        return Detections.from_peaks(Peaks(xy, scores, map_indices), maps)

    def _predict_maps(self, rgb: np.ndarray) -> np.ndarray:
        return self.backend(pad_to_blocks(rgb)[None])[0]

    def _decode_candidates(self, maps: np.ndarray) -> Detections:
        detect = detect_peaks if self.has_second_stage else detect_peaks_two_pass
        return Detections.from_peaks(detect(maps[ABNORMAL_CHANNEL], self.min_score, self.calibration), maps)


def get_model_cache_key(model: Model | None = None) -> object:
    """Return a hashable value that differs between models that give different results."""
    return model and (model.directory, model.id, model.card.calibration, model.card.threshold)


@cached(LRUCache(MAX_CACHED_DETECTORS), key=get_model_cache_key, lock=threading.Lock())
def get_cached_detector(model: Model | None = None) -> NucleusDetector:
    """Return the CPU detector of ``model``, by default the bundled screener, which is loaded only once."""
    return NucleusDetector.from_model(model or load_model())


def get_grid_indices(xy: np.ndarray, cell_size_px: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the (n, 2) points ``xy`` in a grid of squares of ``cell_size_px``."""
    columns, rows = (xy // cell_size_px).astype(int).T
    return rows, columns


def _decode_nuclei(maps: np.ndarray) -> Detections:
    return Detections.from_peaks(detect_peaks(maps[NUCLEUS_CHANNEL], MIN_NUCLEUS_SCORE), maps)


def pad_to_blocks(rgb: np.ndarray, halo_px: int = 0) -> np.ndarray:
    """Return ``rgb``, contiguous, extended with background to whole blocks and then by ``halo_px`` on each side."""
    bottom_px, right_px = (halo_px + -size % BLOCK_SIZE_PX for size in rgb.shape[:2])
    if not (bottom_px or right_px):
        return np.ascontiguousarray(rgb)
    return np.pad(rgb, ((halo_px, bottom_px), (halo_px, right_px), (0, 0)), constant_values=255)


def _clip_to_image(detections: Detections, rgb: np.ndarray) -> Detections:
    """Drop the detections in the padding at the right and bottom of ``rgb``."""
    height, width = rgb.shape[:2]
    return detections.select((detections.xy < (width, height)).all(1))


def _convert_to_pixels(blocks: slice) -> slice:
    return slice(blocks.start * BLOCK_SIZE_PX, blocks.stop * BLOCK_SIZE_PX)
