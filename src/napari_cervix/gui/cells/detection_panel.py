"""The Cells tab's detection options, which also drive live detection."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QLabel, QPushButton, QWidget
from superqt import QLabeledSlider

from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS, CellOptions
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.cells.live_detection import LiveDetection
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.widgets.area_selector import CURRENT_VIEW, AreaSelector
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.option_labels import VALUE_LABELS

CAPTION_TOPIC = "live"


class DetectionPanel(QWidget):
    """The area, method, edge threshold and visible stages. ``detect_button`` ends the first row."""

    def __init__(
        self,
        context: AppContext,
        detection_layer: DetectionLayer,
        live_detection: LiveDetection,
        detect_button: QPushButton,
    ) -> None:
        super().__init__()
        self._view = context.view
        self._detection_layer = detection_layer
        self._live_detection = live_detection
        self.area_selector = AreaSelector(context.view, context.editor, initial_area=CURRENT_VIEW)
        self.live_checkbox = QCheckBox("As I pan", toolTip="From 10x, detect the cells of each view")
        self.method_selector = QComboBox()
        for method, label in VALUE_LABELS["method"].items():
            self.method_selector.addItem(label, method)
        self.method_selector.setToolTip(
            "Standard traces around the screener's nuclei. As published groups small areas of similar colour"
        )
        self.edge_threshold_slider = QLabeledSlider(Qt.Orientation.Horizontal)
        self.edge_threshold_slider.setRange(1, 200)
        self.edge_threshold_slider.setValue(DEFAULT_EDGE_THRESHOLDS["default"])
        self.edge_threshold_slider.setToolTip(
            "How much colour may vary within one cell. From 10x, the view follows at once"
        )
        self.superpixels_checkbox = QCheckBox("Superpixels", toolTip="Show the superpixels")
        self.graph_checkbox = QCheckBox("Graph", toolTip="Show the graph")
        self.nuclei_checkbox = QCheckBox("Nuclei", toolTip="Show the nuclei", checked=True)
        self.cells_checkbox = QCheckBox("Cells", toolTip="Show the cells", checked=True)
        self.setLayout(
            create_column(
                create_row(self.area_selector, self.live_checkbox, detect_button),
                create_row(self.method_selector, QLabel("Tolerance"), self.edge_threshold_slider),
                create_row(self.superpixels_checkbox, self.graph_checkbox, self.nuclei_checkbox, self.cells_checkbox),
            )
        )
        for checkbox in (self.live_checkbox, self.superpixels_checkbox, self.graph_checkbox):
            checkbox.toggled.connect(self.refresh_live_detection)
        for checkbox in (self.nuclei_checkbox, self.cells_checkbox):
            checkbox.toggled.connect(self._update_visible_outlines)
        self.method_selector.activated.connect(self._on_method_selected)
        self.edge_threshold_slider.valueChanged.connect(self._detect_in_view)
        context.subscribe(self, self.refresh_live_detection, context.view.idle)

    def get_options(self) -> CellOptions:
        """Return the selected method and edge threshold, for the whole slide."""
        return CellOptions(self.method_selector.currentData(), self.edge_threshold_slider.value())

    def refresh_live_detection(self) -> None:
        """Detect the cells of the view if a checkbox asks for it, or else remove the image of the stages."""
        checkboxes = self.live_checkbox, self.superpixels_checkbox, self.graph_checkbox
        if self.isVisible() and any(checkbox.isChecked() for checkbox in checkboxes):
            self._detect_in_view()
        elif self._live_detection.overlay.layer is not None or not self._live_detection.is_busy:
            self._live_detection.overlay.remove_layer()
            self._view.set_caption(CAPTION_TOPIC, "")

    def stop_live_detection(self) -> None:
        """Stop live detection, and clear its caption."""
        self._live_detection.stop()
        self._view.set_caption(CAPTION_TOPIC, "")

    def _on_method_selected(self) -> None:
        self.edge_threshold_slider.setValue(DEFAULT_EDGE_THRESHOLDS[self.method_selector.currentData()])
        release_text_focus()
        self._detect_in_view()

    def _detect_in_view(self) -> None:
        show_superpixels = self.superpixels_checkbox.isChecked()
        show_graph = self.graph_checkbox.isChecked()
        is_started = self._live_detection.detect_in_view(self.get_options(), show_superpixels, show_graph)
        needs_zoom = not is_started and (show_superpixels or show_graph)
        self._view.set_caption(CAPTION_TOPIC, "Zoom in to 10x to see the stages" if needs_zoom else "")

    def _update_visible_outlines(self) -> None:
        self._detection_layer.set_visible_outlines(self.cells_checkbox.isChecked(), self.nuclei_checkbox.isChecked())
