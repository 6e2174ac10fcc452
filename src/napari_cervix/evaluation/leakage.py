"""Assessing whether test data is independent of a model's training data."""

from collections.abc import Sequence

import numpy as np

from napari_cervix.datasets.samples import Dataset
from napari_cervix.datasets.warnings import SPLIT_WARNINGS
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.results import SplitAssessment
from napari_cervix.models.directory import Model

BASE_MODEL_OVERLAP_WARNING = "The base model was trained on part of the test data, so the metrics are biased upward."
LEAKY_SPLIT_UNITS = ("patch", "image")
SPLIT_UNITS = (*LEAKY_SPLIT_UNITS, "block", "slide", "group", "patient", "none")
"""The values of ``split_by``, from the weakest separation to the strongest."""


def describe_dataset_splits(datasets: Sequence[Dataset], is_shuffled: bool = False) -> tuple[str, list[str]]:
    """Return the weakest unit by which any of ``datasets`` is split, and the warnings about all of them.

    ``is_shuffled`` means that single images were assigned to the splits at random, whatever their groups.
    """
    split_units = {"patch"} if is_shuffled else {dataset.split_by for dataset in datasets}
    weakest_unit = min(split_units, key=SPLIT_UNITS.index)
    warnings = [warning for unit, warning in SPLIT_WARNINGS.items() if unit in split_units]
    if sum(dataset.kind == "export" for dataset in datasets) > 1:
        warnings.append("The datasets were split separately, so one patient may be on both sides of the split.")
    if any(dataset.is_synthetic for dataset in datasets):
        warnings.append(SPLIT_WARNINGS["synthetic"])
    return weakest_unit, warnings


def assess_test_split(
    split_by: str, warnings: Sequence[str], test_ids: set[str], base_model: Model | None, history: LossHistory
) -> SplitAssessment:
    """Assess the test split of a training run, whose slides and images have the ids ``test_ids``."""
    warnings = list(warnings)
    is_leaky = split_by in LEAKY_SPLIT_UNITS
    if base_model:
        base_data = base_model.card.training_data
        if not test_ids.isdisjoint([*base_data.slide_ids, *base_data.image_digests]):
            is_leaky = True
            warnings.insert(0, BASE_MODEL_OVERLAP_WARNING)
    if history.is_cancelled:
        warnings.append(f"Training was cancelled after {history.finished_epoch_count} of {history.epoch_count} epochs.")
    if history.best_epoch == 0:
        warnings.append("No epoch did better on the validation split than the starting weights, so they are kept.")
    return SplitAssessment(split="leaky" if is_leaky else "grouped", split_by=split_by, warnings=warnings)


def assess_training_overlap(
    split_by: str, warnings: Sequence[str], is_training_sample: np.ndarray, sample_noun: str
) -> SplitAssessment:
    """Assess the data on which a saved model is evaluated.

    ``is_training_sample`` is (n,): whether the model was trained on each sample or on its slide. ``sample_noun`` is the
    plural that the warning uses for the samples.
    """
    warnings = list(warnings)
    trained_on_count = int(is_training_sample.sum())
    if trained_on_count:
        warnings.insert(
            0,
            f"The model was trained on {trained_on_count:,} of these {len(is_training_sample):,} {sample_noun}, "
            "or on their slides, so the metrics are biased upward.",
        )
    is_leaky = trained_on_count > 0 or split_by in LEAKY_SPLIT_UNITS
    return SplitAssessment(
        split="leaky" if is_leaky else "grouped",
        split_by=split_by,
        warnings=warnings,
        trained_on_count=trained_on_count,
    )
