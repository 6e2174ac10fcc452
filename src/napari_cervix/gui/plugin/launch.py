"""Starting napari with the workbench docked."""

import gc

import napari
from qtpy.QtWidgets import QApplication, QDockWidget

from napari_cervix.gui.workbench import Workbench
from napari_cervix.slide.slide import Slide

CELL_MAGNIFICATION = 40


def open_window() -> tuple[napari.Viewer, Workbench]:
    """Open a maximized napari window with the workbench, and return both."""
    viewer = napari.Viewer(title="napari-cervix")
    workbench_dock, workbench = viewer.window.add_plugin_dock_widget("napari-cervix", "Workbench")
    window = workbench_dock.window()
    # The workbench replaces napari's layer panels, and the slide needs the space. The Window menu restores them.
    for dock in window.findChildren(QDockWidget):
        if dock.objectName() in ("layer controls", "layer list"):
            dock.hide()
    window.showMaximized()
    QApplication.processEvents()
    return viewer, workbench


def launch_viewer(slide: Slide | None, center_xy: tuple[float, float] | None = None) -> None:
    """Display ``slide``, centered on the level-0 point ``center_xy`` if given, and block until the window closes."""
    _, workbench = open_window()
    # A full garbage collection would traverse all of napari's objects and stall the UI thread.
    gc.freeze()
    if slide is not None:
        workbench.context.open_slide(slide)
        if center_xy is not None:
            workbench.context.view.center_on(center_xy, CELL_MAGNIFICATION)
    napari.run()
