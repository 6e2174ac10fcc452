"""The recipe of "Deep Convolution Neural Network for Malignancy Detection and Classification in Microscopic Uterine
Cervix Cell Images".

It grades single cells with a small network, on each of three input modes and four taxonomies.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from napari_cervix.errors import CervixError
from napari_cervix.jobs.job import Job
from napari_cervix.training.recipes.base import AugmentedDataset, Recipe

if TYPE_CHECKING:
    import numpy as np
    import torch

    from napari_cervix.datasets.samples import Dataset, Sample
    from napari_cervix.training.classifier.input_spec import InputSpec
    from napari_cervix.training.options import TrainOptions
    from napari_cervix.training.weight_updates import WeightUpdater

EXCLUDED_LABELS = ("intermediate", "columnar")
INPUT_SIZE_PX = 50
INPUT_MODES = ("enhanced", "contour", "nucleus")
TAXONOMIES = ("5", "4", "3", "2")
ABLATION_FRACTIONS = (0.25, 0.5, 0.75)


class PaperBRecipe(Recipe):
    name = "paper-b"
    network = "paper-cnn"
    epochs = 50
    batch_size = 128
    learning_rate = 0.001

    excluded_labels = EXCLUDED_LABELS
    supports_paper_cnn = True

    def create_weight_updater(
        self, network: torch.nn.Module, learning_rate: float, step_count: int, device: torch.device
    ) -> WeightUpdater:
        from torch.optim import RMSprop

        from napari_cervix.training.weight_updates import WeightUpdater

        # The decay and the epsilon are the defaults of Keras.
        return WeightUpdater(network, RMSprop(network.parameters(), learning_rate, alpha=0.9, eps=1e-7), device)

    def find_unused_options(self) -> dict[str, str]:
        return {"model_mpp": "the recipe paper-b stretches every cell to one size"}

    def list_variants(
        self, options_by_network: dict[str, TrainOptions], options: TrainOptions
    ) -> dict[str, TrainOptions]:
        """Return a variant for each input mode and taxonomy that ``options`` leaves open, then the data ablation."""
        input_modes: Sequence[Any] = INPUT_MODES if options.input_mode == "auto" else [options.input_mode]
        taxonomies: Sequence[Any] = TAXONOMIES if options.taxonomy == "auto" else [options.taxonomy]
        variants = {}
        for network_name, input_mode, taxonomy in product(options_by_network, input_modes, taxonomies):
            name = f"{input_mode}-{taxonomy}"
            if len(options_by_network) > 1:
                name = f"{network_name}-{name}"
            variants[name] = replace(options_by_network[network_name], input_mode=input_mode, taxonomy=taxonomy)
        if options.input_mode == "auto" and options.taxonomy == "auto" and options.data_fraction == 1:
            first_name, first_options = next(iter(variants.items()))
            for fraction in ABLATION_FRACTIONS:
                variants[f"{first_name}-{100 * fraction:.0f}pc"] = replace(first_options, data_fraction=fraction)
        return variants

    def select_input_spec(self, datasets: Sequence[Dataset], options: TrainOptions) -> InputSpec:
        from napari_cervix.training.classifier.input_spec import DEFAULT_MPP, InputSpec, infer_preprocessing

        preprocessing = infer_preprocessing(datasets, self.stretches_crops)
        if not preprocessing.is_cropped:
            raise CervixError(f"{datasets[0].path} does not hold crops of single cells, which paper-b needs.")
        input_mode = "enhanced" if options.input_mode == "auto" else options.input_mode
        preprocessing = replace(preprocessing, input_type=input_mode, enhancement=options.resolved_enhancement)
        return InputSpec(preprocessing, INPUT_SIZE_PX, DEFAULT_MPP)

    def get_sample_fraction(self, options: TrainOptions) -> float:
        """Return 1, because this recipe applies ``options.data_fraction`` to the number of augmented images."""
        return 1.0

    def augment_dataset(
        self, images: np.ndarray, targets: np.ndarray, split: np.ndarray, options: TrainOptions
    ) -> Job[AugmentedDataset]:
        from napari_cervix.training.recipes.paper_b_augmentation import augment_dataset

        return augment_dataset(images, targets, split, options)

    def rank_enhancements(self, samples: Sequence[Sample]) -> Job[dict[str, float]]:
        from napari_cervix.training.recipes.enhancement_ranking import rank_enhancements

        return rank_enhancements(samples)
