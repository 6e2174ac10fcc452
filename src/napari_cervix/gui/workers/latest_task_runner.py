"""Short tasks on a worker thread, of which only the latest result is delivered."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.slide_state import SlideState


class LatestTaskRunner(QObject):
    """A `TaskRunner` that discards a result once a newer task is submitted or the document closes."""

    busy_changed = Signal(bool)
    _task_finished = Signal(object)

    def __init__(self, parent: QObject, slide_state: SlideState, notifier: Notifier) -> None:
        super().__init__(parent)
        self._notifier = notifier
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="cervix-task")
        self._latest_future: Future[Any] | None = None
        self._task_finished.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)
        slide_state.closing.connect(self.cancel_pending_task)

    @property
    def is_busy(self) -> bool:
        return self._latest_future is not None

    def submit_task[R](self, task: Callable[[], R], on_result: Callable[[R], object]) -> None:
        """Run ``task`` on the worker thread, and pass its result to ``on_result`` on the UI thread."""
        if self._latest_future is not None:
            self._latest_future.cancel()
        self._on_result = on_result
        future = self._executor.submit(task)
        self._set_latest_future(future)
        future.add_done_callback(self._emit_task_finished)

    def cancel_pending_task(self) -> None:
        if self._latest_future is not None:
            self._latest_future.cancel()
        self._set_latest_future(None)

    def _set_latest_future(self, future: Future[Any] | None) -> None:
        was_busy = self.is_busy
        self._latest_future = future
        if self.is_busy != was_busy:
            self.busy_changed.emit(self.is_busy)

    def _emit_task_finished(self, future: Future[Any]) -> None:
        # Qt raises RuntimeError if the window was destroyed while the task ran.
        with suppress(RuntimeError):
            self._task_finished.emit(future)

    def _deliver_result(self, future: Future[Any]) -> None:
        if future is self._latest_future:
            self._set_latest_future(None)
            with self._notifier.report_errors():
                self._on_result(future.result())
