"""Grading annotated cells with a classifier, and previewing the contrast enhancements that one may be trained on."""

from functools import partial
from pathlib import Path

import numpy as np
from qtpy.QtWidgets import QComboBox, QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.classification import Grade, grade_cells
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION
from napari_cervix.gui.state.settings import Setting
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.viewer.overlays import ImageOverlay
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.file_inputs import DirectoryInput
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.option_labels import VALUE_LABELS
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.imaging.contrast_enhancement import ENHANCEMENT_METHODS, enhance_contrast
from napari_cervix.models.directory import Model, load_model
from napari_cervix.slide.slide import Slide

NO_ENHANCEMENT = "No enhancement"
GRADING_MODEL_DIRECTORY = Setting("grading_model", "")


class GradingPanel(QWidget):
    """Lists a classifier's predictions beside the user's labels, which it never changes."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._view = context.view
        self._editor = context.editor
        self._enhancement_runner = context.create_task_runner("Enhancing the view…")
        self.model_input = DirectoryInput(
            "Model", "A classifier that the Train tab saved", setting=GRADING_MODEL_DIRECTORY
        )
        tooltip = "The selected cell, those in a selected area, or else those in view. No label is changed"
        self.grade_button = create_button("Grade", tooltip, self._start_grading)
        self.job_panel = JobPanel(self.grade_button, can_grow=True)
        self.table = TableView(
            ("Your label", "Model", "Confidence"), _format_grade_row, lambda grade: grade.cell.display_color
        )
        self.table.item_selected.connect(self._visit_cell)
        self.enhancement_selector = QComboBox(toolTip="Preview a contrast enhancement on the view")
        self.enhancement_selector.addItem(NO_ENHANCEMENT)
        for method in ENHANCEMENT_METHODS:
            self.enhancement_selector.addItem(VALUE_LABELS["enhancement"][method], method)
        self.enhancement_selector.currentTextChanged.connect(self._update_enhancement)
        self.enhancement_selector.activated.connect(release_text_focus)
        self.enhancement_overlay = context.create_overlay(ImageOverlay, "Enhancement")
        controls = create_row(self.enhancement_selector, self.grade_button)
        self.setLayout(create_column(self.model_input, controls, self.table, self.job_panel))
        context.subscribe(self, self._update_enhancement, context.view.idle, context.view.plane_changed)
        context.subscribe(self, self._clear_grades, context.slide_state.opened)
        context.subscribe(self, self._use_trained_model, context.workflow.model_selected)
        self._clear_grades()

    def _use_trained_model(self, model_directory: Path, is_single_cell_model: bool) -> None:
        if is_single_cell_model:
            self.model_input.set_directory(model_directory)

    def _clear_grades(self) -> None:
        self.table.hide()
        self.grade_button.setHidden(not self._slide_state.blind_reading.shows_model_results)
        self.job_panel.status_label.clear()

    def _find_cells_to_grade(self) -> list[Annotation]:
        document = self._slide_state.require_document()
        selection = self._editor.selected_annotation
        if selection and selection.kind == "cell":
            return [selection]
        box = Box.from_bounds(*selection.geometry.bounds) if selection else self._view.box
        annotation_ids, _ = document.index.query(box)
        annotations = (document[annotation_id] for annotation_id in annotation_ids)
        cells = [annotation for annotation in annotations if annotation.kind == "cell"]
        if selection:
            return [cell for cell in cells if selection.geometry.intersects(cell.center)]
        return cells

    def _start_grading(self) -> None:
        cells = self._find_cells_to_grade()
        if not cells:
            raise CervixError("There is no annotated cell here to grade: outline or select one first.")
        model = load_model(self.model_input.get_directory())
        graded_slide = self._slide_state.slide

        def show_grades(grades: list[Grade]) -> str:
            self.table.set_items(grades)
            self.table.setVisible(self._slide_state.slide is graded_slide)
            return _format_limitations(model)

        job = self._slide_state.create_slide_job(lambda slide: grade_cells(slide, cells, model))
        self.job_panel.start_job(job, show_grades)

    def _visit_cell(self, grade: Grade) -> None:
        self._editor.select_annotation(grade.cell)
        self._view.center_on(grade.cell.center.coords[0], REVIEW_MAGNIFICATION)

    def _update_enhancement(self) -> None:
        slide = self._view.displayed_slide
        method = self.enhancement_selector.currentData()
        if method is not None and slide is not None:
            box = self._view.box.clip_to(slide.box)
            if not box.is_empty:
                task = partial(_read_enhanced_region, slide, box, self._view.downsample, method)
                self._enhancement_runner.submit_task(task, self._draw_enhancement)
                return
        self._enhancement_runner.cancel_pending_task()
        self.enhancement_overlay.remove_layer()

    def _draw_enhancement(self, result: tuple[np.ndarray, Box]) -> None:
        rgb, box = result
        self.enhancement_overlay.draw_image(rgb, opacity=1, is_visible=True, box=box)


def _read_enhanced_region(slide: Slide, box: Box, downsample: float, method: str) -> tuple[np.ndarray, Box]:
    """Return ``box`` enhanced by ``method``, at the level for ``downsample``, and the level-0 box that it spans."""
    level = slide.pyramid.choose_level(downsample)
    scale = 2**level
    x = int(box.x) // scale
    y = int(box.y) // scale
    width = int(box.width) // scale + 1
    height = int(box.height) // scale + 1
    rgb = slide.pyramid.read_region(level, x, y, width, height, slide.background_color).rgb
    return enhance_contrast(rgb, method), Box(x * scale, y * scale, width * scale, height * scale)


def _format_grade_row(grade: Grade) -> tuple[str, str, str]:
    if not grade.label:
        return grade.cell.label, "not graded", ""
    return grade.cell.label, grade.label, f"{grade.confidence:.0%}"


def _format_limitations(model: Model) -> str:
    normal_labels = ", ".join(model.card.training_data.normal_labels) or "none"
    limitation = (
        f"The normal cells that this model was trained on: {normal_labels}. It may classify any other kind as abnormal."
    )
    return "\n".join([*model.card.warnings, limitation])
