"""The Annotate tab: tools, labels, the annotation table, slide metadata, import and export."""

from functools import partial
from pathlib import Path

import shapely
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QPushButton, QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import (
    READABLE_FORMATS,
    WRITABLE_FORMATS,
    read_annotation_file,
    write_annotation_file,
)
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.gui.annotation.label_selector import LabelSelector
from napari_cervix.gui.annotation.layer_menu import LayerMenu
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.state.keymap import REDO_KEY, UNDO_KEY
from napari_cervix.gui.state.slide_state import NO_SLIDE_MESSAGE
from napari_cervix.gui.state.tools import DRAWING_TOOLS, TOOL_HINTS
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.file_inputs import choose_output_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_grid, create_row
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.jobs.job import wrap_as_job
from napari_cervix.labels import REVIEWED

IMPORT_FILTER = f"Annotations ({' '.join(f'*{suffix}' for suffix in READABLE_FORMATS)})"
EXPORT_FORMAT_NAMES = {suffix: file_format.name for suffix, file_format in WRITABLE_FORMATS.items()}
SHAPE_NAME_BY_DIMENSION = {0: "point", 1: "line", 2: "outline"}


class AnnotateTab(BaseTab):
    IS_AVAILABLE_TO_BLIND_READER = True

    def __init__(self, context: AppContext, measurement_label: QWidget) -> None:
        """``measurement_label`` shows the measurements of the selected cell."""
        super().__init__(context)
        self._slide_state = context.slide_state
        editor = context.editor
        self.tool_buttons = {
            tool: create_button(tool, TOOL_HINTS[tool], partial(editor.set_tool, tool), checkable=True)
            for tool in DRAWING_TOOLS
        }
        self.hint_label = create_label(min_line_count=2)
        self.label_selector = LabelSelector(context)
        self.table = TableView(("Label", "Shape", "Note"), _format_row, lambda annotation: annotation.display_color)
        self.table.setMinimumHeight(44)
        self.table.setToolTip("Every annotation, newest first. Click one to go to it")
        self.table.item_selected.connect(editor.visit_annotation)
        self.undo_button = create_button("Undo", UNDO_KEY, editor.undo)
        self.redo_button = create_button("Redo", REDO_KEY, editor.redo)
        self.delete_button = create_button("Delete", "Delete the selected annotation (Delete)", editor.delete_selection)
        self.reviewed_button = create_button(
            "Mark view reviewed", "Every abnormal cell in this view is annotated", self._mark_view_reviewed
        )
        self.negative_checkbox = QCheckBox(
            "Slide is negative", toolTip="No abnormal cell anywhere: all of it may train as normal"
        )
        self.negative_checkbox.clicked.connect(self._set_negative)
        self.patient_input = QLineEdit(placeholderText="Patient id", toolTip="Keeps one patient's slides in one split")
        self.patient_input.textEdited.connect(self._set_patient_id)
        self.patient_input.returnPressed.connect(self.patient_input.clearFocus)
        self.import_button = create_button(
            "Import…", "Add annotations from QuPath, NDP.view, ASAP, ImageScope or a table", self._import_annotations
        )
        self.export_button = create_button(
            "Export…", "Save all annotations for QuPath, NDP.view, ASAP, ImageScope or Excel", self._export_annotations
        )
        self.layers_button = QPushButton("Layers", toolTip="Convert between annotations and napari layers")
        self.job_panel = JobPanel(self.import_button, self.export_button, self.layers_button, can_grow=True)
        self.layers_button.setMenu(LayerMenu(context, self.job_panel, self))
        self.set_content(
            create_grid(self.tool_buttons.values()),
            self.hint_label,
            self.label_selector,
            self.job_panel,
            self.table,
            measurement_label,
            create_row(self.undo_button, self.redo_button, self.delete_button),
            create_row(self.reviewed_button, self.negative_checkbox),
            create_row(self.patient_input, self.import_button, self.export_button, self.layers_button),
        )
        self.subscribe(self.job_panel.status_label.clear, self._slide_state.opened)
        self.subscribe(self._show_document, self._slide_state.opened, self._slide_state.edited)
        self.subscribe(self._show_editor_state, editor.changed)
        self._show_document()

    def _show_document(self) -> None:
        document = self._slide_state.document
        self.widget().setEnabled(document is not None)
        self.table.set_items([] if document is None else list(document)[::-1])
        self.undo_button.setEnabled(document is not None and document.can_undo)
        self.redo_button.setEnabled(document is not None and document.can_redo)
        self.negative_checkbox.setEnabled(self._slide_state.blind_reading.shows_other_readers_work)
        self.negative_checkbox.setChecked(document is not None and document.is_negative)
        patient_id = "" if document is None else document.patient_id
        # Setting an equal text would move the cursor while the user types.
        if patient_id != self.patient_input.text().strip():
            self.patient_input.setText(patient_id)
        self._show_editor_state()

    def _show_editor_state(self) -> None:
        editor = self.context.editor
        for tool, button in self.tool_buttons.items():
            button.setChecked(tool == editor.tool)
        self.hint_label.setText(NO_SLIDE_MESSAGE if self._slide_state.slide is None else TOOL_HINTS[editor.tool])
        self.delete_button.setEnabled(editor.selected_annotation is not None)
        self.table.highlight_item(editor.selected_annotation)

    def _mark_view_reviewed(self) -> None:
        view = self.context.view
        box = view.box.clip_to(self._slide_state.require_slide().box)
        if not box.is_empty:
            annotation = Annotation(shapely.box(*box.bounds), REVIEWED, "box", plane=view.plane or 0)
            self.context.editor.save_annotation(annotation)

    def _set_negative(self, is_negative: bool) -> None:
        with report_errors():
            self._slide_state.require_document().set_negative(is_negative)
        self._show_document()

    def _set_patient_id(self, patient_id: str) -> None:
        with report_errors():
            self._slide_state.require_document().set_patient_id(patient_id)

    def _import_annotations(self) -> None:
        document = self._slide_state.require_document()
        start_directory = str(document.slide.path.parent)
        path, _ = QFileDialog.getOpenFileName(self, "Import annotations", start_directory, IMPORT_FILTER)
        if path:
            job = wrap_as_job("Reading", partial(read_annotation_file, Path(path), document.slide))
            self.job_panel.start_job(
                job, lambda annotations: import_annotations(document, annotations).format_summary()
            )

    def _export_annotations(self) -> None:
        document = self._slide_state.require_document()
        annotations = list(document)
        stem = document.slide.path.with_suffix("")
        output_path = choose_output_path(self, "Export annotations", stem, EXPORT_FORMAT_NAMES)
        if output_path is not None:
            job = wrap_as_job("Writing", partial(write_annotation_file, output_path, annotations, document.slide))
            self.job_panel.start_job(
                job, lambda result: f"Annotations exported: {len(annotations)}. {result.format_summary()}".strip()
            )


def _format_row(annotation: Annotation) -> tuple[str, str, str]:
    shape_name: str = annotation.shape_type
    if annotation.shape_type == "free":
        shape_name = SHAPE_NAME_BY_DIMENSION[shapely.get_dimensions(annotation.geometry)]
    return annotation.label, shape_name, annotation.name or annotation.note
