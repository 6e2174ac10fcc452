"""The visible part of the slide: position, magnification, focal plane and captions."""

from typing import Protocol

from psygnal import Signal

from napari_cervix.geometry.box import Box
from napari_cervix.gui.state.keymap import OVERLAYS_KEY
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.slide.slide import Slide

MAGNIFICATION_AT_1_MPP = 10
FIT_FRACTION = 0.95
"""The fraction of the canvas that a fitted box fills."""


class Camera(Protocol):
    """The canvas that displays the slide. Whoever moves it emits `ViewState.moved` and `ViewState.idle`."""

    zoom: float
    """Screen pixels per µm, or per level-0 pixel if the slide has no scale."""
    center: tuple[float, float]
    """(x, y) in level-0 pixels."""

    @property
    def canvas_size(self) -> tuple[int, int]:
        """(width, height) in screen pixels."""


class ViewState:
    """All points and boxes are in level-0 pixel coordinates."""

    moved = Signal()
    idle = Signal()
    """A slide is open and the camera has stopped moving."""
    plane_changed = Signal()
    caption_changed = Signal()
    overlays_toggled = Signal()

    def __init__(self, slide_state: SlideState, camera: Camera) -> None:
        self._slide_state = slide_state
        self._camera = camera
        self.are_overlays_hidden = False
        self._captions: dict[str, str] = {}
        self.plane: int | None = 0
        """The displayed focal plane. None displays the focus stack, with each cell in its sharpest plane."""
        slide_state.slide_changed.connect(self._on_slide_changed)
        slide_state.opened.connect(self._update_slide_captions)

    @property
    def downsample(self) -> float:
        """Level-0 pixels per screen pixel."""
        slide = self._slide_state.slide
        if slide is None:
            return 1
        return 1 / (self._camera.zoom * (slide.mpp or 1.0))

    @property
    def box(self) -> Box:
        """The visible area, which may extend beyond the slide."""
        width, height = self._camera.canvas_size
        x, y = self._camera.center
        return Box.from_center(x, y, width * self.downsample, height * self.downsample)

    @property
    def magnification(self) -> float:
        return self._camera.zoom * MAGNIFICATION_AT_1_MPP

    @property
    def displayed_slide(self) -> Slide | None:
        """The open slide in the displayed focal plane."""
        slide = self._slide_state.slide
        return None if slide is None else slide.select_plane(self.plane)

    @property
    def has_focal_planes(self) -> bool:
        slide = self._slide_state.slide
        return slide is not None and len(slide.planes) > 1

    @property
    def caption(self) -> str:
        """The text for the corner of the canvas."""
        return "\n".join(text for text in self._captions.values() if text)

    def center_on(self, xy: tuple[float, float], magnification: float | None = None) -> None:
        """Center the view on ``xy``, and zoom to ``magnification`` if it is given."""
        if self._slide_state.slide is None:
            return
        if magnification:
            self._camera.zoom = magnification / MAGNIFICATION_AT_1_MPP
        self._camera.center = xy

    def fit_box(self, box: Box, max_magnification: float = 40) -> None:
        """Show all of ``box``, at ``max_magnification`` or less."""
        zoom_factor = min(self.box.width / max(box.width, 1), self.box.height / max(box.height, 1)) * FIT_FRACTION
        self.center_on(box.center, min(max_magnification, self.magnification * zoom_factor))

    def set_plane(self, plane: int | None) -> None:
        """Display the focal plane nearest to ``plane``, or the focus stack if ``plane`` is None."""
        if not self.has_focal_planes:
            return
        if plane is not None:
            plane = self._slide_state.require_slide().clamp_plane(plane)
        if plane != self.plane:
            self.plane = plane
            self.plane_changed.emit()

    def step_plane(self, offset: int) -> None:
        self.set_plane(self.get_plane_at(self.box.center) + offset)

    def toggle_all_in_focus(self) -> None:
        self.set_plane(self.get_plane_at(self.box.center) if self.plane is None else None)

    def get_plane_at(self, xy: tuple[float, float]) -> int:
        """Return the focal plane that is displayed at ``xy``."""
        if self.plane is not None:
            return self.plane
        slide = self._slide_state.slide
        return 0 if slide is None else slide.find_sharpest_plane(*xy)

    def reveal_plane(self, plane: int) -> None:
        """Display ``plane``, unless the focus stack is displayed."""
        if self.plane is not None:
            self.set_plane(plane)

    def set_caption(self, topic: str, text: str) -> None:
        """Set the line of `caption` that belongs to ``topic``. An empty ``text`` removes the line."""
        self._captions[topic] = text
        self.caption_changed.emit()

    def toggle_overlays(self) -> None:
        """Hide everything that is drawn over the slide, or show it again. Opening another slide shows it too."""
        self.are_overlays_hidden = not self.are_overlays_hidden
        caption = f"Overlays are hidden. {OVERLAYS_KEY} shows them." if self.are_overlays_hidden else ""
        self.set_caption("overlays", caption)
        self.overlays_toggled.emit()

    def _on_slide_changed(self) -> None:
        if self.are_overlays_hidden:
            self.toggle_overlays()
        self.plane = 0
        if self._slide_state.slide is not None:
            self.fit_box(self._slide_state.slide.box)

    def _update_slide_captions(self) -> None:
        slide = self._slide_state.slide
        blind_reading = self._slide_state.blind_reading
        self.set_caption("reader", f"Blind reading: {blind_reading.reader_name}" if blind_reading.is_active else "")
        self.set_caption("slide", "SYNTHETIC SLIDE" if slide is not None and slide.is_synthetic else "")


def format_plane(plane: int) -> str:
    """Return the focal ``plane`` with its sign, as in "-1", "0" and "+1"."""
    return f"{plane:+d}" if plane else "0"
