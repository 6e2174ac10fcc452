"""Keeping the window within a small display, whichever of napari's docks are open."""

import napari
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QScrollArea

from napari_cervix.gui.viewer.napari_private_api import get_layer_controls_dock, get_main_window

LAYER_CONTROLS_MIN_WIDTH_PX = 290


def fit_docks_to_small_display(viewer: napari.Viewer) -> None:
    """Let the layer controls of ``viewer`` scroll, and give the left docks the full height of its window.

    Otherwise the window is as high as the tallest layer's controls, the layer list and the bottom docks together.
    """
    dock = get_layer_controls_dock(viewer)
    scroll_area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    scroll_area.setMinimumWidth(LAYER_CONTROLS_MIN_WIDTH_PX)
    scroll_area.setWidget(dock.widget())
    dock.setWidget(scroll_area)
    window = get_main_window(viewer)
    window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
