"""Loading the samples of one classifier's training, and assigning their classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from napari_cervix.datasets.readers.registry import open_datasets
from napari_cervix.datasets.samples import Dataset, Sample
from napari_cervix.datasets.taxonomy import get_class_name, is_abnormal, sort_classes
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.compatibility import require_compatible_datasets
from napari_cervix.models.card import ModelCard
from napari_cervix.models.preprocessing import Preprocessing
from napari_cervix.training.classifier.input_spec import DEFAULT_SIZE_PX, InputSpec
from napari_cervix.training.options import Taxonomy, TrainOptions


@dataclass(frozen=True)
class LabeledData:
    """The samples of all ``datasets``, and the input at which the classifier sees them."""

    datasets: list[Dataset]
    samples: list[Sample]
    taxonomy: Taxonomy
    classes: tuple[str, ...]
    targets: np.ndarray
    """Each sample's index in ``classes``."""
    preprocessing: Preprocessing
    size_px: int
    mpp: float


def load_labeled_data(
    data_paths: Sequence[Path], options: TrainOptions, mpp: float | None, base_card: ModelCard | None
) -> LabeledData:
    """List the samples at ``data_paths``, with the classes and input of ``base_card`` if given, or else of ``options``.

    ``mpp`` is the scale of images that state none.
    """
    recipe = options.get_recipe()
    datasets = open_datasets(data_paths, mpp)
    _require_disjoint_slides(datasets)
    datasets = [_exclude_labels(dataset, recipe.excluded_labels) for dataset in datasets]
    samples = [sample for dataset in datasets for sample in dataset.samples]
    labels = {sample.label for sample in samples}

    taxonomy: Taxonomy = base_card.options["classes"] if base_card else options.taxonomy
    if taxonomy == "auto":
        taxonomy = "named" if any(is_abnormal(label) is None for label in labels) else "2"
    class_names = {label: get_class_name(label, taxonomy) for label in labels}
    for sample in samples:
        if class_names[sample.label] is None:
            raise CervixError(f"{sample.file} is labelled '{sample.label}', which does not fit the classes {taxonomy}.")
    classes = sort_classes(filter(None, class_names.values()))
    if len(classes) < 2 or (base_card and classes != base_card.classes):
        expected_classes = ", ".join(base_card.classes) if base_card else "two or more"
        raise CervixError(
            f"{data_paths[0]} has the classes {', '.join(classes) or 'none'}, and training needs {expected_classes}."
        )
    targets = np.array([classes.index(class_names[sample.label]) for sample in samples])

    if base_card:
        require_compatible_datasets(datasets, base_card)
        input_spec = InputSpec(base_card.preprocessing, base_card.input_size_px or DEFAULT_SIZE_PX, base_card.mpp)
    else:
        input_spec = recipe.select_input_spec(datasets, options)
    return LabeledData(datasets, samples, taxonomy, classes, targets, *input_spec)


def _require_disjoint_slides(datasets: Sequence[Dataset]) -> None:
    for first, second in combinations(datasets, 2):
        if first.scan_ids & second.scan_ids:
            raise CervixError(
                f"{first.path} and {second.path} share a slide, which could leak into the test: export them together."
            )


def _exclude_labels(dataset: Dataset, excluded_labels: Sequence[str]) -> Dataset:
    return replace(dataset, samples=[sample for sample in dataset.samples if sample.label not in excluded_labels])
