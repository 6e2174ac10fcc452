"""A small line plot whose axes start at zero, for loss, ROC and precision-recall curves."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from qtpy.QtWidgets import QWidget

from napari_cervix.gui.widgets.layouts import create_column

CURVE_COLORS = ("#d98c00", "#3399dd", "#009e73", "#cc79a7", "#d55e00")
AXIS_COLOR = "#8a8f98"
"""Legible in both the dark and the light theme."""

type Curves = Mapping[str, Sequence[Sequence[float]]]
"""Each curve's (x, y) points, by the name in the legend."""


class LinePlot(QWidget):
    def __init__(self, x_label: str, y_label: str, tooltip: str) -> None:
        super().__init__(toolTip=tooltip)
        self._axis_labels = {"bottom": x_label, "left": y_label}
        self.curves: Curves = {}
        self.setFixedHeight(160)
        self.setLayout(create_column())

    def set_curves(self, curves: Curves, axis_limits: tuple[float, float] = (1, 1)) -> None:
        """Replace the plotted curves with ``curves``. ``axis_limits`` are the upper limits of x and y."""
        self.curves = curves
        self._plot_widget.clear()
        for (name, points), color in zip(curves.items(), cycle(CURVE_COLORS)):
            xy = np.reshape(points, (-1, 2))
            pen = {"color": color, "width": 2}
            self._plot_widget.plot(xy, name=name or None, pen=pen, antialias=True)
            # The marker on the last point also makes a curve of one point visible.
            self._plot_widget.plot(xy[-1:], symbol="o", symbolSize=5, symbolBrush=color, symbolPen=None)
        max_x, max_y = axis_limits
        self._plot_widget.setRange(xRange=(0, max_x), yRange=(0, max_y), padding=0.03)

    @cached_property
    def _plot_widget(self) -> Any:
        """Created on first use, so that importing pyqtgraph does not delay the opening of the window."""
        import pyqtgraph

        plot_widget = pyqtgraph.PlotWidget(background=None, enableMenu=False)
        plot_widget.setMouseEnabled(x=False, y=False)
        plot_widget.hideButtons()
        plot_widget.addLegend(offset=(-4, -4), labelTextColor=AXIS_COLOR, verSpacing=-8)
        for side, label in self._axis_labels.items():
            axis = plot_widget.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(AXIS_COLOR)
            axis.setTextPen(AXIS_COLOR)
            axis.setLabel(label, color=AXIS_COLOR)
        self.layout().addWidget(plot_widget)
        return plot_widget
