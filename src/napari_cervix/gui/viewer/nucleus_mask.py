"""Where the nuclei in view are, so that rings and label text can avoid them."""

from functools import partial

import numpy as np
from psygnal import Signal

from napari_cervix.geometry.box import Box
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.task_runner import TaskRunner
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.imaging.dark_spots import detect_dark_spots
from napari_cervix.slide.slide import Slide

MIN_MAGNIFICATION = 9.5
"""10x, with a tolerance for rounding. Below it, a nucleus is hardly wider than a line."""
MASK_MPP = 1.0
MIN_RING_FRACTION = 1 / 12
"""A ring that would keep fewer of its segments is drawn whole, so that it still shows in a crowded group."""


class NucleusMask:
    """Computed on a worker thread, and only for a view in which it is queried. Until then, it contains no nucleus."""

    changed = Signal()

    def __init__(self, slide_state: SlideState, view: ViewState, task_runner: TaskRunner) -> None:
        self._view = view
        self._task_runner = task_runner
        self._clear_mask()
        slide_state.closing.connect(self._clear_mask)

    def contains_points(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of the level-0 ``points``, of shape (..., 2), is on a nucleus."""
        is_on_nucleus = np.zeros(points.shape[:-1], bool)
        if not points.size or self._view.magnification < MIN_MAGNIFICATION:
            return is_on_nucleus
        self._request_mask()
        pixels = np.floor(points / self._step - self._origin).astype(int)
        is_inside = ((pixels >= 0) & (pixels < self._mask.shape[::-1])).all(-1)
        columns, rows = pixels[is_inside].T
        is_on_nucleus[is_inside] = self._mask[rows, columns]
        return is_on_nucleus

    def select_clear_segments(self, segments: np.ndarray, segments_per_ring: int) -> np.ndarray:
        """Return which of ``segments``, the (n, 2, 2) edges of consecutive rings, to draw: those on no nucleus."""
        points = np.concatenate([segments, segments.mean(1, keepdims=True)], axis=1)
        is_clear = ~self.contains_points(points).any(1).reshape(-1, segments_per_ring)
        is_clear[is_clear.mean(1) < MIN_RING_FRACTION] = True
        return is_clear.ravel()

    def _clear_mask(self) -> None:
        self._requested_view: tuple[Box, int | None] | None = None
        self._mask: np.ndarray = np.zeros((0, 0), bool)
        self._origin = (0, 0)
        self._step = 1

    def _request_mask(self) -> None:
        slide = self._view.displayed_slide
        current_view = self._view.box, self._view.plane
        if slide is None or not slide.mpp or current_view == self._requested_view:
            return
        self._requested_view = current_view
        box = self._view.box.clip_to(slide.box)
        if not box.is_empty:
            self._task_runner.submit_task(partial(_compute_mask, slide, box), self._set_mask)

    def _set_mask(self, result: tuple[np.ndarray, tuple[int, int], int]) -> None:
        self._mask, self._origin, self._step = result
        self.changed.emit()


def _compute_mask(slide: Slide, box: Box) -> tuple[np.ndarray, tuple[int, int], int]:
    """Return the mask of ``box``, the (x, y) of its first pixel in its pyramid level, and that level's downsample."""
    mpp = slide.require_mpp()
    level = slide.pyramid.choose_level(MASK_MPP / mpp)
    step = 2**level
    x, y, width, height = (int(value) // step for value in box)
    rgb = slide.pyramid.read_region(level, x, y, width + 1, height + 1, slide.background_color).rgb
    return detect_dark_spots(rgb, mpp * step), (x, y), step
