"""Polling for edits by other processes, and for a drive that becomes unreachable."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from psygnal import Signal
from qtpy.QtCore import QObject, QTimer

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.task_runner import TaskRunner

POLL_INTERVAL_MS = 1500


class StoreStatus(NamedTuple):
    is_unreachable: bool
    is_stale: bool


class StorePoller(QObject):
    """Polls on a worker thread, because a disconnected network drive can block a call for a minute."""

    reachability_changed = Signal()

    def __init__(self, parent: QObject, slide_state: SlideState, task_runner: TaskRunner) -> None:
        super().__init__(parent)
        self._slide_state = slide_state
        self._task_runner = task_runner
        self._is_unreachable = False
        self._timer = QTimer(self, interval=POLL_INTERVAL_MS, timeout=self._poll_store)
        self._timer.start()

    def _poll_store(self) -> None:
        document = self._slide_state.document
        if document is not None and not self._task_runner.is_busy:
            self._task_runner.submit_task(partial(_read_store_status, document), self._apply_status)

    def _apply_status(self, status: StoreStatus) -> None:
        if status.is_stale and self._slide_state.document is not None:
            with suppress(CervixError):
                self._slide_state.document.refresh()
        if status.is_unreachable != self._is_unreachable:
            self._is_unreachable = status.is_unreachable
            self.reachability_changed.emit()


def _read_store_status(document: Document) -> StoreStatus:
    is_unreachable = document.slide.work_directory.is_unreachable
    is_stale = False
    with suppress(CervixError, OSError):
        is_stale = document.store.is_stale()
    return StoreStatus(is_unreachable, is_stale)
