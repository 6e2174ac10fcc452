"""Choosing the preprocessing, size and scale of a new classifier's input from its datasets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_cervix.datasets.image_cache import read_image
from napari_cervix.datasets.samples import Dataset
from napari_cervix.evaluation.errors import UnscaledDatasetError
from napari_cervix.models.preprocessing import Preprocessing
from napari_cervix.training.errors import InputTooLargeError

DEFAULT_SIZE_PX = 128
DEFAULT_MPP = 0.3
UNSCALED_MPP = 1
"""The nominal scale of images that state none."""
MIN_SIZE_PX = 32
SIZE_MULTIPLE_PX = 32
MAX_AUTOMATIC_SIZE_PX = 256
"""Larger images are downsampled to this size, unless the model's scale is given."""
MAX_SIZE_PX = 1024
IMAGE_SIZE_QUANTILE = 0.9
MAX_MEASURED_IMAGES = 50


class InputSpec(NamedTuple):
    """A classifier's input: a square of ``size_px`` at ``mpp``."""

    preprocessing: Preprocessing
    size_px: int
    mpp: float


def infer_preprocessing(datasets: Sequence[Dataset], stretches_crops: bool) -> Preprocessing:
    """Return the preprocessing that suits the sample shapes in ``datasets``."""
    shapes = {sample.shape for dataset in datasets for sample in dataset.samples}
    return Preprocessing(
        has_scale=not _list_unscaled_datasets(datasets),
        is_stretched=stretches_crops,
        is_cropped=shapes == {"crop"},
        is_single_cell="patch" not in shapes,
    )


def infer_input_spec(datasets: Sequence[Dataset], stretches_crops: bool, requested_mpp: float) -> InputSpec:
    """Return an input that contains the largest patches of ``datasets``, and 90% of an image folder's images.

    A ``requested_mpp`` of 0 selects the scale of the first patch export, or else the default.
    """
    unscaled_datasets = _list_unscaled_datasets(datasets)
    if 0 < len(unscaled_datasets) < len(datasets):
        raise UnscaledDatasetError(f"{unscaled_datasets[0].path} states no scale, so it cannot join the other data.")
    exports = [dataset for dataset in datasets if dataset.patch_size_px and dataset.samples]
    if requested_mpp:
        mpp = requested_mpp
    elif exports:
        mpp = _get_mpp(exports[0])
    else:
        mpp = UNSCALED_MPP if unscaled_datasets else DEFAULT_MPP

    sizes_um = [(dataset.patch_size_px or 0) * _get_mpp(dataset) for dataset in exports]
    sizes_um += [_estimate_image_size_um(dataset) for dataset in datasets if dataset.kind == "folder"]
    size_px = max(MIN_SIZE_PX, round(max(sizes_um) / mpp)) if sizes_um else DEFAULT_SIZE_PX
    if sizes_um and not exports:
        size_px = SIZE_MULTIPLE_PX * math.ceil(size_px / SIZE_MULTIPLE_PX)
        if size_px > MAX_AUTOMATIC_SIZE_PX and not requested_mpp:
            mpp = mpp * size_px / MAX_AUTOMATIC_SIZE_PX
            size_px = MAX_AUTOMATIC_SIZE_PX
    if size_px > MAX_SIZE_PX:
        raise InputTooLargeError(
            f"{datasets[0].path} would need an input of over {MAX_SIZE_PX:,} px: {size_px:,} px at {mpp:.3g} µm/px."
        )
    return InputSpec(infer_preprocessing(datasets, stretches_crops), size_px, mpp)


def _list_unscaled_datasets(datasets: Sequence[Dataset]) -> list[Dataset]:
    return [dataset for dataset in datasets if dataset.samples and not dataset.samples[0].mpp]


def _get_mpp(dataset: Dataset) -> float:
    return dataset.samples[0].mpp or UNSCALED_MPP


def _estimate_image_size_um(dataset: Dataset) -> float:
    samples = dataset.samples[:: math.ceil(len(dataset.samples) / MAX_MEASURED_IMAGES)]
    sizes_um = [max(read_image(sample.file).shape) * (sample.mpp or UNSCALED_MPP) for sample in samples]
    return float(np.quantile(sizes_um, IMAGE_SIZE_QUANTILE))
