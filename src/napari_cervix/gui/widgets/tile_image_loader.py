"""Reading and caching the images of a tile grid on a worker thread."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from cachetools import LRUCache
from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtGui import QImage

from napari_cervix.errors import CervixError
from napari_cervix.gui.widgets.controls import convert_to_qimage
from napari_cervix.io.diagnostics import log_unexpected_error

MAX_CACHE_BYTES = 96 * 2**20

type ImageReader = Callable[[Any, int], np.ndarray]
"""Takes a tile's key and its size in pixels, and returns RGB uint8 pixels. It runs on the worker thread."""


class TileImageLoader(QObject):
    """Reads images in the order of their requests."""

    image_loaded = Signal(object)
    """The argument is the key of an image that was read, or that failed."""
    _read_finished = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._read_image: ImageReader | None = None
        self._size_px = 0
        self._images: LRUCache[Hashable, QImage] = LRUCache(MAX_CACHE_BYTES, getsizeof=QImage.sizeInBytes)
        self._futures: dict[Hashable, Future[np.ndarray]] = {}
        self.error_messages: dict[Hashable, str] = {}
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="cervix-tiles")
        self._read_finished.connect(self._store_result, Qt.ConnectionType.QueuedConnection)

    def set_source(self, read_image: ImageReader | None, size_px: int) -> None:
        """Discard all images and requests, and read later ones with ``read_image`` at ``size_px``."""
        for future in self._futures.values():
            future.cancel()
        self._futures.clear()
        self._images.clear()
        self.error_messages.clear()
        self._read_image = read_image
        self._size_px = size_px

    def get_image(self, key: Hashable) -> QImage | None:
        """Return the image of ``key``, or request it and return None if it is not read yet."""
        is_requested = key in self._images or key in self._futures or key in self.error_messages
        if not is_requested and self._read_image is not None:
            self._futures[key] = self._executor.submit(self._read_image, key, self._size_px)
            self._futures[key].add_done_callback(partial(self._emit_read_finished, key))
        return self._images.get(key)

    def _emit_read_finished(self, key: Hashable, future: Future[np.ndarray]) -> None:
        # Qt raises RuntimeError if the grid was destroyed during the read.
        with suppress(RuntimeError):
            self._read_finished.emit(key, future)

    def _store_result(self, key: Hashable, future: Future[np.ndarray]) -> None:
        if self._futures.get(key) is not future:
            return
        del self._futures[key]
        try:
            self._images[key] = convert_to_qimage(future.result())
        except Exception as error:
            self.error_messages[key] = str(error)
            if not isinstance(error, CervixError):
                log_unexpected_error(error)
        self.image_loaded.emit(key)
