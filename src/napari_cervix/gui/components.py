"""The composition root: the context, layers, tools and shortcuts that all widgets of one window share."""

import napari
from qtpy.QtCore import QObject

from napari_cervix.gui.annotation.annotation_layer import AnnotationLayer
from napari_cervix.gui.annotation.drawing_tools import DrawingTools
from napari_cervix.gui.annotation.shortcuts import register_annotation_shortcuts
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.cells.live_detection import LiveDetection
from napari_cervix.gui.cells.measurement_label import CellMeasurer
from napari_cervix.gui.cells.mouse_tools import SegmentationTools
from napari_cervix.gui.ink.scan_comparison import ScanComparison
from napari_cervix.gui.ink.shortcuts import register_region_shortcuts
from napari_cervix.gui.screening.finding_marker import FindingMarker
from napari_cervix.gui.screening.heatmap_layer import HeatmapLayer
from napari_cervix.gui.screening.shortcuts import register_screening_shortcuts
from napari_cervix.gui.sign_out.controller import SignOutController
from napari_cervix.gui.viewer.dock_sizing import fit_docks_to_small_display
from napari_cervix.gui.viewer.napari_private_api import get_main_window, unwrap_viewer
from napari_cervix.gui.viewing.shortcuts import register_viewing_shortcuts


class WindowComponents(QObject):
    """Owned by the main window, so that annotations, heatmap, tools and keys work whichever widgets are docked."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(get_main_window(viewer))
        fit_docks_to_small_display(viewer)
        context = AppContext(viewer)
        self.context = context
        self.annotation_layer = AnnotationLayer(context)
        self.drawing_tools = DrawingTools(context)
        self.heatmap_layer = HeatmapLayer(context)
        self.finding_marker = FindingMarker(context)
        self.cell_measurer = CellMeasurer(context)
        self.detection_layer = DetectionLayer(context)
        self.live_detection = LiveDetection(context, self.detection_layer)
        self.segmentation_tools = SegmentationTools(context, self.detection_layer)
        self.scan_comparison = ScanComparison(context)
        self.sign_out = SignOutController(context)
        register_viewing_shortcuts(context)
        register_annotation_shortcuts(context, self.drawing_tools)
        register_region_shortcuts(context)
        register_screening_shortcuts(context)
        # napari's reader may have added a slide layer before the first widget was docked.
        context.slide_layer.sync_slide()


def get_window_components(viewer: napari.Viewer) -> WindowComponents:
    """Return the components of ``viewer``'s window, and build them on the first call."""
    viewer = unwrap_viewer(viewer)
    components = get_main_window(viewer).findChild(WindowComponents)
    return WindowComponents(viewer) if components is None else components
