"""The banner for what needs attention when a slide opens: a backup, an NDPA file, or another work directory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.errors import RestorableStoreError
from napari_cervix.annotations.formats import ndpa
from napari_cervix.annotations.formats.registry import read_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.annotations.store import AnnotationStore
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.widgets.controls import create_button, create_warning_label
from napari_cervix.gui.widgets.hints import format_error
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.jobs.job import wrap_as_job
from napari_cervix.slide.slide import Slide
from napari_cervix.storage.slide_record import compute_fingerprint

IMPORTED_NDPA_FINGERPRINT = MetadataKey[str | None]("ndpa", None)
UNREACHABLE_MESSAGE = (
    "The slide's drive cannot be reached. Your edits are saved on this computer, and are merged when it is back."
)


class NotificationBanner(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._warning_runner = context.create_task_runner()
        self._action: Callable[[], object] | None = None
        self.message_label = create_warning_label()
        self.action_button = create_button("", "Do what the message proposes", self._run_action)
        self.close_button = create_button("Close", "Hide this message", self._dismiss)
        self.job_panel = JobPanel(self.action_button, can_grow=True)
        buttons = create_row(None, self.action_button, self.close_button)
        self.setLayout(create_column(self.message_label, buttons, self.job_panel))
        context.subscribe(self, self._check_slide, self._slide_state.opened, context.store_poller.reachability_changed)
        self._check_slide()

    def _check_slide(self) -> None:
        document = self._slide_state.document
        error = self._slide_state.load_error
        self._warning_runner.cancel_pending_task()
        if isinstance(error, RestorableStoreError):
            message = f"This slide's annotations are damaged. There is a backup of {error.backup_time}."
            self._show_message(message, "Restore", self._restore_backup)
        elif error is not None:
            self._show_message(format_error(error))
        elif document is None:
            self._dismiss()
        elif document.slide.work_directory.is_unreachable:
            self._show_message(UNREACHABLE_MESSAGE)
        else:
            self._check_ndpa_file(document)
            # Another work directory may be on a network share that does not respond.
            self._warning_runner.submit_task(partial(_collect_warnings, document.slide), self._prepend_warnings)

    def _check_ndpa_file(self, document: Document) -> None:
        self._dismiss()
        if not self._slide_state.blind_reading.shows_other_readers_work:
            return
        ndpa_path = ndpa.find_sidecar_path(document.slide)
        if ndpa_path and document.get_metadata(IMPORTED_NDPA_FINGERPRINT) != compute_fingerprint(ndpa_path):
            import_file = partial(self._import_ndpa_file, document, ndpa_path)
            self._show_message("This slide has a file of NDP.view annotations.", "Import", import_file)

    def _prepend_warnings(self, warnings: list[str]) -> None:
        if warnings:
            self.message_label.setText("\n".join([*warnings, self.message_label.text()]).strip())
            self.show()

    def _show_message(self, message: str, action_name: str = "", action: Callable[[], object] | None = None) -> None:
        self._action = action
        self.message_label.setText(message)
        self.action_button.setText(action_name)
        self.action_button.setVisible(action is not None)
        self.job_panel.status_label.clear()
        self.setHidden(not message)

    def _dismiss(self) -> None:
        self._show_message("")

    def _run_action(self) -> None:
        if self._action is not None:
            self._action()

    def _restore_backup(self) -> None:
        corrupt_path = AnnotationStore(self._slide_state.require_slide().work_directory).restore_backup()
        self._slide_state.reload_document()
        self._show_message(f"The backup is restored. The damaged file is kept as {corrupt_path.name}.")

    def _import_ndpa_file(self, document: Document, ndpa_path: Path) -> None:
        def add_annotations(annotations: list[Annotation]) -> str:
            result = import_annotations(document, annotations)
            document.set_metadata(IMPORTED_NDPA_FINGERPRINT, compute_fingerprint(ndpa_path))
            if document is self._slide_state.document:
                self._show_message(result.format_summary())
            return ""

        job = wrap_as_job("Reading", partial(read_annotation_file, ndpa_path, document.slide))
        self.job_panel.start_job(job, add_annotations)


def _collect_warnings(slide: Slide) -> list[str]:
    return [warning for warning in (slide.describe_scale_override(), describe_other_work(slide)) if warning]
