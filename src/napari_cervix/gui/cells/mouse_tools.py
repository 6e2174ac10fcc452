"""The mouse gestures of the Cells tab's tools."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from napari_cervix.annotations.shape_edits import create_brush_stroke
from napari_cervix.geometry.shapes import extract_edges
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.cell_editing import CellEditor
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.state.tools import Tool
from napari_cervix.gui.viewer.mouse_router import Gesture
from napari_cervix.gui.viewer.overlays import create_ring_segments
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.inference.nucleus_detector import get_cached_detector

BRUSH_TOOLS = (Tool.BRUSH, Tool.ERASER)
CURSOR_VERTEX_COUNT = 24


class SegmentationTools(QObject):
    """Turns each click or stroke into one call of `CellEditor`."""

    def __init__(self, context: AppContext, detection_layer: DetectionLayer) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._view = context.view
        self._editor = context.editor
        self._mouse = context.mouse
        self._prefetch_runner = context.create_task_runner()
        self.cell_editor = CellEditor(context, detection_layer)
        self.brush_radius_px = 10
        """In screen pixels."""
        self.edits_nucleus = False
        self._mouse.register_gesture(Tool.OUTLINE, self._track_click)
        stroke_handlers: dict[Tool, Callable[[np.ndarray], None]] = {
            Tool.BRUSH: partial(self.paint_stroke, erase=False),
            Tool.ERASER: partial(self.paint_stroke, erase=True),
            Tool.MERGE: self.cell_editor.merge_crossed_cells,
            Tool.SPLIT: self.cell_editor.split_crossed_cell,
        }
        for tool, on_finish in stroke_handlers.items():
            self._mouse.register_gesture(tool, partial(self._track_stroke, on_finish))
        context.viewer.mouse_move_callbacks.append(self._draw_brush_cursor)
        context.subscribe(self, self._prefetch_detector, context.editor.changed)

    def paint_stroke(self, path: np.ndarray, erase: bool) -> None:
        """Paint along the (n, 2) level-0 ``path`` with the current brush, or erase along it if ``erase``."""
        self.cell_editor.paint_stroke(path, self.brush_radius_px * self._view.downsample, erase, self.edits_nucleus)

    def _track_click(self, event: Any, start_xy: np.ndarray) -> Gesture:
        is_drag = yield from self._mouse.track_drag(event)
        if not is_drag:
            with report_errors():
                self.cell_editor.outline_cell(start_xy)

    def _track_stroke(self, on_finish: Callable[[np.ndarray], None], event: Any, start_xy: np.ndarray) -> Gesture:
        slide = self._slide_state.slide
        path = [start_xy]
        screen_radius_px = self.brush_radius_px if self._editor.tool in BRUSH_TOOLS else 1
        radius_px = screen_radius_px * self._view.downsample

        def extend_path(xy: np.ndarray) -> None:
            path.append(xy)
            edges, _ = extract_edges(create_brush_stroke(np.array(path), radius_px))
            self._mouse.preview.draw_segments(edges)

        yield from self._mouse.track_drag(event, extend_path)
        if self._slide_state.slide is slide:
            on_finish(np.array(path))
            self._mouse.clear_preview()

    def _draw_brush_cursor(self, _viewer: object, event: Any) -> None:
        if self._editor.tool in BRUSH_TOOLS and self._slide_state.slide and not event.is_dragging:
            centers = self._mouse.get_position(event)[np.newaxis]
            segments = create_ring_segments(centers, self.brush_radius_px * self._view.downsample, CURSOR_VERTEX_COUNT)
            self._mouse.preview.draw_segments(segments, width_px=1)

    def _prefetch_detector(self) -> None:
        """Load the network on a worker thread, so that the first click does not stall the window."""
        if self._editor.tool == Tool.OUTLINE:
            self._prefetch_runner.submit_task(
                lambda: get_cached_detector(load_selected_screener()), lambda _detector: None
            )
