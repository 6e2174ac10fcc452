"""The mouse tools that select, draw, move and reshape annotations, and the ruler."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
import shapely
from psygnal import Signal

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.geometry.shapes import create_box, create_ellipse, create_polygon, extract_edges
from napari_cervix.gui.annotation.annotation_layer import RING_RADIUS_UM
from napari_cervix.gui.annotation.drag_edits import PICK_TOLERANCE_PX, find_drag_edit
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.tools import Tool
from napari_cervix.gui.viewer.mouse_router import Gesture
from napari_cervix.gui.viewer.overlays import create_ring_segments

MIN_POLYGON_VERTEX_COUNT = 3


class DrawingTools:
    """Positions are level-0 (x, y). Edits use the stored float64 geometry, so untouched vertices are not rounded."""

    vertices_changed = Signal()

    def __init__(self, context: AppContext) -> None:
        self._slide_state = context.slide_state
        self._view = context.view
        self._editor = context.editor
        self._mouse = context.mouse
        self._previous_tool = self._editor.tool
        self.polygon_vertices: list[np.ndarray] = []
        """The vertices of the unfinished polygon."""
        for tool in (Tool.SELECT, Tool.POINT, Tool.POLYGON):
            self._mouse.register_gesture(tool, self._handle_click_or_edit)
        self._mouse.register_gesture(Tool.FREEHAND, self._draw_freehand)
        self._mouse.register_gesture(Tool.BOX, self._draw_box)
        self._mouse.register_gesture(Tool.ELLIPSE, self._draw_ellipse)
        self._mouse.register_gesture(Tool.RULER, self._drag_ruler)
        self._editor.changed.connect(self._on_editor_changed)
        context.viewer.mouse_move_callbacks.append(self._on_hover)
        # napari zooms on a double click, which would move the view at the end of each polygon.
        self._napari_double_click_callbacks = list(context.viewer.mouse_double_click_callbacks)
        context.viewer.mouse_double_click_callbacks[:] = [self._on_double_click]

    def finish_polygon(self) -> None:
        """Save the unfinished polygon, if it encloses an area."""
        vertices = np.reshape(self.polygon_vertices, (-1, 2))
        self.cancel_drawing()
        self._editor.save_annotation(self._editor.create_annotation(create_polygon(vertices)))

    def cancel_drawing(self) -> None:
        """Discard the unfinished polygon, the preview and the ruler's measurement."""
        self.polygon_vertices = []
        self._mouse.clear_preview()
        self._view.set_caption("ruler", "")
        self.vertices_changed.emit()

    def remove_last_vertex(self) -> None:
        self.polygon_vertices.pop()
        self._preview_path(self.polygon_vertices)
        self.vertices_changed.emit()

    def _on_editor_changed(self) -> None:
        if self._previous_tool != self._editor.tool:
            self._previous_tool = self._editor.tool
            self.finish_polygon()

    def _on_hover(self, _: object, event: Any) -> None:
        if self.polygon_vertices:
            self._preview_path([*self.polygon_vertices, self._mouse.get_position(event)])

    def _on_double_click(self, viewer: object, event: Any) -> None:
        if self.polygon_vertices:
            self.finish_polygon()
        elif self._editor.tool == Tool.SELECT:
            for callback in self._napari_double_click_callbacks:
                callback(viewer, event)

    def _handle_click_or_edit(self, event: Any, start: np.ndarray) -> Gesture:
        # Only the selected annotation can be dragged, so that panning never moves one by accident.
        annotation = self._editor.selected_annotation
        edit = None if annotation is None else find_drag_edit(annotation, start, self._view.downsample)
        if edit is None:
            is_drag = yield from self._mouse.track_drag(event)
        else:
            is_drag = yield from self._drag_annotation(event, edit)
        if not is_drag:
            self._handle_click(start)

    def _handle_click(self, position: np.ndarray) -> None:
        document = self._slide_state.document
        tolerance = PICK_TOLERANCE_PX * self._view.downsample
        if self._editor.tool == Tool.POINT:
            self._editor.save_annotation(self._editor.create_annotation(shapely.Point(position)))
        elif self._editor.tool == Tool.POLYGON:
            self._add_vertex(position, tolerance)
        elif document is not None:
            x, y = position
            self._editor.select_annotation(_pick_annotation(document, x, y, tolerance))

    def _add_vertex(self, position: np.ndarray, tolerance: float) -> None:
        """Append ``position`` to the polygon, or finish it if that is within ``tolerance`` of the first vertex."""
        vertices = self.polygon_vertices
        if len(vertices) >= MIN_POLYGON_VERTEX_COUNT and np.hypot(*(position - vertices[0])) <= tolerance:
            self.finish_polygon()
            return
        vertices.append(position)
        self._preview_path(vertices)
        self.vertices_changed.emit()

    def _draw_box(self, event: Any, start: np.ndarray) -> Gesture:
        yield from self._drag_annotation(
            event, lambda end: self._editor.create_annotation(create_box(start, end), shape_type="box")
        )

    def _draw_ellipse(self, event: Any, start: np.ndarray) -> Gesture:
        yield from self._drag_annotation(
            event, lambda end: self._editor.create_annotation(create_ellipse(start, end), shape_type="ellipse")
        )

    def _drag_annotation(
        self, event: Any, create_annotation: Callable[[np.ndarray], Annotation]
    ) -> Generator[None, None, bool]:
        """Preview ``create_annotation(position)`` during a drag, save it on release, and return False for a click."""

        def preview_annotation(position: np.ndarray) -> None:
            edges, _ = extract_edges(create_annotation(position).geometry)
            if not len(edges):
                edges = create_ring_segments(position[None], 8 * self._view.downsample, vertex_count=12)
            self._mouse.preview.draw_segments(edges)

        is_drag = yield from self._mouse.track_drag(event, preview_annotation)
        if is_drag:
            self._editor.save_annotation(create_annotation(self._mouse.get_position(event)))
            self.cancel_drawing()
        return is_drag

    def _draw_freehand(self, event: Any, start: np.ndarray) -> Gesture:
        path = [start]

        def extend_path(position: np.ndarray) -> None:
            path.append(position)
            self._preview_path(path)

        if (yield from self._mouse.track_drag(event, extend_path)):
            polygon = shapely.simplify(create_polygon(np.array(path)), self._view.downsample / 2)
            self._editor.save_annotation(self._editor.create_annotation(polygon))
            self.cancel_drawing()

    def _preview_path(self, path: list[np.ndarray]) -> None:
        points = np.reshape(path, (-1, 2))
        start_marker = create_ring_segments(points[:1], 4 * self._view.downsample)
        edges = np.stack([points[:-1], points[1:]], axis=1)
        self._mouse.preview.draw_segments(np.concatenate([start_marker, edges]))

    def _drag_ruler(self, event: Any, start: np.ndarray) -> Gesture:
        yield from self._mouse.track_drag(event, partial(self._show_distance, start))

    def _show_distance(self, start: np.ndarray, end: np.ndarray) -> None:
        slide = self._slide_state.require_slide()
        endpoints = np.array([start, end])
        endpoint_markers = create_ring_segments(endpoints, 3 * self._view.downsample)
        self._mouse.preview.draw_segments(np.concatenate([endpoints[None], endpoint_markers]))
        if slide.mpp:
            self._view.set_caption("ruler", f"{np.hypot(*(end - start) * slide.mpp_xy):,.1f} µm")
        else:
            self._view.set_caption("ruler", f"{np.hypot(*(end - start)):,.0f} pixels")


def _pick_annotation(document: Document, x: float, y: float, tolerance: float) -> Annotation | None:
    """Return the annotation within ``tolerance`` of (``x``, ``y``). A point is also picked anywhere in its ring."""
    annotation = document.find_annotation_at(x, y, tolerance)
    mpp = document.slide.mpp
    if mpp and (annotation is None or annotation.kind != "cell"):
        nearby = document.find_annotation_at(x, y, tolerance + RING_RADIUS_UM / mpp)
        if nearby is not None and nearby.geometry.geom_type == "Point":
            return nearby
    return annotation
