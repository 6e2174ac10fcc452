"""The three splits, and the two random assignments that do not depend on the kind of data."""

from typing import Literal

import numpy as np

SPLIT_NAMES = ("train", "val", "test")
TRAIN, VAL, TEST = range(len(SPLIT_NAMES))
DROPPED = -1
TEST_FRACTION = 0.2
VAL_FRACTION = 0.15
PUBLISHED_SPLIT_SIZES = (2400, 400, 1320)
HOLD_OUT_TRIAL_COUNT = 200

SplitBy = Literal["patient", "slide", "block", "patch", "none"]
"""The unit that separates the test split of an export from the others."""


def assign_leaky_splits(sample_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the splits of ``sample_count`` samples, shuffled by ``rng``, in the published proportions."""
    boundaries = np.cumsum(PUBLISHED_SPLIT_SIZES[:-1]) / sum(PUBLISHED_SPLIT_SIZES) * sample_count
    return np.digitize(rng.permutation(sample_count), boundaries)


def select_held_out_units(
    units: np.ndarray, is_abnormal: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray | None:
    """Hold out whole units with about ``fraction`` of each class: the best of many random choices by ``rng``.

    ``units`` has the (n, k) indices of the groups or blocks that each sample lies in, and ``is_abnormal`` its class.
    Return an (n, k) mask of the held-out ones, or None if no choice leaves both classes on both sides.
    """
    first_units = units[:, 0]
    is_in_one_unit = (units == first_units[:, None]).all(1)
    class_counts = np.zeros((units.max(initial=0) + 1, 2))
    np.add.at(class_counts, (first_units[is_in_one_unit], is_abnormal[is_in_one_unit].astype(int)), 1)
    if (np.count_nonzero(class_counts, axis=0) < 2).any():
        return None
    best_error = np.inf
    best_units = None
    for _ in range(HOLD_OUT_TRIAL_COUNT):
        order = rng.permutation(len(class_counts))
        prefix_fractions = class_counts[order].cumsum(0) / class_counts.sum(0)
        divides_both_classes = ((prefix_fractions > 0) & (prefix_fractions < 1)).all(1)
        errors = np.where(divides_both_classes, np.abs(prefix_fractions - fraction).sum(1), np.inf)
        if errors.min() < best_error:
            best_error = errors.min()
            best_units = order[: errors.argmin() + 1]
    return None if best_units is None else np.isin(units, best_units)
