"""Confidence intervals from a cluster bootstrap, which resamples whole groups because their images are correlated."""

from collections.abc import Callable, Mapping

import numpy as np

from napari_cervix.evaluation.results import Intervals

RESAMPLE_COUNT = 1000
MIN_GROUP_COUNT = 5
INTERVAL_QUANTILES = (0.025, 0.975)


def bootstrap_intervals(
    group_count: int, compute_metrics: Callable[[np.ndarray], Mapping[str, float | None]]
) -> Intervals:
    """Return the 95% percentile interval of each metric, or no intervals if ``group_count`` is too small.

    ``compute_metrics`` receives the (group_count,) number of times that each group occurs in a resample.
    """
    if group_count < MIN_GROUP_COUNT:
        return {}
    rng = np.random.default_rng(0)
    resamples = []
    for _ in range(RESAMPLE_COUNT):
        group_indices = rng.integers(group_count, size=group_count)
        resamples.append(compute_metrics(np.bincount(group_indices, minlength=group_count)))
    intervals = {}
    for name in resamples[0]:
        values = np.array([metrics[name] for metrics in resamples], float)
        if np.isfinite(values).any():
            lower, upper = np.nanquantile(values, INTERVAL_QUANTILES).tolist()
            intervals[name] = (lower, upper)
    return intervals
