"""The Slides tab: a directory's worklist, and the jobs that screen, export and validate its slides."""

from functools import partial
from pathlib import Path

from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QFileDialog

from napari_cervix.annotations.case_list import Case, apply_cases, format_case_counts, preview_cases
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.validation import study
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.state.keymap import NEXT_SLIDE_KEY
from napari_cervix.gui.state.screening_model import get_screening_model_directory
from napari_cervix.gui.state.settings import SCREENING_SECTION, WORKLIST_DIRECTORY, get_option_setting
from napari_cervix.gui.widgets.controls import create_button, create_label, create_warning_label, open_in_browser
from napari_cervix.gui.widgets.file_inputs import DirectoryInput, choose_output_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_grid
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.gui.worklist.case_list_dialog import CaseListDialog
from napari_cervix.gui.worklist.formatting import format_batch_result, format_warnings
from napari_cervix.gui.worklist.slide_list import SlideList
from napari_cervix.gui.worklist.table_panel import TableHost, TablePanel
from napari_cervix.jobs.cluster import Cluster
from napari_cervix.jobs.job import Job
from napari_cervix.screening.batch import BatchRequest, run_batch_screening
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.slide_status import SlideStatus
from napari_cervix.screening.worklist import export
from napari_cervix.screening.worklist.entries import WorklistEntry
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.slide import Slide

ORDER_NOTE = "⚠ marks a flagged slide, whose score is unreliable. No score makes a slide negative."
BLIND_NOTE = "Blind reading hides the reference, the score and other readers' work."
CASE_LIST_FILTER = "Case lists (*.csv *.xlsx *.tsv *.txt)"


class WorklistTab(BaseTab):
    """Shows a `SlideList` as a table, and starts the jobs that act on all of its slides."""

    IS_AVAILABLE_TO_BLIND_READER = True

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.slide_list = SlideList(context, self)
        self.directory_input = DirectoryInput(
            "Folder", "A folder of slides", "Choose a folder of slides", WORKLIST_DIRECTORY
        )
        self.table_panel = TablePanel()
        self.table = self.table_panel.table
        self.table_host = TableHost(self.table_panel)
        self.next_button = create_button(
            f"Next ({NEXT_SLIDE_KEY})",
            "Open the first listed slide that is neither signed nor opened yet",
            self._open_next_slide,
        )
        self.screen_button = create_button(
            "Screen the rest", "In the background, with the Screen tab's model and preparation", self._screen_slides
        )
        self.case_list_button = create_button(
            "Case list…",
            "Set patients, diagnoses and further columns from a CSV or an Excel file",
            self._import_case_list,
        )
        self.enlarge_button = create_button(
            "Large table…", "Show all columns in a window of their own", self.table_host.open_window
        )
        self.export_button = create_button(
            "Export…", "Save the listed rows for Excel, or as CSV", self._export_worklist
        )
        self.validate_button = create_button(
            "Validate…",
            "Compare the readers and the model with the folder's reference diagnoses",
            self._validate_slides,
        )
        self.output_panel = JobPanel(self.export_button, self.validate_button, can_grow=True)
        self.note_label = create_label(ORDER_NOTE, small=True)
        self.listing_panel = JobPanel(self.directory_input, can_grow=True)
        self.job_panel = JobPanel(self.screen_button, self.case_list_button)
        self.warning_label = create_warning_label()
        self.set_content(
            self.directory_input,
            self.listing_panel,
            self.output_panel,
            self.warning_label,
            self.table_host,
            create_grid(
                [
                    self.next_button,
                    self.screen_button,
                    self.enlarge_button,
                    self.export_button,
                    self.case_list_button,
                    self.validate_button,
                ]
            ),
            self.job_panel,
            self.note_label,
        )
        self.widget().layout().setStretchFactor(self.table_host, 1)
        self._bind_next_slide_key()
        self.directory_input.selected.connect(self._list_slides)
        self.table.entry_selected.connect(self._open_slide)
        self.slide_list.changed.connect(self._update_table)
        self._update_table()

    def showEvent(self, _event: object) -> None:
        current_path = self.slide_list.current_path
        if current_path and not self.directory_input.line_edit.text():
            self.directory_input.set_directory(current_path.parent)
        if self.directory_input.line_edit.text() and self.slide_list.is_empty:
            self._list_slides()
        self.slide_list.refresh_current_slide()
        self._fill_table()

    def _bind_next_slide_key(self) -> None:
        """The key works with no slide open, unlike the registry's. A second tab must not make it ambiguous."""
        window = self.context.window
        if window.findChild(QShortcut, NEXT_SLIDE_KEY):
            return
        shortcut = QShortcut(QKeySequence(NEXT_SLIDE_KEY), window, objectName=NEXT_SLIDE_KEY, autoRepeat=False)
        shortcut.activated.connect(self.next_button.click)
        self.context.subscribe(shortcut, shortcut.setEnabled, self.context.shortcuts.focus_changed)
        self.destroyed.connect(shortcut.deleteLater)

    def _list_slides(self) -> None:
        with report_errors():
            job = self.slide_list.create_listing_job(self.directory_input.get_directory().absolute())
            self.directory_input.line_edit.clearFocus()
            self.table.thumbnails.clear()
            self.listing_panel.start_job(job, self._on_listing_finished)

    def _on_listing_finished(self, _result: None) -> str:
        self._update_table()
        return ""

    def _update_table(self) -> None:
        """A hidden table is updated when it is shown, so that a long list does not slow down other work."""
        self.next_button.setEnabled(not self.slide_list.is_empty)
        if self.isVisible() or self.table_panel.isVisible():
            self._fill_table()

    def _fill_table(self) -> None:
        entries = self.slide_list.entries
        excluded_paths = self.slide_list.excluded_paths
        excluded_entries = [WorklistEntry(SlideStatus.from_exclusion(excluded)) for excluded in excluded_paths]
        blind_reading = self.context.slide_state.blind_reading
        self.table_panel.set_entries(entries + excluded_entries, blind_reading.is_active, self.slide_list.current_path)
        self.warning_label.setText(format_warnings([entry.screening for entry in entries], excluded_paths))
        self.note_label.setText(ORDER_NOTE if blind_reading.shows_model_results else BLIND_NOTE)
        self.case_list_button.setHidden(not blind_reading.shows_case_data)
        self.validate_button.setHidden(not blind_reading.shows_case_data)

    def _open_slide(self, entry: WorklistEntry) -> None:
        self.slide_list.opened_paths.add(entry.path)
        with report_errors():
            if entry.is_excluded:
                raise CervixError(entry.screening.error_message)
            if entry.path != self.slide_list.current_path:
                self.context.open_slide(Slide(entry.path))
        self.table.highlight_path(self.slide_list.current_path)

    def _open_next_slide(self) -> None:
        self._fill_table()
        for entry in self.table.entries:
            if not (entry.is_excluded or entry.status == "signed" or entry.path in self.slide_list.opened_paths):
                self._open_slide(entry)
                return
        raise CervixError("You have opened or signed every slide in the list.")

    def _export_worklist(self) -> None:
        if self.slide_list.is_empty or any(entry.is_pending for entry in self.slide_list.entries):
            raise CervixError("The list is not loaded yet. Wait for it, or press Enter in the Folder field.")
        stem = self.directory_input.get_directory() / "worklist"
        path = choose_output_path(self, "Export the worklist", stem, export.FORMAT_NAMES, may_replace=False)
        if path is None:
            return
        self._fill_table()
        row_count = self.table_panel.count_label.text()
        job = export.export_worklist(path, self.table.entries, self.table.columns)
        self.output_panel.start_job(job, lambda saved_path: f"Saved {saved_path.name}. Rows: {row_count}.")

    def _validate_slides(self) -> None:
        directory = self.directory_input.get_directory().absolute()
        path = choose_output_path(
            self, "Save the validation page", directory / "validation", study.FORMAT_NAMES, may_replace=False
        )

        def validate_directory(output_path: Path) -> Job[tuple[study.ValidationStudy, Path]]:
            return (yield from study.run_validation_study(find_slides([directory]).slide_paths, output_path))

        if path is not None:
            self.output_panel.start_job(validate_directory(path), self._open_validation_page)

    def _open_validation_page(self, result: tuple[study.ValidationStudy, Path]) -> str:
        _, path = result
        # Blind reading may have started while the job ran.
        if self.context.slide_state.blind_reading.shows_case_data:
            open_in_browser(path)
        return f"Saved {path.name}."

    def _screen_slides(self) -> None:
        preparation = get_option_setting(SCREENING_SECTION, ScreenOptions, "preparation").load()
        request = BatchRequest(get_screening_model_directory(), ScreenOptions(preparation), updates_worklist=True)
        directory = self.directory_input.get_directory().absolute()

        def screen_directory() -> Job[list[SlideStatus]]:
            slide_paths = find_slides([directory]).slide_paths
            cluster = Cluster(worker_count=1)
            return (yield from run_batch_screening(slide_paths, request, cluster, self.slide_list.report_status))

        self.job_panel.start_job(screen_directory(), format_batch_result)

    def _import_case_list(self) -> None:
        directory = self.directory_input.get_directory().absolute()

        def match_cases(case_list_path: Path) -> Job[list[Case]]:
            return (yield from preview_cases(case_list_path, find_slides([directory]).slide_paths))

        filename, _ = QFileDialog.getOpenFileName(self, "A case list", str(directory), CASE_LIST_FILTER)
        if filename:
            self.job_panel.start_job(match_cases(Path(filename)), self._show_case_list_dialog)

    def _show_case_list_dialog(self, cases: list[Case]) -> str:
        job = apply_cases(cases, on_saved=self.slide_list.reload_entry)
        on_apply = partial(self.job_panel.start_job, job, self._on_cases_applied)
        CaseListDialog(self, cases, on_apply).open()
        return ""

    def _on_cases_applied(self, cases: list[Case]) -> str:
        document = self.context.slide_state.document
        if document is not None:
            document.refresh()
        self._update_table()
        return f"Saved. {format_case_counts(cases)}"
