"""Slide thumbnails, which are read in the background when a row first shows them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtGui import QImage

from napari_cervix.errors import CervixError
from napari_cervix.gui.widgets.controls import convert_to_qimage
from napari_cervix.slide.slide import Slide

ICON_SIZE_PX = 28
READ_SIZE_PX = 512


class ThumbnailCache(QObject):
    thumbnail_loaded = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._images: dict[Path, QImage | None] = {}
        self._requested_paths: list[Path] = []
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="cervix-thumbnail")
        self.destroyed.connect(self._requested_paths.clear)

    def get_thumbnail(self, slide_path: Path) -> QImage | None:
        """Return the thumbnail of ``slide_path`` if it has been read, and otherwise request it."""
        if slide_path not in self._images:
            self._images[slide_path] = None
            self._requested_paths.append(slide_path)
            self._executor.submit(self._load_latest_request)
        return self._images[slide_path]

    def clear(self) -> None:
        self._requested_paths.clear()
        self._images.clear()

    def _load_latest_request(self) -> None:
        """The latest request is for a row that is in view, whereas earlier rows may have been scrolled past."""
        # `clear` may have emptied the list, and Qt raises RuntimeError once the window is destroyed.
        with suppress(IndexError, CervixError, RuntimeError):
            slide_path = self._requested_paths.pop()
            with Slide(slide_path) as slide:
                image = convert_to_qimage(slide.read_thumbnail(READ_SIZE_PX).rgb)
            modes = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self._images[slide_path] = image.scaled(ICON_SIZE_PX, ICON_SIZE_PX, *modes)
            self.thumbnail_loaded.emit()
