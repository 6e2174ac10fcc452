"""Splitting overlapping patches so that no two splits share a patient, or failing that a pixel."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from napari_cervix.datasets.splits.assignment import (
    DROPPED,
    TEST,
    TEST_FRACTION,
    TRAIN,
    VAL,
    VAL_FRACTION,
    SplitBy,
    select_held_out_units,
)
from napari_cervix.datasets.splits.groups import label_components

BLOCK_SIZES_IN_PATCHES = (8, 4, 2)
"""Tried in this order: larger blocks drop fewer patches at their borders, and smaller ones give more choices."""
BLOCK_INDEX_BITS = 20
"""A block's slide, row and column are packed into one integer, with this many bits each."""


@dataclass(frozen=True)
class PatchLayout:
    """Where the n patches of all slides lie. Arrays are (n,) unless stated."""

    group_indices: np.ndarray
    """Of the patient, or else of the slide."""
    slide_indices: np.ndarray
    corners: np.ndarray
    """(n, 2) x and y of the top left corners, in patch pixels."""
    size_px: int
    is_abnormal: np.ndarray
    is_rescan: np.ndarray
    """Whether a preferred scan of the same physical slide is among the slides."""
    pair_patch_indices: np.ndarray
    pair_cell_ids: np.ndarray
    """With ``pair_patch_indices``, the (k,) pairs of a patch and an abnormal cell that it contains."""


def assign_grouped_splits(layout: PatchLayout, rng: np.random.Generator) -> tuple[np.ndarray, SplitBy]:
    """Return the split of each patch of ``layout``, drawn with ``rng``, and the unit that separates the test split.

    Whole groups are held out where that leaves both classes on both sides. Otherwise slides are divided into
    blocks. A patch that straddles two splits is then dropped, as is a rescan, whose blocks show the same cells.
    """
    splits = np.full(len(layout.slide_indices), TRAIN)
    split_by = _assign_held_out_split(layout, splits, TEST, TEST_FRACTION, rng)
    _assign_held_out_split(layout, splits, VAL, VAL_FRACTION / (1 - TEST_FRACTION), rng)
    return splits, split_by


def _assign_held_out_split(
    layout: PatchLayout, splits: np.ndarray, split: int, fraction: float, rng: np.random.Generator
) -> SplitBy:
    """Move about ``fraction`` of the training patches to ``split``, by changing ``splits`` in place."""

    def try_units(pool: np.ndarray, units: np.ndarray) -> bool:
        is_held_out = select_held_out_units(units, layout.is_abnormal[pool], fraction, rng)
        if is_held_out is None:
            return False
        splits[pool[is_held_out.any(1)]] = DROPPED
        splits[pool[is_held_out.all(1)]] = split
        return True

    pool = np.flatnonzero(splits == TRAIN)
    if try_units(pool, layout.group_indices[pool, None]):
        return "patient"
    splits[pool[layout.is_rescan[pool]]] = DROPPED
    pool = pool[~layout.is_rescan[pool]]
    for block_size in BLOCK_SIZES_IN_PATCHES:
        if try_units(pool, _compute_corner_blocks(layout, pool, block_size * layout.size_px)):
            return "block"
    return "none"


def _compute_corner_blocks(layout: PatchLayout, pool: np.ndarray, block_size_px: int) -> np.ndarray:
    """Return the (len(pool), 4) block indices of the corners of the patches in ``pool``.

    Blocks are merged where needed for every abnormal cell to have a patch that lies within one block.
    """
    corner_offsets = np.array(list(product((0, layout.size_px - 1), repeat=2)))
    columns, rows = np.moveaxis((layout.corners[:, None] + corner_offsets) // block_size_px, 2, 0)
    block_keys = (layout.slide_indices[:, None] << 2 * BLOCK_INDEX_BITS) + (rows << BLOCK_INDEX_BITS) + columns
    distinct_keys, blocks = np.unique(block_keys, return_inverse=True)
    blocks = blocks.reshape(-1, 4)

    is_in_pool = np.isin(layout.pair_patch_indices, pool)
    pair_blocks = blocks[layout.pair_patch_indices[is_in_pool]]
    cell_ids = layout.pair_cell_ids[is_in_pool]
    straddling_counts = (pair_blocks != pair_blocks[:, :1]).sum(1)
    order = np.lexsort((straddling_counts, cell_ids))
    _, first_positions = np.unique(cell_ids[order], return_index=True)
    # For each cell, the blocks of its patch that straddles least.
    merged_blocks = pair_blocks[order[first_positions]]
    components = label_components(len(distinct_keys), merged_blocks[:, 0].repeat(4), merged_blocks.ravel())
    return components[blocks[pool]]
