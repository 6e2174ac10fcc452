"""Parallel map on threads."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

CPU_COUNT_VARIABLE = "NAPARI_CERVIX_CORES"
CPU_COUNT = max(1, int(os.environ.get(CPU_COUNT_VARIABLE) or os.process_cpu_count() or 1))


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T], thread_count: int = CPU_COUNT) -> Generator[R]:
    """Yield ``function`` of each of ``items`` in order, computed on ``thread_count`` threads.

    Only a few results are buffered, so memory does not grow with ``items``. Closing the generator cancels the rest.
    """
    executor = ThreadPoolExecutor(thread_count, thread_name_prefix="cervix")
    try:
        yield from executor.map(function, items, buffersize=2 * thread_count)
    finally:
        executor.shutdown(cancel_futures=True)
