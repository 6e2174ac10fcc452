"""The levels of a pyramid as dask arrays."""

import uuid
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any, Protocol

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

from napari_cervix.slide.pyramid import Pyramid, PyramidLevel


class PyramidProvider(Protocol):
    """A slide, or an object whose pyramid changes with the focal plane."""

    @property
    def pyramid(self) -> Pyramid: ...


class _BlockTasks(Mapping[Any, Any]):
    """The dask graph of one level. A block's task is created on demand, since a view needs few of the thousands."""

    def __init__(self, provider: PyramidProvider, level: int, array_name: str, chunk_counts: list[int]) -> None:
        self._provider = provider
        self._level = level
        self._layout = provider.pyramid.levels[level]
        self.task_keys = frozenset(product([array_name], *map(range, chunk_counts)))

    def __getitem__(self, key: Any) -> Any:
        if key not in self.task_keys:
            raise KeyError(key)
        _, row, column, _ = key
        return (partial(_read_chunk, self._provider, self._level, self._layout, row, column),)

    def __contains__(self, key: object) -> bool:
        return key in self.task_keys

    def __iter__(self) -> Iterator[Any]:
        return iter(self.task_keys)

    def __len__(self) -> int:
        return len(self.task_keys)


class _BlockLayer(MaterializedLayer):
    def get_output_keys(self) -> Any:
        assert isinstance(self.mapping, _BlockTasks)
        return self.mapping.task_keys


def _read_chunk(provider: PyramidProvider, level: int, layout: PyramidLevel, row: int, column: int) -> np.ndarray:
    pyramid = provider.pyramid
    if pyramid.levels[level] == layout:
        return pyramid.read_block(level, row, column).rgb
    # Another focal plane may have a different block grid, if one of its levels is corrupt.
    return pyramid.read_region(level, *layout.get_block_rectangle(row, column)).rgb


def create_dask_levels(provider: PyramidProvider) -> list[da.Array]:
    """Return a (height, width, 3) uint8 array for each level, which reads the current pyramid of ``provider``."""
    return [_create_dask_level(provider, level) for level in range(len(provider.pyramid.levels))]


def _create_dask_level(provider: PyramidProvider, level: int) -> da.Array:
    layout = provider.pyramid.levels[level]
    name = f"slide-{uuid.uuid4().hex}"
    chunks = da.core.normalize_chunks((layout.block_height, layout.block_width, 3), (layout.height, layout.width, 3))
    layer = _BlockLayer(_BlockTasks(provider, level, name, [len(sizes) for sizes in chunks]))
    return da.Array(HighLevelGraph({name: layer}, {name: set()}), name, chunks, meta=np.empty((0, 0, 0), np.uint8))
