"""The main dock widget: the navigator above one tab for each step of the workflow."""

import napari
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_cervix.gui.annotation.tab import AnnotateTab
from napari_cervix.gui.cells.measurement_label import create_measurement_label
from napari_cervix.gui.cells.tab import CellsTab
from napari_cervix.gui.components import get_window_components
from napari_cervix.gui.ink.tab import InkTab
from napari_cervix.gui.screening.gallery import dock_gallery
from napari_cervix.gui.screening.tab import ScreenTab
from napari_cervix.gui.sign_out.controller import create_sign_out_button
from napari_cervix.gui.state.settings import IS_REVIEW_LAYOUT_PREFERRED
from napari_cervix.gui.training.patches_tab import PatchesTab
from napari_cervix.gui.training.train_tab import TrainTab
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.viewing.navigator import Navigator
from napari_cervix.gui.viewing.tab import ViewTab
from napari_cervix.gui.widgets.layouts import create_column
from napari_cervix.gui.worklist.tab import WorklistTab


class Workbench(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        components = get_window_components(napari_viewer)
        context = components.context
        self.components = components
        self.context = context
        self.navigator = Navigator(context)
        self.view_tab = ViewTab(context, has_navigator=False)
        self.worklist_tab = WorklistTab(context)
        self.ink_tab = InkTab(context, components.scan_comparison)
        self.screen_tab = ScreenTab(context, components.cell_measurer)
        self.annotate_tab = AnnotateTab(context, create_measurement_label(components.cell_measurer))
        self.cells_tab = CellsTab(
            context,
            components.segmentation_tools,
            components.detection_layer,
            components.live_detection,
            components.cell_measurer,
        )
        self.patches_tab = PatchesTab(context)
        self.train_tab = TrainTab(context)

        self.tabs = QTabWidget(usesScrollButtons=False)
        self.tabs.addTab(self.view_tab, "View")
        self.tabs.addTab(self.worklist_tab, "Slides")
        self.tabs.addTab(self.ink_tab, "Ink")
        self.tabs.addTab(self.screen_tab, "Screen")
        self.tabs.addTab(self.annotate_tab, "Annotate")
        self.tabs.addTab(self.cells_tab, "Cells")
        self.tabs.addTab(self.patches_tab, "Patches")
        self.tabs.addTab(self.train_tab, "Train")
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 4px; min-width: 0 }")
        self.tabs.currentChanged.connect(release_text_focus)

        self.sign_out_button = create_sign_out_button(context)
        self.setLayout(create_column(self.navigator, self.tabs, self.sign_out_button))
        self.layout().setStretchFactor(self.tabs, 1)
        self.layout().setContentsMargins(4, 2, 4, 0)
        context.subscribe(self, self._show_view_tab_if_unscaled, context.slide_state.opened)
        context.subscribe(self, self._start_review, context.screening.stored_run_opened)

    def _start_review(self) -> None:
        """Switch to the review layout, unless the user has declined it or is working in another tab."""
        is_reading_cases = self.tabs.currentWidget() in (self.view_tab, self.worklist_tab)
        if is_reading_cases and IS_REVIEW_LAYOUT_PREFERRED.load():
            dock_gallery(self.context, self.components.cell_measurer).set_review_layout(True)

    def _show_view_tab_if_unscaled(self) -> None:
        """Switch to the View tab, which asks for the scale, unless a slide with a scale is open."""
        slide = self.context.slide_state.slide
        if slide is None or not slide.mpp:
            self.tabs.setCurrentWidget(self.view_tab)
