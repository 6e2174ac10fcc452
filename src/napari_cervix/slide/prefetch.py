"""Decoding the blocks that the next pan or change of focal plane will need."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from napari_cervix.geometry.box import Box
from napari_cervix.slide.pyramid import Pyramid


class Prefetcher:
    """Fills the block cache on a background thread. A new request cancels the previous one."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="cervix-prefetch")
        self._latest_token: object = None

    def prefetch_view(
        self, pyramid: Pyramid, view: Box, level: int, adjacent_pyramids: Sequence[Pyramid] = ()
    ) -> Future[None]:
        """Decode ``level`` under the level-0 box ``view`` in ``adjacent_pyramids``, then around it in ``pyramid``."""
        token = object()
        self._latest_token = token
        requests = [(adjacent_pyramid, view) for adjacent_pyramid in adjacent_pyramids]
        requests.append((pyramid, view.expand(max(view.width, view.height))))
        # At most half the cache, so that prefetching never evicts the view itself.
        return self._executor.submit(self._decode_blocks, requests, level, pyramid.cache.max_bytes // 2, token)

    def _decode_blocks(self, requests: list[tuple[Pyramid, Box]], level: int, max_bytes: int, token: object) -> None:
        remaining_bytes = max_bytes
        for pyramid, box in requests:
            for row, column in _list_blocks_from_center(pyramid, box, level):
                if self._latest_token is not token or remaining_bytes < 0:
                    return
                remaining_bytes -= pyramid.read_block(level, row, column).rgb.nbytes

    def close(self) -> None:
        """Cancel the current request and stop the thread."""
        self._latest_token = None
        self._executor.shutdown(cancel_futures=True)


def _list_blocks_from_center(pyramid: Pyramid, box: Box, level: int) -> list[tuple[int, int]]:
    layout = pyramid.levels[level]
    level_box = Box(*(value / 2**level for value in box))
    blocks = pyramid.list_blocks(level, *map(round, level_box))
    return sorted(
        blocks, key=lambda block: math.dist(Box(*layout.get_block_rectangle(*block)).center, level_box.center)
    )
