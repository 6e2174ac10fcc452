"""The measurements of the selected cell, or of the gallery's current finding."""

from functools import partial

import numpy as np
from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QLabel

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.measurements import SEGMENTATION_MPP, Cells, format_measurements
from napari_cervix.cells.point_segmentation import create_segmenter_at, segment_marked_nucleus
from napari_cervix.cells.reference_area import measure_reference_area
from napari_cervix.cells.store import CellStore
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.decisions import find_decision
from napari_cervix.screening.findings import Finding
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide


class CellMeasurer(QObject):
    """Measures the current cell on a worker thread, and emits the measurements as text."""

    measured = Signal(str)

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._editor = context.editor
        self._review = context.review
        self._cell_runner = context.create_task_runner()
        self._reference_runner = context.create_task_runner()
        self._target: Annotation | Finding | None = None
        self._cell = Cells.create_empty()
        self._reference_area_um2: float | None = None
        self._reference_slide: Slide | None = None
        signals = context.editor.changed, context.review.changed, context.slide_state.edited
        context.subscribe(self, self._update_target, *signals)

    def _find_target(self) -> Annotation | Finding | None:
        finding = self._review.current_finding
        if finding is None:
            return self._editor.selected_annotation
        document = self._slide_state.document
        decision = None if document is None else find_decision(finding, document)
        return decision if decision and decision.nucleus else finding

    def _update_target(self) -> None:
        target = self._find_target()
        if target is self._target:
            return
        self._target = target
        self._cell_runner.cancel_pending_task()
        self._show_cell(Cells.create_empty())
        slide = self._slide_state.slide
        if slide is None or not slide.mpp:
            return
        if isinstance(target, Finding):
            self._cell_runner.submit_task(partial(_segment_finding, slide, target), self._show_cell)
        elif target is not None and target.kind == "cell":
            self._cell_runner.submit_task(partial(Cells.from_annotations, slide, [target]), self._show_cell)

    def _show_cell(self, cell: Cells) -> None:
        self._cell = cell
        slide = self._slide_state.slide
        if not cell or slide is None:
            self.measured.emit("")
            return
        if self._reference_slide is not slide and cell.nuclei[0]:
            self._reference_slide = slide
            self._reference_area_um2 = None
            self._reference_runner.submit_task(partial(_measure_reference_area, slide), self._on_reference_measured)
        self.measured.emit(format_measurements(cell.measure(slide.require_mpp(), self._reference_area_um2)))

    def _on_reference_measured(self, reference_area_um2: float | None) -> None:
        self._reference_area_um2 = reference_area_um2
        self._show_cell(self._cell)


def create_measurement_label(cell_measurer: CellMeasurer) -> QLabel:
    """Return a label that shows the text of ``cell_measurer``.

    It is two lines high even when empty, so that the controls below it do not move.
    """
    label = QLabel(wordWrap=True, styleSheet="font-size: 8pt; min-height: 26px; max-height: 26px")
    cell_measurer.measured.connect(label.setText)
    return label


def _segment_finding(slide: Slide, finding: Finding) -> Cells:
    try:
        screener = load_selected_screener()
    except CervixError:
        # A stored run can be reviewed without its model, so this is no reason for an error at every finding.
        return Cells.create_empty()
    point = np.array([finding.x, finding.y])
    return segment_marked_nucleus(create_segmenter_at(slide.select_plane(finding.plane), point, screener), point)


def _measure_reference_area(slide: Slide) -> float | None:
    try:
        ResampledSlide.create_for_analysis(slide, SEGMENTATION_MPP)
        return run_to_completion(measure_reference_area(CellStore(slide), load_selected_screener()))
    except CervixError:
        # The user only selected an annotation, so a slide on which cells cannot be detected is no error here.
        return None
