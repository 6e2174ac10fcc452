"""The dashed ring around the finding under review."""

import numpy as np
from qtpy.QtCore import QObject

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewer.overlays import LineOverlay, create_ring_segments

CURRENT_FINDING_COLOR = "#00a651"
RING_RADIUS_UM = 30
MIN_RING_RADIUS_PX = 12
"""In screen pixels, so that the ring stays visible at low magnification."""
RING_VERTEX_COUNT = 32
RING_WIDTH_PX = 3


class FindingMarker(QObject):
    """Draws a ring around the current finding of `ReviewState`."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._context = context
        self.overlay = context.create_overlay(LineOverlay, "Finding")
        context.subscribe(self, self._draw_ring, context.review.changed)
        context.subscribe(self, self._on_view_idle, context.view.idle, context.nucleus_mask.changed)

    def _on_view_idle(self) -> None:
        if self._context.review.current_finding is not None:
            self._draw_ring()

    def _draw_ring(self) -> None:
        finding = self._context.review.current_finding
        slide = self._context.slide_state.slide
        if finding is None or slide is None:
            self.overlay.draw_segments(np.empty((0, 2, 2)))
            return
        radius = max(RING_RADIUS_UM / (slide.mpp or 1), MIN_RING_RADIUS_PX * self._context.view.downsample)
        segments = create_ring_segments(np.array([[finding.x, finding.y]]), radius, RING_VERTEX_COUNT)
        dashes = segments[::2]
        is_clear = self._context.nucleus_mask.select_clear_segments(dashes, len(dashes))
        self.overlay.draw_segments(dashes[is_clear], CURRENT_FINDING_COLOR, RING_WIDTH_PX)
