"""Splitting a classifier's samples by group, stratified by class, and validating the result."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_cervix.datasets.samples import Dataset, Sample
from napari_cervix.datasets.splits.assignment import DROPPED, SPLIT_NAMES, TEST, TRAIN, VAL, assign_leaky_splits
from napari_cervix.datasets.splits.groups import link_by_shared_keys
from napari_cervix.errors import CervixError

TEST_FOLD_COUNT = 5
VAL_FOLD_COUNT = 6
"""A held-out split is one of this many folds of the samples that remain."""
MAX_ATTEMPT_COUNT = 10
HERLEV_SAMPLE_COUNT = 917
HERLEV_VAL_COUNT = 161
"""As in the first paper."""


def compute_group_indices(group_names: Sequence[str], digests: np.ndarray) -> np.ndarray:
    """Return each sample's group index. An empty name is a group of one, and equal ``digests`` merge groups."""
    keys_by_sample = [
        (name or f"/{index}", f"={digest}" if digest else f"/{index}")
        for index, (name, digest) in enumerate(zip(group_names, digests, strict=True))
    ]
    return link_by_shared_keys(keys_by_sample)


def assign_stratified_splits(
    datasets: Sequence[Dataset],
    class_names: Sequence[str],
    class_indices: np.ndarray,
    digests: np.ndarray,
    *,
    fold_count: int = 1,
    is_leaky: bool = False,
    train_fraction: float = 1.0,
    seed: int = 0,
) -> list[np.ndarray]:
    """Return for each of ``fold_count`` folds the (n,) split of every sample of ``datasets``, in their order.

    ``class_indices`` index ``class_names``, and ``digests`` identify copies of an image. With one fold, the splits
    that a dataset defines are retained. ``is_leaky`` shuffles the samples regardless of their groups. All but
    ``train_fraction`` of each class's training samples are dropped.
    """
    samples = [sample for dataset in datasets for sample in dataset.samples]
    rng = np.random.default_rng(seed)
    group_indices = compute_group_indices([sample.group for sample in samples], digests)
    splitter = _GroupSplitter(class_indices, group_indices, seed)
    is_herlev = _repeat_per_sample(datasets, [dataset.kind == "herlev" for dataset in datasets])
    # With other data, Herlev is never tested on, as in the first paper: its easy cells would bias the metrics upward.
    is_testable = ~is_herlev | is_herlev.all()

    if is_leaky:
        folds = [_assign_shuffled_splits(is_testable, rng)]
    elif fold_count > 1:
        if len(np.unique(group_indices[is_testable])) < fold_count:
            raise CervixError(f"{datasets[0].path} has fewer patients or slides than {fold_count} folds.")
        folds = _assign_cross_validation_folds(splitter, is_testable, fold_count)
    else:
        folds = [_fill_missing_splits(datasets, samples, splitter, is_testable)]

    for splits in folds:
        _require_all_classes(datasets[0], class_names, class_indices, splits)
        if not is_leaky:
            _reject_shared_keys(samples, splits, digests, "are the same image")
            _reject_shared_keys(samples, splits, _list_exclusive_groups(datasets), "are of one group")
        for class_index in range(len(class_names)):
            indices = rng.permutation(np.flatnonzero((splits == TRAIN) & (class_indices == class_index)))
            splits[indices[max(1, round(train_fraction * len(indices))) :]] = DROPPED
    return folds


@dataclass(frozen=True)
class _GroupSplitter:
    class_indices: np.ndarray
    group_indices: np.ndarray
    seed: int

    def partition_pool(self, pool_mask: np.ndarray, fold_count: int) -> list[np.ndarray]:
        """Return masks that partition the pool by groups into stratified folds, those with most classes first."""
        from sklearn.model_selection import StratifiedGroupKFold

        indices = np.flatnonzero(pool_mask)
        classes = self.class_indices[indices]
        groups = self.group_indices[indices]
        fold_count = min(fold_count, len(np.unique(groups)), int(np.bincount(classes, minlength=1).max()))
        if fold_count < 2:
            return [np.zeros_like(pool_mask)]
        for attempt in range(MAX_ATTEMPT_COUNT):
            k_fold = StratifiedGroupKFold(fold_count, shuffle=True, random_state=(self.seed + attempt) % 2**32)
            # It warns of a rare class, which `_require_all_classes` reports by name.
            with warnings.catch_warnings(action="ignore"):
                fold_indices = [indices[positions] for _, positions in k_fold.split(indices, classes, groups)]
            masks = [np.isin(np.arange(len(pool_mask)), held_out_indices) for held_out_indices in fold_indices]
            class_counts = [min(self._count_classes(mask), self._count_classes(pool_mask & ~mask)) for mask in masks]
            if min(class_counts) == self._count_classes(pool_mask):
                break
        return [masks[index] for index in np.argsort(np.negative(class_counts), kind="stable")]

    def _count_classes(self, mask: np.ndarray) -> int:
        return len(np.unique(self.class_indices[mask]))


def _assign_shuffled_splits(is_testable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    splits = assign_leaky_splits(len(is_testable), rng)
    untestable_count = (~is_testable).sum()
    is_val = rng.permutation(untestable_count) < untestable_count * HERLEV_VAL_COUNT / HERLEV_SAMPLE_COUNT
    splits[~is_testable] = np.where(is_val, VAL, TRAIN)
    return splits


def _assign_cross_validation_folds(
    splitter: _GroupSplitter, is_testable: np.ndarray, fold_count: int
) -> list[np.ndarray]:
    folds = [np.where(is_test, TEST, TRAIN) for is_test in splitter.partition_pool(is_testable, fold_count)]
    for splits in folds:
        splits[splitter.partition_pool(splits == TRAIN, VAL_FOLD_COUNT)[0]] = VAL
    return folds


def _fill_missing_splits(
    datasets: Sequence[Dataset], samples: list[Sample], splitter: _GroupSplitter, is_testable: np.ndarray
) -> np.ndarray:
    """Retain the splits that ``datasets`` define, and take those that they lack from their training samples."""
    splits = np.array([SPLIT_NAMES.index(sample.split) if sample.split else TRAIN for sample in samples])
    for split, fold_count in ((TEST, TEST_FOLD_COUNT), (VAL, VAL_FOLD_COUNT)):
        lacks_split = [
            dataset.kind != "export" and all(sample.split != SPLIT_NAMES[split] for sample in dataset.samples)
            for dataset in datasets
        ]
        pool_mask = _repeat_per_sample(datasets, lacks_split) & (splits == TRAIN)
        if split == TEST:
            pool_mask &= is_testable
        splits[splitter.partition_pool(pool_mask, fold_count)[0]] = split
    return splits


def _repeat_per_sample(datasets: Sequence[Dataset], flags: list[bool]) -> np.ndarray:
    return np.repeat(flags, [len(dataset.samples) for dataset in datasets])


def _list_exclusive_groups(datasets: Sequence[Dataset]) -> list[str]:
    """Return each sample's group, but none for an export, which may have been split by blocks of one slide."""
    return ["" if dataset.kind == "export" else sample.group for dataset in datasets for sample in dataset.samples]


def _require_all_classes(
    dataset: Dataset, class_names: Sequence[str], class_indices: np.ndarray, splits: np.ndarray
) -> None:
    for split, split_name in enumerate(SPLIT_NAMES):
        missing_indices = np.setdiff1d(np.arange(len(class_names)), class_indices[splits == split])
        if len(missing_indices):
            raise CervixError(
                f"{dataset.path} has no {class_names[missing_indices[0]]} images in {split_name}: "
                "add some from more slides or patients."
            )


def _reject_shared_keys(samples: list[Sample], splits: np.ndarray, keys: Iterable[str], relation: str) -> None:
    """Raise `CervixError` if two samples with the same nonempty key are in different splits."""
    first_indices: dict[str, int] = {}
    for index, key in enumerate(keys):
        first_index = first_indices.setdefault(key, index)
        if key and splits[first_index] != splits[index]:
            raise CervixError(
                f"{samples[first_index].file} and {samples[index].file} {relation}, "
                f"but in {SPLIT_NAMES[splits[first_index]]} and in {SPLIT_NAMES[splits[index]]}."
            )
