"""Opening a slide that is dropped on the canvas."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QMainWindow, QWidget

from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.viewer.slide_layer import SlideLayer
from napari_cervix.slide.discovery import SLIDE_SUFFIXES
from napari_cervix.slide.slide import Slide


class DropFilter(QObject):
    """Bypasses napari's reader dialog, which would appear for each NDPI or image since its own reader claims them."""

    def __init__(self, window: QMainWindow, slide_layer: SlideLayer, notifier: Notifier) -> None:
        super().__init__(window)
        self._slide_layer = slide_layer
        self._notifier = notifier
        for widget in window.centralWidget().findChildren(QWidget):
            if widget.acceptDrops():
                widget.installEventFilter(self)

    def eventFilter(self, _: QObject, event: Any) -> bool:
        if event.type() != QEvent.Type.Drop:
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        if len(paths) != 1 or paths[0].suffix.lower() not in SLIDE_SUFFIXES:
            return False
        event.accept()
        with self._notifier.report_errors():
            self._slide_layer.add_slide(Slide(paths[0]))
        return True
