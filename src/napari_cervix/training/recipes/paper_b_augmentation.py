"""Paper B's offline augmentation, which generates a fixed number of images for each class."""

from collections.abc import Iterator

import cv2
import numpy as np

from napari_cervix.datasets.image_cache import write_to_memmap
from napari_cervix.datasets.splits.assignment import TRAIN
from napari_cervix.jobs.job import Job
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.recipes.base import AugmentedDataset

MAX_SHIFT_FRACTION = 0.2
MAX_SHEAR_DEGREES = 0.2
MAX_ZOOM = 0.3
TRAIN_FRACTION = 0.8
TRAIN_AND_VAL_FRACTION = 0.9
MIN_IMAGE_COUNT = 10
"""Of each class, so that every split of 80 : 10 : 10 has an image."""


def augment_dataset(
    images: np.ndarray, targets: np.ndarray, split: np.ndarray, options: TrainOptions
) -> Job[AugmentedDataset]:
    """Generate warped copies of (n, size, size, 3) ``images``, whose ``targets`` and ``split`` are (n,).

    With a leaky split, as published, every class is augmented to one size and then split 80 : 10 : 10. With a grouped
    split, only the training images are augmented.
    """
    rng = np.random.default_rng(options.seed)
    augmented_fraction = 1 if options.is_leaky else TRAIN_FRACTION
    image_count = max(MIN_IMAGE_COUNT, round(options.images_per_class * options.data_fraction * augmented_fraction))
    is_augmented = options.is_leaky | (split == TRAIN)
    class_sample_indices = [np.flatnonzero(is_augmented & (targets == index)) for index in np.unique(targets)]
    augmented_indices = np.concatenate(
        [np.resize(rng.permutation(indices), image_count) for indices in class_sample_indices]
    )
    # These are drawn for a grouped split too, so that a seed gives the warps that it always has.
    split_bounds = (TRAIN_FRACTION * image_count, TRAIN_AND_VAL_FRACTION * image_count)
    augmented_split = np.concatenate(
        [np.digitize(rng.permutation(image_count), split_bounds) for _ in class_sample_indices]
    )
    if not options.is_leaky:
        augmented_split[:] = TRAIN
    unchanged_indices = np.flatnonzero(~is_augmented)
    sample_indices = np.append(augmented_indices, unchanged_indices)

    def generate_images() -> Iterator[np.ndarray]:
        for index in augmented_indices:
            yield _warp_randomly(images[index], rng)
        yield from images[unchanged_indices]

    all_images = yield from write_to_memmap(generate_images(), len(sample_indices), images.shape[1], "Augmenting")
    return AugmentedDataset(all_images, sample_indices, np.concatenate([augmented_split, split[unchanged_indices]]))


def _warp_randomly(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Warp as Keras interprets the paper's settings: shear in degrees, a zoom for each axis, and replicated edges."""
    size_px = len(rgb)
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-180, 180), 1)[:, :2]
    shear = np.array([[1, np.radians(rng.uniform(-MAX_SHEAR_DEGREES, MAX_SHEAR_DEGREES))], [0, 1]])
    zooms = rng.uniform(1 - MAX_ZOOM, 1 + MAX_ZOOM, 2)
    flips = rng.choice([-1, 1], 2)
    matrix = rotation @ shear * zooms * flips
    center = np.full(2, (size_px - 1) / 2)
    translation = center - matrix @ center + rng.uniform(-MAX_SHIFT_FRACTION, MAX_SHIFT_FRACTION, 2) * size_px
    return cv2.warpAffine(
        rgb,
        np.column_stack([matrix, translation]),
        (size_px, size_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
