"""The progress bar, Cancel button and status text of a job that runs on a worker thread."""

import threading
from collections.abc import Callable
from typing import Any

from napari.qt.threading import create_worker
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea, QWidget

from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.notifications import report_error, report_errors
from napari_cervix.gui.workers.background_job import JobFailure, run_background_job
from napari_cervix.jobs.job import Cancelled, Job, Progress

FIXED_HEIGHT_PX = 50
"""Three lines of status text, or the progress bar and one line."""


class JobPanel(QWidget):
    busy_changed = Signal(bool)

    def __init__(self, *start_widgets: QWidget, can_grow: bool = False) -> None:
        """``start_widgets`` are disabled while a job runs.

        Long status text scrolls, so that it never moves a button. ``can_grow`` is for a panel whose growth moves none.
        """
        super().__init__()
        self.is_busy = False
        self._cancel_event = threading.Event()
        self.progress_bar = QProgressBar(textVisible=False)
        self.status_label = create_label()
        self.cancel_button = create_button("Cancel", "Stop, and save any usable partial result", self._cancel_job)
        status_area: QWidget = self.status_label
        if not can_grow:
            self.setFixedHeight(FIXED_HEIGHT_PX)
            status_area = _create_scroll_area(self.status_label)
        self.setLayout(create_column(create_row(self.progress_bar, self.cancel_button), status_area))
        for widget in start_widgets:
            self.busy_changed.connect(widget.setDisabled)
        self.destroyed.connect(self._cancel_event.set)
        self._set_busy(False)

    def start_job[R](
        self, job: Job[R], on_result: Callable[[R], str], on_partial_result: Callable[[Any], object] | None = None
    ) -> None:
        """Run ``job``, unless another is running.

        ``on_result`` receives the result and returns the status text. ``on_partial_result`` receives each
        `Progress.partial`. Both are called on the UI thread.
        """
        if self.is_busy:
            return
        self._on_result = on_result
        self._on_partial_result = on_partial_result
        self._cancel_event.clear()
        self._set_busy(True)
        self._show_progress(Progress("Starting"))
        worker = create_worker(run_background_job, job, self._cancel_event, _start_thread=False, _ignore_errors=True)
        worker.yielded.connect(self._show_progress)
        worker.returned.connect(self._handle_result)
        worker.errored.connect(self._handle_error)
        worker.start()

    def _cancel_job(self) -> None:
        self._cancel_event.set()
        self.cancel_button.setEnabled(False)

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        self.progress_bar.setVisible(is_busy)
        self.cancel_button.setVisible(is_busy)
        self.cancel_button.setEnabled(is_busy)
        self.busy_changed.emit(is_busy)

    def _show_progress(self, progress: Progress) -> None:
        # A bar with a maximum of 0 is animated, and each frame of the animation redraws the whole canvas.
        self.progress_bar.setRange(0, progress.total or 1)
        self.progress_bar.setValue(progress.done)
        self.status_label.setText(f"{progress.message}…")
        if progress.partial is not None and self._on_partial_result is not None:
            self._on_partial_result(progress.partial)

    def _handle_result(self, result: Any) -> None:
        if isinstance(result, JobFailure):
            self._handle_error(result.error)
            return
        self._set_busy(False)
        self.status_label.clear()
        with report_errors():
            self.status_label.setText(self._on_result(result))

    def _handle_error(self, error: BaseException) -> None:
        self._set_busy(False)
        if isinstance(error, Cancelled):
            self.status_label.setText("Cancelled.")
        else:
            self.status_label.setText(report_error(error))


def _create_scroll_area(label: QWidget) -> QScrollArea:
    content = QWidget()
    content.setLayout(create_column(label, None))
    scroll_area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame, minimumHeight=1)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(content)
    return scroll_area
