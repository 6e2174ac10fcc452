"""Showing the paired scan over the open one: blended, flickering, or behind a swipe line."""

import math
import uuid
from enum import StrEnum

import cv2
import dask.array as da
import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewer.overlays import LineOverlay, Overlay
from napari_cervix.gui.viewer.slide_layer import SLIDE_LAYER_SETTINGS
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.registration.scan_pairs import PairedScan, get_paired_scan
from napari_cervix.slide.pyramid import Pyramid
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.warping import AlignedReader

FLICKER_INTERVAL_MS = 700


class ComparisonMode(StrEnum):
    OFF = "Off"
    BLEND = "Blend"
    FLICKER = "Flicker"
    SWIPE = "Swipe"


class AlignedScanOverlay(Overlay):
    """The paired scan, warped block by block as it comes into view."""

    swipe_x = math.inf
    """The overlay is transparent to the right of this level-0 x."""

    def show_pyramid(self, pyramid: Pyramid) -> None:
        """Add a layer for ``pyramid``, which is in the open slide's coordinates, just above the slide."""
        levels = [self._create_level_array(pyramid, level_index) for level_index in range(len(pyramid.levels))]
        is_multiscale = len(levels) > 1
        data = levels if is_multiscale else levels[0]
        self._add_layer("image", data, multiscale=is_multiscale, **SLIDE_LAYER_SETTINGS)
        self._move_above_slide()

    def _create_level_array(self, pyramid: Pyramid, level_index: int) -> da.Array:
        level = pyramid.levels[level_index]

        def read_block(block_id: tuple[int, int, int]) -> np.ndarray:
            row, column, _ = block_id
            rgba = cv2.cvtColor(pyramid.read_block(level_index, row, column).rgb, cv2.COLOR_RGB2RGBA)
            pixel_centers_x = column * level.block_width + np.arange(rgba.shape[1]) + 0.5
            alpha = rgba[..., 3]
            alpha[:, pixel_centers_x > self.swipe_x / 2**level_index] = 0
            return rgba

        chunks = da.core.normalize_chunks((level.block_height, level.block_width, 4), (level.height, level.width, 4))
        return da.map_blocks(read_block, chunks=chunks, name=uuid.uuid4().hex, meta=np.empty((0, 0, 0), np.uint8))


class ScanComparison(QObject):
    """Owns the paired scan's slide handle and layer."""

    changed = Signal()

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._view = context.view
        self.overlay = context.create_overlay(AlignedScanOverlay, "Other scan")
        self._swipe_line = context.create_overlay(LineOverlay, "Swipe")
        self._paired_slide: Slide | None = None
        self.mode = ComparisonMode.OFF
        self.fraction = 0.5
        self._is_overlay_opaque = True
        self._flicker_timer = QTimer(self, interval=FLICKER_INTERVAL_MS, timeout=self._toggle_flicker)
        context.subscribe(self, self.close_paired_slide, context.slide_state.closing)
        context.subscribe(self, self._update_swipe_position, context.view.moved)
        context.subscribe(self, self._on_view_idle, context.view.idle)

    @property
    def paired_scan(self) -> PairedScan | None:
        """The stored record of the open slide's other scan."""
        document = self._slide_state.document
        return None if document is None else get_paired_scan(document)

    def close_paired_slide(self) -> None:
        """End the comparison and close the paired scan, which is about to change or is no longer needed."""
        self.overlay.remove_layer()
        if self._paired_slide is not None:
            self._paired_slide.close()
        self._paired_slide = None
        self.set_mode(ComparisonMode.OFF)

    def set_mode(self, mode: ComparisonMode) -> None:
        """Switch to ``mode``, or to OFF if there is no paired scan or it cannot be opened."""
        if mode != ComparisonMode.OFF and self.overlay.layer is None:
            with report_errors():
                self._open_paired_slide()
        self.mode = ComparisonMode.OFF if self.overlay.layer is None else mode
        self._is_overlay_opaque = True
        if self.mode == ComparisonMode.FLICKER:
            self._flicker_timer.start()
        else:
            self._flicker_timer.stop()
        self._redraw_layers()
        self.changed.emit()

    def set_fraction(self, fraction: float) -> None:
        """Show ``fraction`` (0 to 1) of the paired scan: its opacity in BLEND, or of the view's width in SWIPE."""
        self.fraction = fraction
        if self.mode == ComparisonMode.SWIPE:
            self._redraw_layers()
        else:
            self._update_opacity_and_caption()

    def _open_paired_slide(self) -> None:
        slide = self._slide_state.slide
        paired_scan = self.paired_scan
        if slide is None or paired_scan is None:
            return
        if self._paired_slide is None:
            self._paired_slide = paired_scan.open_slide(slide)
        self.overlay.show_pyramid(Pyramid(AlignedReader(self._paired_slide, np.array(paired_scan.matrix), slide)))

    def _toggle_flicker(self) -> None:
        self._is_overlay_opaque = not self._is_overlay_opaque
        self._update_opacity_and_caption()

    def _update_opacity_and_caption(self) -> None:
        paired_scan = self.paired_scan
        layer = self.overlay.layer
        caption = ""
        if paired_scan is not None and layer is not None and self.mode != ComparisonMode.OFF:
            layer.opacity = self.fraction if self.mode == ComparisonMode.BLEND else float(self._is_overlay_opaque)
            caption = self._format_caption(paired_scan)
        self._view.set_caption("comparison", caption)

    def _format_caption(self, paired_scan: PairedScan) -> str:
        if self.mode == ComparisonMode.BLEND:
            return "Both scans"
        shows_inked_scan = paired_scan.is_inked == self._is_overlay_opaque
        scan_name = "Inked scan" if shows_inked_scan else "Clean scan"
        return f"{scan_name} on the left" if self.mode == ComparisonMode.SWIPE else scan_name

    def _update_swipe_position(self) -> None:
        if self.mode == ComparisonMode.SWIPE:
            view_box = self._view.box
            self.overlay.swipe_x = view_box.x + self.fraction * view_box.width
        else:
            self.overlay.swipe_x = math.inf

    def _on_view_idle(self) -> None:
        if self.mode == ComparisonMode.SWIPE:
            self._redraw_layers()

    def _redraw_layers(self) -> None:
        self._update_swipe_position()
        self._update_opacity_and_caption()
        segments = np.empty((0, 2, 2))
        if self.mode == ComparisonMode.SWIPE:
            _, top, _, bottom = self._view.box.bounds
            segments = np.array([[(self.overlay.swipe_x, top), (self.overlay.swipe_x, bottom)]])
        self._swipe_line.draw_segments(segments)
        layer = self.overlay.layer
        if layer is not None:
            # A hidden layer reads nothing, and removing a layer would stall napari.
            self.overlay.set_visible(self.mode != ComparisonMode.OFF)
            layer.refresh(thumbnail=False)
