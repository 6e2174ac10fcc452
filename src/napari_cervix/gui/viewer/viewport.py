"""The connection between `ViewState` and napari's camera and canvas."""

import napari
from qtpy.QtCore import QObject, QTimer

from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.viewer.coordinates import from_world, get_pixel_size, to_world

IDLE_DELAY_MS = 60


class NapariCamera:
    """The `Camera` of a napari viewer."""

    def __init__(self, viewer: napari.Viewer, slide_state: SlideState) -> None:
        self._camera = viewer.scene.camera
        self._canvas = viewer.canvas
        self._slide_state = slide_state

    @property
    def zoom(self) -> float:
        return self._camera.zoom

    @zoom.setter
    def zoom(self, zoom: float) -> None:
        self._camera.zoom = zoom

    @property
    def center(self) -> tuple[float, float]:
        x, y = from_world(self._camera.center, get_pixel_size(self._slide_state.slide)).tolist()
        return x, y

    @center.setter
    def center(self, xy: tuple[float, float]) -> None:
        self._camera.center = (0, *to_world(xy, get_pixel_size(self._slide_state.slide)))

    @property
    def canvas_size(self) -> tuple[int, int]:
        height, width = self._canvas.size
        return width, height


class Viewport(QObject):
    """Emits the view's `moved` and `idle` signals, and displays its caption and the scale bar."""

    def __init__(self, parent: QObject, viewer: napari.Viewer, slide_state: SlideState, view: ViewState) -> None:
        super().__init__(parent)
        self._canvas = viewer.canvas
        self._slide_state = slide_state
        self._view = view
        self._idle_timer = QTimer(self, singleShot=True, interval=IDLE_DELAY_MS, timeout=self._emit_idle)
        camera_events = viewer.scene.camera.events
        for event in (camera_events.center, camera_events.zoom, viewer.canvas.events.size):
            event.connect(self._on_camera_moved)
        slide_state.slide_changed.connect(self._update_scale_bar)
        view.caption_changed.connect(self._update_caption)

    def _on_camera_moved(self) -> None:
        self._view.moved.emit()
        self._idle_timer.start()

    def _emit_idle(self) -> None:
        if self._slide_state.slide is not None:
            self._view.idle.emit()

    def _update_scale_bar(self) -> None:
        slide = self._slide_state.slide
        self._canvas.overlays.scale_bar.visible = bool(slide and slide.mpp)

    def _update_caption(self) -> None:
        text_overlay = self._canvas.overlays.text
        text_overlay.text = self._view.caption
        text_overlay.visible = bool(text_overlay.text)
