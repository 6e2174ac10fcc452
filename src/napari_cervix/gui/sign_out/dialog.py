"""The sign-out dialog: the Bethesda form, what must be confirmed, the signature and the reports."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QCheckBox, QDialog, QLabel, QLineEdit, QPushButton, QWidget

from napari_cervix.annotations.annotation import get_user_name
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import Interpretation
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.sign_out.bethesda_form import BethesdaForm, create_heading
from napari_cervix.gui.sign_out.cell_strip import CellStrip
from napari_cervix.gui.sign_out.formatting import format_case_summary, format_other_readers_cells
from napari_cervix.gui.state.settings import Setting
from napari_cervix.gui.widgets.controls import create_button, create_label, create_warning_label, open_in_browser
from napari_cervix.gui.widgets.file_inputs import choose_output_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.screening.sign_out import signing
from napari_cervix.screening.sign_out.report_content import select_interpretation
from napari_cervix.screening.sign_out.report_paths import find_stored_report_path, get_report_stem
from napari_cervix.screening.sign_out.run_evidence import (
    UNFINISHED_RUN_EVIDENCE,
    RunEvidence,
    describe_flags,
    read_run_evidence,
)
from napari_cervix.slide.slide import Slide

SIGNER_NAME = Setting("signer", "")
NAME_WIDTH_PX = 220


class SignOutDialog(QDialog):
    """Is not modal, so that the reader can go back to the cells. It keeps its entries until the document closes."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window, windowTitle="Sign out")
        self._context = context
        self._slide_state = context.slide_state
        self._document: Document | None = None
        self._evidence = RunEvidence()
        self._other_cell_ids = frozenset[str]()

        self.case_label = create_label()
        self.case_label.setStyleSheet("font-weight: bold; font-size: 12pt")
        self.summary_label = create_label()
        self.form = BethesdaForm()
        self.own_cell_strip = CellStrip(context, is_checkable=True)
        self.other_cell_strip = CellStrip(context, is_checkable=False)
        self.other_cells_label = create_warning_label()
        self.confirm_checkbox = QCheckBox("I have seen these cells, and confirm my result")
        self.flags_label = create_warning_label()
        self.acknowledge_checkbox = QCheckBox("I have taken this into account")
        self.name_input = QLineEdit(placeholderText="Your name", maxLength=signing.MAX_READER_NAME_LENGTH)
        self.name_input.setFixedWidth(NAME_WIDTH_PX)
        self.problem_label = create_label()
        self.amend_button = create_button("Amend", "Start from the result that you signed", self._copy_signed_result)
        self.report_button = create_button(
            "Save report…", "The report as last signed, or else marked as not signed", partial(self._save_report, False)
        )
        self.deidentified_button = create_button(
            "Save de-identified copy…",
            "Without names, patient id, dates or free text",
            partial(self._save_report, True),
        )
        self.sign_button = create_button("Sign and open PDF", "Store this result with the slide", self._sign_case)
        self.job_panel = JobPanel(self.report_button, self.deidentified_button, can_grow=True)
        self._build_layout()

        self.form.changed.connect(self._update_sign_button)
        self.own_cell_strip.choice_changed.connect(self._update_sign_button)
        self.confirm_checkbox.toggled.connect(self._update_sign_button)
        self.acknowledge_checkbox.toggled.connect(self._update_sign_button)
        self.job_panel.busy_changed.connect(self._update_sign_button)
        self.name_input.textEdited.connect(self._update_case)
        context.subscribe(self, self._discard_entries, self._slide_state.closing)
        context.subscribe(self, self._update_if_visible, self._slide_state.edited, context.screening.changed)

    def show_case(self) -> None:
        """Show the form for the open slide. Neither adequacy nor an interpretation is ever filled in."""
        document = self._slide_state.require_document()
        self._slide_state.require_slide().require_mpp()
        if document is not self._document:
            self._evidence = self._read_evidence(document)
            self.name_input.setText(document.reader or SIGNER_NAME.load() or get_user_name())
            self.name_input.setEnabled(not document.reader)
            self.own_cell_strip.set_cells([])
            self.other_cell_strip.set_cells([])
            self._clear_entries()
            self._document = document
        self._update_case()
        self.show()
        self.raise_()
        self.activateWindow()
        # A radio button that received the focus could be checked by an arrow key.
        self.setFocus()

    def _build_layout(self) -> None:
        cells_heading = create_heading(f"Your cells: tick up to {signing.MAX_REPORTED_CELL_COUNT} for the report")
        self._other_cells_panel = QWidget()
        self._other_cells_panel.setLayout(create_column(create_heading("Other readers' cells"), self.other_cell_strip))
        close_button = create_button("Close", "Your entries are kept while this slide is open", self.reject)
        signature_row = create_row(
            QLabel("Reader"),
            self.name_input,
            self.amend_button,
            None,
            self.report_button,
            self.deidentified_button,
            close_button,
            self.sign_button,
        )
        flags_row = create_row(self.flags_label, self.acknowledge_checkbox)
        other_cells_row = create_row(self.other_cells_label, self.confirm_checkbox)
        for row in (flags_row, other_cells_row):
            row.setStretch(0, 1)
        layout = create_column(
            self.case_label,
            self.summary_label,
            self.form,
            create_row(create_column(cells_heading, self.own_cell_strip), self._other_cells_panel),
            other_cells_row,
            flags_row,
            None,
            self.problem_label,
            self.job_panel,
            signature_row,
        )
        layout.setContentsMargins(12, 8, 12, 8)
        self.setLayout(layout)
        # Enter in a text field must not sign.
        for button in self.findChildren(QPushButton):
            button.setAutoDefault(False)

    def _read_evidence(self, document: Document) -> RunEvidence:
        screening = self._context.screening
        if not self._slide_state.blind_reading.shows_model_results:
            return RunEvidence()
        if screening.run is None and screening.heatmap is not None:
            return UNFINISHED_RUN_EVIDENCE
        return read_run_evidence(document.slide, screening.run.directory.name if screening.run else "")

    def _clear_entries(self) -> None:
        self.form.set_result(BethesdaResult(specimen_type=self._evidence.preparation))
        self.acknowledge_checkbox.setChecked(False)
        self.confirm_checkbox.setChecked(False)
        self.job_panel.status_label.clear()

    def _discard_entries(self) -> None:
        self._document = None
        self.hide()

    def _update_if_visible(self) -> None:
        if self.isVisible():
            self._update_case()

    def _update_case(self) -> None:
        """Show the document and the run as they are now. A change withdraws the confirmation that it affects."""
        document = self._document
        if document is None:
            return
        evidence = self._read_evidence(document)
        if evidence != self._evidence:
            self._evidence = evidence
            self.acknowledge_checkbox.setChecked(False)
        self.case_label.setText(f"Patient {document.patient_id or 'id not given'}   ·   {document.slide.path.name}")
        self.summary_label.setText(format_case_summary(document, evidence))
        self.flags_label.setText(describe_flags(evidence.flags))
        self.acknowledge_checkbox.setVisible(bool(evidence.flags))
        self.amend_button.setVisible(self._find_own_interpretation(document) is not None)
        self._update_own_cells(document)
        self._update_other_cells(document)
        self._update_sign_button()

    def _update_own_cells(self, document: Document) -> None:
        """An abnormal cell is ticked when it first appears, if the report has room for it."""
        strip = self.own_cell_strip
        cells = signing.list_own_cells(document, self.name_input.text())
        if strip.is_showing(cells):
            return
        checked_cells = strip.get_checked_cells()
        checked_ids = [
            cell.id
            for cell in cells
            if cell in checked_cells or (cell.category == "abnormal" and cell not in strip.cells)
        ]
        strip.set_cells(cells, checked_ids[: signing.MAX_REPORTED_CELL_COUNT])

    def _update_other_cells(self, document: Document) -> None:
        cells = signing.list_other_abnormal_cells(document, self.name_input.text())
        cell_ids = frozenset(cell.id for cell in cells)
        if cell_ids != self._other_cell_ids:
            self._other_cell_ids = cell_ids
            self.confirm_checkbox.setChecked(False)
        if not self.other_cell_strip.is_showing(cells):
            self.other_cell_strip.set_cells(cells)
        self._other_cells_panel.setVisible(bool(cells))
        self.other_cells_label.setText(format_other_readers_cells(cells) if cells else "")
        self.confirm_checkbox.setVisible(bool(cells))

    def _build_request(self) -> signing.SignOutRequest:
        return signing.SignOutRequest(
            reader=self.name_input.text(),
            result=self.form.get_result(),
            cells=tuple(map(signing.convert_to_reported_cell, self.own_cell_strip.get_checked_cells())),
            acknowledged_flags=self._evidence.flags if self.acknowledge_checkbox.isChecked() else (),
            confirmed_annotation_ids=self._other_cell_ids if self.confirm_checkbox.isChecked() else frozenset(),
        )

    def _update_sign_button(self) -> None:
        if self._document is None:
            return
        request = self._build_request()
        try:
            signing.validate_request(request, self._document, self._evidence)
        except CervixError as error:
            self.problem_label.setText(str(error))
            self.sign_button.setEnabled(False)
            return
        is_amendment = self._find_own_interpretation(self._document) is not None
        action = "amend your result to" if is_amendment else "sign as"
        self.problem_label.setText(f"Ready to {action} {request.result.summary}, with your name and the time.")
        self.sign_button.setEnabled(not self.job_panel.is_busy)

    def _find_own_interpretation(self, document: Document) -> Interpretation | None:
        reader = self.name_input.text().strip()
        return select_interpretation(document, reader) if reader else None

    def _copy_signed_result(self) -> None:
        signed = self._find_own_interpretation(self._slide_state.require_document())
        if signed is not None:
            self.form.set_result(signed.result)

    def _sign_case(self) -> None:
        document = self._slide_state.require_document()
        signed = signing.sign_case(self._build_request(), document, self._evidence)
        if not document.reader:
            SIGNER_NAME.save(signed.reader)
        self._clear_entries()
        self.accept()
        self._context.workflow.case_signed.emit()
        self._write_report(partial(find_stored_report_path, signed=signed), signed, is_deidentified=False)

    def _save_report(self, is_deidentified: bool) -> None:
        document = self._slide_state.require_document()
        signed = self._find_own_interpretation(document) or select_interpretation(document)
        stem = document.slide.path.parent / get_report_stem(document.slide, signed, is_deidentified)
        path = choose_output_path(self, "Save the report", stem, {".pdf": "PDF"})
        if path is not None:
            self._write_report(lambda _slide: path, signed, is_deidentified)

    def _write_report(
        self, get_path: Callable[[Slide], Path], signed: Interpretation | None, is_deidentified: bool
    ) -> None:
        """The job has its own slide and document, so it finishes even if the reader opens the next slide."""
        blind_reader = self._slide_state.blind_reading.reader_name

        def write_report(slide: Slide) -> Job[Path]:
            # fpdf2 is slow to import.
            from napari_cervix.screening.sign_out.report_pdf import write_case_report

            yield Progress("Writing the report")
            return write_case_report(get_path(slide), Document(slide, blind_reader), signed, is_deidentified)

        self.job_panel.start_job(self._slide_state.create_slide_job(write_report), self._open_report)

    def _open_report(self, path: Path) -> str:
        self._context.notifier.show_info(f"The report is saved as {path}.")
        open_in_browser(path)
        return ""
