"""Saving navigation progress after a pause, and backing up the document when the window closes."""

from qtpy.QtCore import QEvent, QObject, QTimer

from napari_cervix.gui.state.field_navigation import FieldNavigator
from napari_cervix.gui.state.slide_state import SlideState

SAVE_DELAY_MS = 1000


class Autosaver(QObject):
    def __init__(self, window: QObject, slide_state: SlideState, field_navigator: FieldNavigator) -> None:
        super().__init__(window)
        self._slide_state = slide_state
        self._field_navigator = field_navigator
        self._save_timer = QTimer(self, singleShot=True, interval=SAVE_DELAY_MS, timeout=field_navigator.save_progress)
        field_navigator.changed.connect(self._schedule_save)
        window.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._field_navigator.save_progress()
            self._slide_state.back_up_document()
        return False

    def _schedule_save(self) -> None:
        self._save_timer.start()
