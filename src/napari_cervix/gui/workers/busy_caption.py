"""The caption on the canvas that says that a slow redraw is in progress."""

from qtpy.QtCore import QObject, QTimer

from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.workers.latest_task_runner import LatestTaskRunner

DELAY_MS = 200
"""A quicker task shows no caption, which would only flicker."""


class BusyCaption(QObject):
    """Adds ``text`` to the caption of ``view`` while ``task_runner``, which owns this object, is busy."""

    def __init__(self, task_runner: LatestTaskRunner, view: ViewState, text: str) -> None:
        super().__init__(task_runner)
        self._view = view
        self._text = text
        self._delay_timer = QTimer(self, singleShot=True, interval=DELAY_MS, timeout=self._show_caption)
        task_runner.busy_changed.connect(self._on_busy_changed)

    def _on_busy_changed(self, is_busy: bool) -> None:
        if is_busy:
            self._delay_timer.start()
        elif self._delay_timer.isActive():
            self._delay_timer.stop()
        else:
            self._view.set_caption(self._text, "")

    def _show_caption(self) -> None:
        self._view.set_caption(self._text, self._text)
