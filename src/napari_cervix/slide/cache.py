"""A bounded cache of decoded blocks."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np


class Pixels(NamedTuple):
    rgb: np.ndarray
    """(height, width, 3) uint8."""
    unreadable: np.ndarray | None = None
    """(height, width) bool, or None when every pixel was read."""


class BlockCache:
    """A least-recently-used cache of ``max_bytes``. Threads that request the same block decode it once."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size_bytes = 0
        self._blocks: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._pending_futures: dict[Hashable, Future[Pixels]] = {}
        self._lock = threading.Lock()

    def get_or_decode(self, key: Hashable, decode: Callable[[], Pixels]) -> Pixels:
        """Return the read-only block cached under ``key``, and call ``decode`` if it is missing."""
        with self._lock:
            if key in self._blocks:
                self._blocks.move_to_end(key)
                return self._blocks[key]
            new_future: Future[Pixels] = Future()
            future = self._pending_futures.setdefault(key, new_future)
        if future is new_future:
            try:
                block = decode()
                self._store_block(key, block)
                future.set_result(block)
            except BaseException as error:
                future.set_exception(error)
            finally:
                del self._pending_futures[key]
        return future.result()

    def _store_block(self, key: Hashable, block: Pixels) -> None:
        block.rgb.flags.writeable = False
        # An unreadable block is not cached, because its drive may be reconnected.
        if block.unreadable is not None:
            return
        with self._lock:
            self._blocks[key] = block
            self.size_bytes += block.rgb.nbytes
            while self.size_bytes > self.max_bytes:
                _, evicted_block = self._blocks.popitem(last=False)
                self.size_bytes -= evicted_block.rgb.nbytes

    def clear(self) -> None:
        """Remove every block."""
        with self._lock:
            self._blocks.clear()
            self.size_bytes = 0
