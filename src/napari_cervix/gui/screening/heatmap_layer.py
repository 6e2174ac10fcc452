"""The napari layers that show the screening heatmap."""

import math

import numpy as np
from napari.utils.colormaps import Colormap
from qtpy.QtCore import QObject

from napari_cervix.geometry.box import Box
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewer.overlays import ImageOverlay
from napari_cervix.screening.heatmap import (
    MAX_LEVEL,
    OUTLINE_WIDTH_PX,
    UNSCREENED_COLOR,
    create_color_table,
    quantize_scores,
    render_outlines,
    resample_by_maximum,
)

VEIL_OPACITY = 0.5
VIEW_MARGIN_FRACTION = 1 / 8
FADE_MAGNIFICATIONS = (10, 20)
FADE_FACTORS = (1, 0.15)
"""The fill fades at the magnifications at which chromatin is read. The outlines remain."""
THRESHOLD_TOLERANCE = 1e-6
"""A score at the lower contrast limit is transparent, but one at the threshold is a finding."""


class HeatmapLayer(QObject):
    """Draws the heatmap of `ScreeningState` as three layers, which are shown and hidden together.

    `overlay` holds the scores, so napari's colormaps apply to it. The veil over unscreened areas depends on no
    colormap. The outlines have a constant width on screen, so they are rendered for each view.
    """

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._screening = context.screening
        self._view = context.view
        self.overlay = context.create_overlay(ImageOverlay, "Heatmap")
        self.outline_overlay = context.create_overlay(ImageOverlay, "Heatmap outlines")
        self.veil_overlay = context.create_overlay(ImageOverlay, "Not screened")
        self._veiled_heatmap: np.ndarray | None = None
        self._veil: np.ndarray | None = None
        self._applied_opacity = 0.0
        context.subscribe(self, self._draw_heatmap, context.screening.changed)
        context.subscribe(self, self._on_view_idle, context.view.idle)
        for overlay in (self.overlay, self.outline_overlay, self.veil_overlay):
            context.subscribe(self, self._screening.set_heatmap_visible, overlay.visibility_toggled)

    def _draw_heatmap(self) -> None:
        screening = self._screening
        if screening.heatmap is None:
            return
        is_new_layer = self.overlay.layer is None
        self._applied_opacity = self._compute_opacity()
        self.overlay.draw_image(
            screening.heatmap,
            self._applied_opacity,
            screening.is_heatmap_visible,
            colormap=Colormap(create_color_table()[1:] / 255, name="screening score", low_color="transparent"),
            contrast_limits=(0, 1),
        )
        self.overlay.layer.contrast_limits = (max(screening.threshold - THRESHOLD_TOLERANCE, 0), 1)
        if is_new_layer:
            self.overlay.layer.events.colormap.connect(self._on_colormap_changed)
        self._draw_outlines()
        self._draw_veil(screening.heatmap)

    def _compute_opacity(self) -> float:
        return self._screening.opacity * float(np.interp(self._view.magnification, FADE_MAGNIFICATIONS, FADE_FACTORS))

    def _on_view_idle(self) -> None:
        if self.overlay.layer is None:
            return
        # Panning keeps an opacity that the user set in napari's layer controls.
        if self._compute_opacity() != self._applied_opacity:
            self._applied_opacity = self._compute_opacity()
            self.overlay.layer.opacity = self._applied_opacity
        self._draw_outlines()

    def _on_colormap_changed(self) -> None:
        """Replace a colormap that would tint the scores below the threshold with a copy that does not."""
        layer = self.overlay.layer
        colormap = layer.colormap
        if colormap.low_color is None:
            colors = colormap.map(np.linspace(0, 1, MAX_LEVEL))
            layer.colormap = Colormap(colors, name=f"{colormap.name} above threshold", low_color="transparent")
        self._draw_outlines()

    def _draw_outlines(self) -> None:
        heatmap = self._screening.heatmap
        slide_box = self._slide_state.require_slide().box
        box = self._view.box.expand(self._view.box.width * VIEW_MARGIN_FRACTION).clip_to(slide_box)
        self.outline_overlay.set_visible(self._screening.is_heatmap_visible)
        if heatmap is None or box.is_empty or not self._screening.is_heatmap_visible:
            return
        scale_y, scale_x = np.divide(heatmap.shape, (slide_box.height, slide_box.width))
        heatmap_box = Box(box.x * scale_x, box.y * scale_y, box.width * scale_x, box.height * scale_y)
        step = OUTLINE_WIDTH_PX * self._view.downsample
        scores = resample_by_maximum(heatmap, heatmap_box, math.ceil(box.width / step), math.ceil(box.height / step))
        color_table = (self.overlay.layer.colormap.map(np.linspace(0, 1, MAX_LEVEL + 1)) * 255).astype(np.uint8)
        rgba = render_outlines(quantize_scores(scores, self._screening.threshold), color_table)
        self.outline_overlay.draw_image(rgba, opacity=1, is_visible=True, box=box)

    def _draw_veil(self, heatmap: np.ndarray) -> None:
        if heatmap is not self._veiled_heatmap:
            self._veiled_heatmap = heatmap
            is_unscreened = np.isnan(heatmap)
            self._veil = None
            if is_unscreened.any():
                self._veil = is_unscreened[..., None] * np.array((*UNSCREENED_COLOR, 255), np.uint8)
        if self._veil is None:
            self.veil_overlay.remove_layer()
        else:
            self.veil_overlay.draw_image(self._veil, VEIL_OPACITY, self._screening.is_heatmap_visible)
