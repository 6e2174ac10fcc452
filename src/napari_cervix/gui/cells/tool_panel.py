"""The Cells tab's tool buttons, label selector and brush settings."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QLabel, QSlider, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.mouse_tools import SegmentationTools
from napari_cervix.gui.state.keymap import LABEL_KEYS
from napari_cervix.gui.state.tools import TOOL_HINTS, Tool
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.layouts import create_column, create_grid, create_row
from napari_cervix.labels import LABELS, REVIEWED

TOOLS = (Tool.OUTLINE, Tool.BRUSH, Tool.ERASER, Tool.SELECT, Tool.MERGE, Tool.SPLIT)


class ToolPanel(QWidget):
    """Displays and edits the tool and label of `EditorState`, and the brush of ``segmentation_tools``."""

    def __init__(self, context: AppContext, segmentation_tools: SegmentationTools) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._editor = context.editor
        self._segmentation_tools = segmentation_tools
        self.tool_buttons = {
            tool: create_button(tool, TOOL_HINTS[tool], partial(self._editor.set_tool, tool), checkable=True)
            for tool in TOOLS
        }
        self.label_selector = QComboBox(toolTip="The label of the next cell, and its key")
        for label in LABELS:
            if label.name != REVIEWED:
                self.label_selector.addItem(f"{label.name} ({LABEL_KEYS[label.name]})", label.name)
        self.label_selector.activated.connect(self._on_label_selected)
        self.nucleus_checkbox = QCheckBox("Nucleus", toolTip="The brush and the eraser change the nucleus")
        self.nucleus_checkbox.toggled.connect(self._set_edits_nucleus)
        self.brush_size_slider = QSlider(Qt.Orientation.Horizontal, minimum=2, maximum=60)
        self.brush_size_slider.setValue(segmentation_tools.brush_radius_px)
        self.brush_size_slider.setToolTip("The size of the brush and the eraser on the screen")
        self.brush_size_slider.valueChanged.connect(self._set_brush_radius)
        self.hint_label = create_label(small=True, min_line_count=2)
        settings_row = create_row(self.label_selector, self.nucleus_checkbox, QLabel(" Size"), self.brush_size_slider)
        self.setLayout(create_column(create_grid(self.tool_buttons.values()), settings_row, self.hint_label))
        context.subscribe(self, self._update_controls, context.editor.changed, context.slide_state.opened)
        self._update_controls()

    def _on_label_selected(self, index: int) -> None:
        self._editor.set_label(self.label_selector.itemData(index))
        release_text_focus()

    def _set_edits_nucleus(self, edits_nucleus: bool) -> None:
        self._segmentation_tools.edits_nucleus = edits_nucleus

    def _set_brush_radius(self, radius_px: int) -> None:
        self._segmentation_tools.brush_radius_px = radius_px

    def _update_controls(self) -> None:
        for tool, button in self.tool_buttons.items():
            button.setChecked(tool == self._editor.tool)
        label = self._editor.label
        if self.label_selector.findData(label) < 0:
            self.label_selector.addItem(label, label)
        self.label_selector.setCurrentIndex(self.label_selector.findData(label))
        self.hint_label.setText(TOOL_HINTS[self._editor.tool] if self._slide_state.slide else "Open a slide first.")
