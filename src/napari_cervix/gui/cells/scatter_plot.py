"""A log-log scatter plot of N:C ratio against nuclear area.

The points are binned into an image: pyqtgraph's scatter item blocks the window for a second on 200,000 cells.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QWidget

from napari_cervix.gui.widgets.controls import convert_to_qimage

# Each axis ends at its first and last tick.
AREA_TICKS_UM2 = (10, 20, 50, 100, 200, 500)
RATIO_TICKS = (0.01, 0.03, 0.1, 0.3, 1)
DETECTED_CELL_RGB = (0, 133, 122)
MARKER_RADIUS_PX = 2
MARKER_SIZE_PX = 2 * MARKER_RADIUS_PX + 1
MAX_CLICK_DISTANCE_PX = 12


class CellScatterPlot(QWidget):
    """Detected cells are drawn as a density, and annotated cells as squares. A click selects the nearest cell."""

    cell_selected = Signal(int)

    def __init__(self) -> None:
        tooltip = "Small dots are detected cells, large ones labelled cells. Click one to go to it"
        super().__init__(minimumHeight=100, toolTip=tooltip)
        self.set_cells(np.empty(0), np.empty(0), [])

    def set_cells(self, nucleus_areas_um2: np.ndarray, cell_areas_um2: np.ndarray, colors: Sequence[str]) -> None:
        """Plot the (n,) ``nucleus_areas_um2`` and ``cell_areas_um2``. The last cells are annotated, with ``colors``."""
        self._x_fractions = _map_to_axis(nucleus_areas_um2, AREA_TICKS_UM2)
        self._y_fractions = 1 - _map_to_axis(nucleus_areas_um2 / cell_areas_um2, RATIO_TICKS)
        self._marker_colors = np.reshape([QColor(color).getRgb()[:3] for color in colors], (-1, 3))
        self.update()

    def get_positions(self) -> np.ndarray:
        """Return the (n, 2) widget coordinates of the cells. A cell beyond an axis lies on its end."""
        plot_rect = self._get_plot_rect()
        x = self._x_fractions * (plot_rect.width() - MARKER_SIZE_PX) + plot_rect.left() + MARKER_RADIUS_PX
        y = self._y_fractions * (plot_rect.height() - MARKER_SIZE_PX) + plot_rect.top() + MARKER_RADIUS_PX
        return np.column_stack([x, y])

    def mousePressEvent(self, event: Any) -> None:
        distances = np.linalg.norm(self.get_positions() - (event.position().x(), event.position().y()), axis=1)
        min_distance = distances.min(initial=np.inf)
        if min_distance <= MAX_CLICK_DISTANCE_PX:
            # Of equally near cells, the last is drawn on top.
            self.cell_selected.emit(int(np.flatnonzero(distances == min_distance)[-1]))

    def paintEvent(self, _event: object) -> None:
        plot_rect = self._get_plot_rect()
        with QPainter(self) as painter:
            painter.drawImage(plot_rect.topLeft(), convert_to_qimage(self._render_points(plot_rect)))
            for area_um2 in AREA_TICKS_UM2:
                x = plot_rect.left() + _map_to_axis(area_um2, AREA_TICKS_UM2) * plot_rect.width()
                _draw_centered_text(painter, str(area_um2), x, plot_rect.bottom() + 9)
            for ratio in RATIO_TICKS:
                y = plot_rect.bottom() - 4 - _map_to_axis(ratio, RATIO_TICKS) * (plot_rect.height() - 8)
                _draw_centered_text(painter, str(ratio), plot_rect.left() - 16, y)
            _draw_centered_text(painter, "Nuclear area, µm²", plot_rect.center().x(), plot_rect.bottom() + 23)
            painter.rotate(-90)
            _draw_centered_text(painter, "N:C", -plot_rect.center().y(), 7)

    def _get_plot_rect(self) -> QRectF:
        """Return the widget's rectangle without the margins for the axes' text."""
        return QRectF(self.rect()).adjusted(48, 4, -14, -32)

    def _render_points(self, plot_rect: QRectF) -> np.ndarray:
        width = int(plot_rect.width())
        height = int(plot_rect.height())
        x, y = (self.get_positions() - (plot_rect.left(), plot_rect.top())).astype(int).T
        detected_count = len(x) - len(self._marker_colors)
        pixel_indices = y[:detected_count] * width + x[:detected_count]
        counts = np.bincount(pixel_indices, minlength=height * width).reshape(height, width)
        # Each detected cell covers 2 x 2 pixels.
        counts = counts + np.roll(counts, 1, axis=0)
        counts = counts + np.roll(counts, 1, axis=1)
        # A single cell is visible, and a cluster is darker.
        opacity = (np.log1p(counts) / 3).clip(0, 1) ** 0.4
        rgb = (255 + opacity[..., np.newaxis] * (np.array(DETECTED_CELL_RGB) - 255)).astype(np.uint8)
        marker_left = x[detected_count:] - MARKER_RADIUS_PX
        marker_top = y[detected_count:] - MARKER_RADIUS_PX
        for x_offset, y_offset in np.ndindex(MARKER_SIZE_PX, MARKER_SIZE_PX):
            rgb[marker_top + y_offset, marker_left + x_offset] = self._marker_colors
        return rgb


def _map_to_axis(value: Any, ticks: Sequence[float]) -> Any:
    """Return the position of ``value`` on a logarithmic axis, from 0 at the first of ``ticks`` to 1 at the last."""
    return np.log(np.clip(value, ticks[0], ticks[-1]) / ticks[0]) / np.log(ticks[-1] / ticks[0])


def _draw_centered_text(painter: QPainter, text: str, x: float, y: float) -> None:
    painter.drawText(QRectF(x - 70, y - 10, 140, 20), Qt.AlignmentFlag.AlignCenter, text)
