"""Routing of mouse presses on the canvas to the current tool's gesture."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import napari
import numpy as np

from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.tools import Tool
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.viewer.coordinates import from_world, get_pixel_size
from napari_cervix.gui.viewer.overlays import LineOverlay

LEFT_BUTTON = 1
MAX_CLICK_DISTANCE_PX = 4
"""A press and release further apart than this, in screen pixels, are a drag."""

type Gesture = Generator[None]
"""A generator that napari resumes at each mouse event until the release."""
type GestureHandler = Callable[[Any, np.ndarray], Gesture]


class MouseRouter:
    def __init__(self, viewer: napari.Viewer, slide_state: SlideState, view: ViewState, editor: EditorState) -> None:
        self._viewer = viewer
        self._slide_state = slide_state
        self._view = view
        self._editor = editor
        self._handlers: dict[Tool, GestureHandler] = {}
        self.preview = LineOverlay(viewer, slide_state, view, "Drawing")
        """Displays the shape that is being drawn."""
        viewer.mouse_drag_callbacks.append(self._on_press)

    def register_gesture(self, tool: Tool, handler: GestureHandler) -> None:
        """While ``tool`` is current, call ``handler`` with the event and the level-0 position of each press."""
        self._handlers[tool] = handler

    def get_position(self, event: Any) -> np.ndarray:
        """Return the (x, y) of the napari mouse ``event`` in level-0 pixels."""
        return from_world(event.position, get_pixel_size(self._slide_state.slide))

    def clear_preview(self) -> None:
        self.preview.draw_segments(np.empty((0, 2, 2)))

    def track_drag(
        self, event: Any, on_move: Callable[[np.ndarray], object] | None = None
    ) -> Generator[None, None, bool]:
        """Pass each position of ``event`` to ``on_move`` until the release, and return False if it was only a click.

        Without ``on_move``, the drag pans the view.
        """
        camera = self._viewer.scene.camera
        press_position = np.array(event.pos)
        slide = self._slide_state.slide
        is_drag = False
        camera.mouse_pan = on_move is None
        try:
            yield
            while self._slide_state.slide is slide:
                if np.hypot(*(event.pos - press_position)) > MAX_CLICK_DISTANCE_PX:
                    is_drag = True
                if is_drag and on_move is not None:
                    on_move(self.get_position(event))
                if event.type != "mouse_move":
                    break
                yield
        finally:
            camera.mouse_pan = True
        return is_drag

    def _on_press(self, _: object, event: Any) -> Gesture:
        active_layer = self._viewer.layers.selection.active
        has_layer_tool = active_layer is not None and active_layer.mode != "pan_zoom"
        if self._slide_state.document is None or event.button != LEFT_BUTTON or has_layer_tool:
            return
        start = self.get_position(event)
        if "Shift" in event.modifiers:
            yield from self.track_drag(event, partial(self._pan_view, start))
        elif not event.modifiers:
            yield from self._handlers[self._editor.tool](event, start)

    def _pan_view(self, start: np.ndarray, position: np.ndarray) -> None:
        self._view.center_on(tuple(self._view.box.center + start - position))
