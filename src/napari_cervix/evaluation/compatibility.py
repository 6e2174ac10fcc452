"""Checking that datasets can be converted to a classifier's input, and that their labels map to its classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_cervix.datasets.samples import Dataset, Sample
from napari_cervix.datasets.taxonomy import BINARY_CLASSES, get_class_name, is_abnormal
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.errors import UnscaledDatasetError
from napari_cervix.models.card import ModelCard

MAX_PATCH_TO_WINDOW_RATIO = 1.1


class ClassMapping(NamedTuple):
    """The classes over which a model is evaluated."""

    classes: tuple[str, ...]
    targets: np.ndarray
    """Each sample's index in ``classes``."""
    merge_matrix: np.ndarray
    """(model classes, ``classes``): multiplies the model's probabilities."""


def require_compatible_datasets(datasets: Sequence[Dataset], card: ModelCard) -> None:
    """Raise `CervixError` if any of ``datasets`` cannot be resampled to the input of the model with ``card``."""
    for dataset in datasets:
        if dataset.samples:
            _require_compatible_dataset(dataset, card)


def map_labels_to_classes(samples: Sequence[Sample], card: ModelCard) -> ClassMapping:
    """Map the labels of ``samples`` to the classes of ``card`` or, if they are too coarse, to normal and abnormal."""
    candidates = [(card.classes, card.options["classes"], np.eye(len(card.classes)))]
    is_abnormal_class = [is_abnormal(name) for name in card.classes]
    if None not in is_abnormal_class:
        candidates.append((BINARY_CLASSES, "2", np.eye(2)[np.array(is_abnormal_class, int)]))
    labels = {sample.label for sample in samples}
    for classes, taxonomy, merge_matrix in candidates:
        class_names = {label: get_class_name(label, taxonomy) for label in labels}
        if set(class_names.values()) <= set(classes):
            targets = np.array([classes.index(class_names[sample.label]) for sample in samples])
            return ClassMapping(classes, targets, merge_matrix)
    unmapped_sample = next(sample for sample in samples if class_names[sample.label] not in classes)
    raise CervixError(
        f"{unmapped_sample.file} is labelled '{unmapped_sample.label}', but the model knows {', '.join(card.classes)}."
    )


def _require_compatible_dataset(dataset: Dataset, card: ModelCard) -> None:
    sample = dataset.samples[0]
    preprocessing = card.preprocessing
    if preprocessing.is_stretched and sample.shape == "crop":
        return
    if preprocessing.has_scale and not sample.mpp:
        raise UnscaledDatasetError(f"{dataset.path} states no scale.")
    if not preprocessing.has_scale and dataset.kind != "folder":
        raise CervixError(f"{dataset.path} cannot be brought to the scale of a model that was trained without one.")
    patch_size_um = (dataset.patch_size_px or 0) * (sample.mpp or 0)
    window_size_um = (card.input_size_px or 0) * card.mpp
    if sample.shape == "patch" and patch_size_um > MAX_PATCH_TO_WINDOW_RATIO * window_size_um:
        raise CervixError(
            f"{dataset.path} has larger patches than the model's window ({patch_size_um:.0f} µm against "
            f"{window_size_um:.0f} µm), which could miss their cells."
        )
