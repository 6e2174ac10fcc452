"""The View tab's controls for an open slide: field navigation, ruler, snapshot and label image."""

from functools import partial
from pathlib import Path

from PIL import Image, PngImagePlugin
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import NEXT_FIELD_KEY, PREVIOUS_FIELD_KEY
from napari_cervix.gui.state.tools import TOOL_HINTS, Tool
from napari_cervix.gui.widgets.controls import convert_to_qimage, create_button
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.slide.exports import write_export

FIELD_MAGNIFICATIONS = (10, 20, 40)
MAX_LABEL_IMAGE_SIZE_PX = (300, 200)


class ViewToolsPanel(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        step_field = context.field_navigator.step_field
        self.back_button = create_button(
            f"Back  ( {PREVIOUS_FIELD_KEY} )", "The previous field", partial(step_field, -1)
        )
        self.next_button = create_button(
            f"Next field  ( {NEXT_FIELD_KEY} )", "Continue from where you stopped", partial(step_field, 1)
        )
        self.magnification_selector = QComboBox(toolTip="The magnification at which to step through the fields")
        self.magnification_selector.addItems([f"Fields at {value}x" for value in FIELD_MAGNIFICATIONS])
        self.magnification_selector.activated.connect(self._set_magnification)
        self.restart_button = create_button("Start again", "Go to the first field", context.field_navigator.restart)
        self.ruler_button = create_button("Ruler", TOOL_HINTS[Tool.RULER], self._toggle_ruler, checkable=True)
        self.snapshot_button = create_button("Snapshot…", "Save the view with its scale bar", self._save_snapshot)
        self.label_image_button = create_button(
            "Slide label", "Show the label, which may name the patient", self._update_label_image, checkable=True
        )
        self.label_image = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            create_column(
                create_row(self.back_button, self.next_button),
                create_row(self.magnification_selector, self.restart_button),
                create_row(self.ruler_button, self.snapshot_button, self.label_image_button),
                self.label_image,
            )
        )
        context.subscribe(self, self._reset_controls, context.slide_state.opened)
        context.subscribe(self, self._update_ruler_button, context.editor.changed)
        self._reset_controls()

    def _reset_controls(self) -> None:
        self.label_image_button.setChecked(False)
        self._update_label_image()
        magnification = round(self._context.field_navigator.magnification)
        self.magnification_selector.setCurrentIndex(FIELD_MAGNIFICATIONS.index(magnification))

    def _set_magnification(self, index: int) -> None:
        self._context.field_navigator.set_magnification(FIELD_MAGNIFICATIONS[index])

    def _update_ruler_button(self) -> None:
        self.ruler_button.setChecked(self._context.editor.tool == Tool.RULER)

    def _toggle_ruler(self) -> None:
        self._context.editor.set_tool(Tool.RULER if self.ruler_button.isChecked() else Tool.SELECT)

    def _update_label_image(self) -> None:
        self.label_image.clear()
        self.label_image.setVisible(self.label_image_button.isChecked())
        if not self.label_image_button.isChecked():
            return
        rgb = self._context.slide_state.require_slide().reader.read_label_image()
        if rgb is None:
            self.label_image.setText("This slide has no label image.")
            return
        image = convert_to_qimage(rgb).scaled(
            *MAX_LABEL_IMAGE_SIZE_PX, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        )
        self.label_image.setPixmap(QPixmap.fromImage(image))

    def _save_snapshot(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Save a snapshot", "snapshot.png", "PNG (*.png)")
        if not path:
            return
        output_path = Path(path if path.lower().endswith(".png") else f"{path}.png")
        image = Image.fromarray(self._context.viewer.screenshot(canvas_only=True, flash=False))
        metadata = PngImagePlugin.PngInfo()
        # This tag excludes the snapshot from the worklist.
        metadata.add_text("Software", "napari-cervix")
        with write_export(output_path, self._context.slide_state.slide) as export:
            image.save(export.temporary_path, "PNG", pnginfo=metadata)
        if export.notice:
            self._context.notifier.show_info(export.notice)
