"""The single tabs and the gallery as napari dock widgets.

napari passes the viewer only to a widget class that has a ``napari_viewer`` parameter, not to a factory function.
"""

import napari

from napari_cervix.gui.annotation.tab import AnnotateTab
from napari_cervix.gui.cells.measurement_label import create_measurement_label
from napari_cervix.gui.cells.tab import CellsTab
from napari_cervix.gui.components import get_window_components
from napari_cervix.gui.ink.tab import InkTab
from napari_cervix.gui.screening.gallery import Gallery
from napari_cervix.gui.screening.tab import ScreenTab
from napari_cervix.gui.training.patches_tab import PatchesTab
from napari_cervix.gui.training.train_tab import TrainTab
from napari_cervix.gui.viewing.tab import ViewTab
from napari_cervix.gui.worklist.tab import WorklistTab


class ViewDockWidget(ViewTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(get_window_components(napari_viewer).context, has_navigator=True)


class WorklistDockWidget(WorklistTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(get_window_components(napari_viewer).context)


class InkDockWidget(InkTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        components = get_window_components(napari_viewer)
        super().__init__(components.context, components.scan_comparison)


class ScreenDockWidget(ScreenTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        components = get_window_components(napari_viewer)
        super().__init__(components.context, components.cell_measurer)


class GalleryDockWidget(Gallery):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        components = get_window_components(napari_viewer)
        super().__init__(components.context, components.cell_measurer)


class AnnotateDockWidget(AnnotateTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        components = get_window_components(napari_viewer)
        super().__init__(components.context, create_measurement_label(components.cell_measurer))


class CellsDockWidget(CellsTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        components = get_window_components(napari_viewer)
        super().__init__(
            components.context,
            components.segmentation_tools,
            components.detection_layer,
            components.live_detection,
            components.cell_measurer,
        )


class PatchesDockWidget(PatchesTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(get_window_components(napari_viewer).context)


class TrainDockWidget(TrainTab):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(get_window_components(napari_viewer).context)
