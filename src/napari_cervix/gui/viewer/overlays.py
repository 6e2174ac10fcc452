"""Layers drawn over the slide. They only display data, which is never read back from them."""

from typing import Any

import napari
import numpy as np
from psygnal import Signal

from napari_cervix.geometry.box import Box
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.viewer.coordinates import get_layer_transform, to_data
from napari_cervix.gui.viewer.napari_private_api import block_layer_updates
from napari_cervix.gui.viewer.slide_layer import SLIDE_METADATA_KEY

OVERLAY_METADATA_KEY = "cervix_overlay"


class Overlay:
    """A layer that is added when it is first drawn, and removed when the document closes."""

    visibility_toggled = Signal(bool)
    """The user showed or hid the layer in napari's layer list."""

    def __init__(self, viewer: napari.Viewer, slide_state: SlideState, view: ViewState, name: str) -> None:
        self._viewer = viewer
        self._slide_state = slide_state
        self._view = view
        self._name = name
        self._layer: Any = None
        self._is_visible = True
        slide_state.closing.connect(self.remove_layer)
        view.overlays_toggled.connect(self._apply_visibility)

    @property
    def layer(self) -> Any:
        """The napari layer, or None while it is not in the viewer."""
        return self._layer if self._layer is not None and self._layer in self._viewer.layers else None

    def remove_layer(self) -> None:
        if self.layer is not None:
            self._viewer.layers.remove(self._layer)
        self._layer = None
        self._is_visible = True

    def set_visible(self, is_visible: bool) -> None:
        """Show the layer if ``is_visible`` and the view does not hide all overlays, or else hide it."""
        self._is_visible = is_visible
        self._apply_visibility()

    @property
    def _should_display(self) -> bool:
        return self._is_visible and not self._view.are_overlays_hidden

    def _apply_visibility(self) -> None:
        if self.layer is not None and self._layer.visible != self._should_display:
            self._layer.visible = self._should_display

    def _on_layer_visibility_changed(self) -> None:
        if self._layer is None or self._layer.visible == self._should_display:
            return
        self._is_visible = self._layer.visible
        if self._view.are_overlays_hidden:
            self._view.toggle_overlays()
        self.visibility_toggled.emit(self._is_visible)

    def _add_layer(
        self, layer_type: str, data: Any, shape: tuple[int, ...] | None = None, box: Box | None = None, **settings: Any
    ) -> None:
        """Add a read-only layer of ``layer_type``. ``shape`` and ``box`` are those of `get_layer_transform`."""
        slide = self._slide_state.require_slide()
        active_layer = self._viewer.layers.selection.active
        add_layer = getattr(self._viewer, f"add_{layer_type}")
        self._layer = add_layer(
            data,
            name=self._name,
            metadata={OVERLAY_METADATA_KEY: slide},
            blending="translucent_no_depth",
            **settings,
            **get_layer_transform(slide, shape, box),
        )
        self._layer.editable = False
        self._layer.events.visible.connect(self._on_layer_visibility_changed)
        self._apply_visibility()
        self._viewer.layers.selection.active = active_layer

    def _move_above_slide(self) -> None:
        layers = self._viewer.layers
        for index, layer in enumerate(layers):
            if layer.metadata.get(SLIDE_METADATA_KEY) is self._slide_state.slide:
                layers.move(layers.index(self._layer), index + 1)
                return


class LineOverlay(Overlay):
    """Line segments. A Vectors layer draws thousands at once, whereas Shapes would triangulate each outline."""

    def draw_segments(self, segments: np.ndarray, colors: Any = "black", width_px: float = 2) -> None:
        """Draw ``segments``, of shape (n, 2, 2) in level-0 pixels, ``width_px`` screen pixels wide.

        ``colors`` is one color, or one RGBA row per segment.
        """
        if self.layer is None and not len(segments):
            return
        vectors = np.diff(to_data(segments), axis=1, prepend=0)
        if self.layer is None:
            self._add_layer("vectors", vectors, vector_style="line", opacity=1)
        # Until the refresh, the layer's slice has the old length, and a listener would index out of range.
        with block_layer_updates(self._layer):
            self._layer.data = vectors
            self._layer.edge_width = width_px * self._view.downsample
            if len(segments):
                self._layer.edge_color = colors
        self._layer.refresh(thumbnail=False)


class TextOverlay(Overlay):
    def draw_texts(self, points: np.ndarray, texts: list[str]) -> None:
        """Draw each of ``texts`` centered on its row of ``points``, of shape (n, 2) in level-0 pixels."""
        if self.layer is None and not texts:
            return
        if self.layer is None:
            text_style = {"color": "black", "size": 9, "anchor": "center"}
            self._add_layer("points", np.empty((0, 2)), face_color="transparent", border_width=0, text=text_style)
        with block_layer_updates(self._layer), self._layer.text.events.blocker_all():
            self._layer.data = to_data(points)
            self._layer.text.string = {"array": texts, "default": "", "encoding_type": "ManualStringEncoding"}
        self._layer.refresh(thumbnail=False)


class ImageOverlay(Overlay):
    def draw_image(
        self, image: np.ndarray, opacity: float, is_visible: bool, box: Box | None = None, **settings: Any
    ) -> None:
        """Display ``image``, RGB(A) or scalar, directly above the slide layer. It spans ``box``, by default the slide.

        ``settings`` are further arguments of napari's ``add_image``, and apply only when the layer is added.
        """
        if self.layer is None:
            self._add_layer("image", image, image.shape, box, rgb=image.ndim == 3, **settings)
            self._move_above_slide()
        elif image is not self._layer.data:
            transform = get_layer_transform(self._slide_state.require_slide(), image.shape, box)
            self._layer.data = image
            self._layer.scale = transform["scale"]
            self._layer.translate = transform["translate"]
        self._layer.opacity = opacity
        self.set_visible(is_visible)


def create_ring_segments(centers: np.ndarray, radius: float, vertex_count: int = 4) -> np.ndarray:
    """Return the (n * ``vertex_count``, 2, 2) edges of a regular polygon of ``radius`` around each of n ``centers``."""
    angles = (np.arange(vertex_count)[:, None] + (0.5, 1.5)) * 2 * np.pi / vertex_count
    offsets = radius * np.stack([np.cos(angles), np.sin(angles)], -1)
    return (centers[:, None, None] + offsets).reshape(-1, 2, 2)
