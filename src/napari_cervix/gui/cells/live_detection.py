"""Detecting the cells in the view while the user pans or moves the edge threshold, with an image of the stages."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from qtpy.QtCore import QObject

from napari_cervix.cells.measurements import SEGMENTATION_MPP
from napari_cervix.cells.options import CellOptions
from napari_cervix.cells.pipeline import store_cells
from napari_cervix.cells.segmenters.base import CellSegmenter
from napari_cervix.cells.segmenters.registry import create_segmenter, get_segmenter_class
from napari_cervix.cells.segmenters.visualization import render_stages
from napari_cervix.cells.store import CellStore
from napari_cervix.geometry.box import Box
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.viewer.overlays import ImageOverlay
from napari_cervix.models.directory import Model
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

MIN_LIVE_MAGNIFICATION = 9.5
"""10x, with a tolerance for rounding."""


@dataclass(frozen=True)
class _StagesImage:
    rgba: np.ndarray
    box: Box


class LiveDetection(QObject):
    """Segments the view on a worker thread, stores the cells, and reloads the `DetectionLayer`."""

    def __init__(self, context: AppContext, detection_layer: DetectionLayer) -> None:
        super().__init__(context.window)
        self._view = context.view
        self._detection_layer = detection_layer
        self._task_runner = context.create_task_runner("Detecting cells…")
        self.overlay = context.create_overlay(ImageOverlay, "Detection stages")
        self.segmenter: CellSegmenter | None = None
        """Cached while it covers the view, so that another edge threshold reuses its superpixels."""
        self._segmenter_model: Model | None = None
        context.subscribe(self, self.stop, context.slide_state.closing)

    @property
    def is_busy(self) -> bool:
        """Whether a view is being segmented."""
        return self._task_runner.is_busy

    def detect_in_view(self, options: CellOptions, show_superpixels: bool, show_graph: bool) -> bool:
        """Start detection with ``options``, drawing the superpixels if ``show_superpixels`` and the graph likewise.

        Return False, and start nothing, if the magnification is too low or the slide has no scale.
        """
        if not (show_superpixels or show_graph):
            self.overlay.remove_layer()
        slide = self._view.displayed_slide
        if slide is None or not slide.mpp or self._view.magnification < MIN_LIVE_MAGNIFICATION:
            return False
        max_size_px = get_segmenter_class(options.method).MAX_TILE_SIZE_PX * SEGMENTATION_MPP / slide.mpp
        view_box = self._view.box
        box = view_box.clip_to(Box.from_center(*view_box.center, max_size_px, max_size_px)).clip_to(slide.box)
        if not box.is_empty:
            task = partial(self._detect_cells, slide, box, options, show_superpixels, show_graph)
            self._task_runner.submit_task(task, self._show_result)
        return True

    def stop(self) -> None:
        """Discard any pending result, the image of the stages and the cached segmenter."""
        self._task_runner.cancel_pending_task()
        self.overlay.remove_layer()
        self.segmenter = None

    def _detect_cells(
        self, slide: Slide, box: Box, options: CellOptions, show_superpixels: bool, show_graph: bool
    ) -> _StagesImage | None:
        # Raises for a slide whose scale is too coarse for segmentation.
        ResampledSlide.create_for_analysis(slide, SEGMENTATION_MPP)
        screener = load_selected_screener()
        segmenter = self._get_segmenter(options.method, slide, box, screener)
        edge_threshold = options.resolved_edge_threshold
        cells = segmenter.segment_cells(edge_threshold)
        store_cells(CellStore(slide), shapely.box(*segmenter.box.bounds), cells, options, screener)
        if not (show_superpixels or show_graph):
            return None
        return _StagesImage(render_stages(segmenter, edge_threshold, show_superpixels, show_graph), segmenter.read_box)

    def _get_segmenter(self, method: str, slide: Slide, box: Box, screener: Model | None) -> CellSegmenter:
        # A local name, because `stop` may clear the attribute from the GUI thread.
        segmenter = self.segmenter
        if (
            isinstance(segmenter, get_segmenter_class(method))
            and segmenter.slide is slide
            and segmenter.box.expand(1).contains_box(box)
            and self._segmenter_model is screener
        ):
            return segmenter
        segmenter = create_segmenter(method, slide, box, screener)
        self.segmenter = segmenter
        self._segmenter_model = screener
        return segmenter

    def _show_result(self, stages_image: _StagesImage | None) -> None:
        if stages_image is not None:
            self.overlay.draw_image(stages_image.rgba, opacity=1, is_visible=True, box=stages_image.box)
        self._detection_layer.reload_listing()
