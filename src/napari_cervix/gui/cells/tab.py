"""The Cells tab: outline, refine, detect, measure and export single cells."""

from dataclasses import replace
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QPushButton

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.pipeline import CellDetectionResult, run_cell_detection
from napari_cervix.cells.point_segmentation import apply_outlines, get_cell_points, outline_points
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.cells.detection_panel import DetectionPanel
from napari_cervix.gui.cells.export_menu import ExportMenu
from napari_cervix.gui.cells.grading_panel import GradingPanel
from napari_cervix.gui.cells.live_detection import LiveDetection
from napari_cervix.gui.cells.measurement_label import CellMeasurer, create_measurement_label
from napari_cervix.gui.cells.mouse_tools import SegmentationTools
from napari_cervix.gui.cells.plot_panel import PlotPanel
from napari_cervix.gui.cells.tool_panel import ToolPanel
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.widgets.controls import create_button, create_collapsible
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row

RELOAD_INTERVAL_MS = 1500
"""While a detection job runs, its cells are listed again at most this often."""


class CellsTab(BaseTab):
    """Holds the cell panels, and starts the detection and outlining jobs."""

    IS_AVAILABLE_TO_BLIND_READER = True

    def __init__(
        self,
        context: AppContext,
        segmentation_tools: SegmentationTools,
        detection_layer: DetectionLayer,
        live_detection: LiveDetection,
        cell_measurer: CellMeasurer,
    ) -> None:
        super().__init__(context)
        self._slide_state = context.slide_state
        self._cell_editor = segmentation_tools.cell_editor
        self._detection_layer = detection_layer
        self.detect_button = create_button(
            "Detect", "Suggest outlines. Your own annotations are never changed", self._start_detection
        )
        self.accept_button = create_button(
            "Accept view", "Give every suggestion in view the current label", self._accept_detections
        )
        self.outline_points_button = create_button(
            "Outline points", "Turn all point annotations into outlines, with their labels", self._outline_points
        )
        self.export_button = QPushButton("Export", toolTip="Measurements or masks")
        self.job_panel = JobPanel(self.detect_button, self.outline_points_button, self.export_button, can_grow=True)
        self.export_button.setMenu(ExportMenu(context, self.job_panel, self))
        self.tool_panel = ToolPanel(context, segmentation_tools)
        self.measurement_label = create_measurement_label(cell_measurer)
        self.detection_panel = DetectionPanel(context, detection_layer, live_detection, self.detect_button)
        self.plot_panel = PlotPanel(context, detection_layer)
        self.grading_panel = GradingPanel(context)
        self.set_content(
            self.tool_panel,
            self.measurement_label,
            self.detection_panel,
            create_row(self.accept_button, self.outline_points_button, self.export_button),
            self.job_panel,
            self.plot_panel,
            create_collapsible("Grade and enhance", create_column(self.grading_panel)),
        )
        self.widget().layout().setStretchFactor(self.plot_panel, 1)
        self._reload_timer = QTimer(self, singleShot=True, interval=RELOAD_INTERVAL_MS)
        self._reload_timer.timeout.connect(detection_layer.reload_listing)
        self.job_panel.busy_changed.connect(detection_layer.reload_listing)
        self.subscribe(self._on_slide_opened, context.slide_state.opened)
        self._on_slide_opened()

    def showEvent(self, _event: object) -> None:
        self._detection_layer.set_enabled(True)
        self.detection_panel.refresh_live_detection()

    def hideEvent(self, event: Any) -> None:
        if not event.spontaneous() and self.window().isVisible():
            self._detection_layer.set_enabled(False)
            self.detection_panel.stop_live_detection()

    def _on_slide_opened(self) -> None:
        self.widget().setEnabled(self._slide_state.document is not None)
        self.job_panel.status_label.clear()

    def _start_detection(self) -> None:
        area_selector = self.detection_panel.area_selector
        options = replace(self.detection_panel.get_options(), within=area_selector.within)
        region = area_selector.get_region()
        job = self._slide_state.create_slide_job(
            lambda slide: run_cell_detection(slide, options, region, load_selected_screener())
        )
        self.job_panel.start_job(job, _format_detection_status, self._schedule_reload)

    def _schedule_reload(self, _partial_result: object) -> None:
        if not self._reload_timer.isActive():
            self._reload_timer.start()

    def _accept_detections(self) -> None:
        accepted_count = self._cell_editor.accept_visible_detections()
        if not accepted_count:
            raise CervixError("No suggested outline is in view: press Detect, and zoom in until outlines show.")
        label = self.context.editor.label
        self.job_panel.status_label.setText(f"Accepted as {label}: {accepted_count}. Ctrl+Z undoes.")

    def _outline_points(self) -> None:
        document = self._slide_state.require_document()
        points = get_cell_points(document)
        if not points:
            raise CervixError("The slide has no point annotations to outline.")

        def save_outlines(pairs: list[tuple[Annotation, Annotation]]) -> str:
            if self._slide_state.document is not document:
                return "The slide was closed."
            return apply_outlines(document, pairs).format_summary()

        job = self._slide_state.create_slide_job(lambda slide: outline_points(slide, points, load_selected_screener()))
        self.job_panel.start_job(job, save_outlines)


def _format_detection_status(result: CellDetectionResult) -> str:
    return f"Cells detected: {result.cell_count:,}. {result.unreadable_warning}".strip()
