"""The options of a training run."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from napari_cervix.errors import InvalidOptionError
from napari_cervix.models.kinds import MODEL_KINDS, SCREENER, KindName
from napari_cervix.options import Device, Enhancement, Options, define_option
from napari_cervix.training.recipes.base import Recipe
from napari_cervix.training.recipes.registry import RECIPES

CHECKPOINT_SUFFIX = ".checkpoint"
NETWORKS_WITHOUT_PRETRAINED_WEIGHTS = ("small-cnn", "paper-cnn")
DEFAULT_ENHANCEMENT: Enhancement = "sigmoid"
DEFAULT_IMAGES_PER_CLASS = 10_000
MIN_IMAGES_PER_CLASS = 20
CLASSIFIER_OPTION_NAMES = (
    "recipe",
    "taxonomy",
    "network",
    "split_strategy",
    "fold_count",
    "data_fraction",
    "model_mpp",
    "input_mode",
    "enhancement",
    "images_per_class",
    "centered_directory",
)
SCREENER_OPTION_NAMES = ("method", "threshold")
GRADIENT_DESCENT_OPTION_NAMES = ("epochs", "batch_size", "learning_rate")
"""These have no effect on the refit of a screener's head."""
Taxonomy = Literal["auto", "2", "3", "4", "5", "7", "named"]


@dataclass(frozen=True)
class TrainOptions(Options):
    kind: KindName = define_option(
        "patch", "Kind", "patch learns from labelled images; screener from annotated slides or CRIC."
    )
    method: Literal["auto", "head", "full"] = define_option(
        "auto",
        "Method",
        "For a screener with a base model: head refits its last layer to your decisions in seconds; full trains "
        "every layer. auto takes head, unless the base model has one stage, the data is CRIC, or epochs, batch or rate "
        "is set.",
    )
    threshold: float = define_option(
        0.0,
        "Threshold",
        "For the method head: the model's threshold, whose loss of recall is shown; 0 takes one that loses none.",
        (0, 1),
        zero_is_automatic=True,
    )
    recipe: Literal["default", "paper-a", "paper-b"] = define_option(
        "default",
        "Recipe",
        "paper-a compares four ImageNet networks, and paper-b grades with a small one, as published.",
    )
    epochs: int = define_option(
        0,
        "Epochs",
        "The maximum number of passes over the training data; 0 takes the recipe's.",
        (0, 10_000),
        zero_is_automatic=True,
    )
    taxonomy: Taxonomy = define_option(
        "auto",
        "Classes",
        "2 is normal or abnormal; 3 NILM, LSIL or HSIL; 4, 5 and 7 are Herlev's grades; named keeps each label.",
        public_name="classes",
    )
    network: str = define_option(
        "", "Networks", "Any timm network, or small-cnn, which needs no download. Several, with commas, are compared."
    )
    use_imagenet: bool = define_option(
        True, "ImageNet start", "Start from ImageNet weights, which are downloaded once.", public_name="imagenet"
    )
    weights_path: str = define_option(
        "",
        "Local weights",
        "Instead of that download: a file, or a folder with NETWORK.safetensors for each.",
        public_name="weights",
    )
    split_strategy: Literal["grouped", "leaky"] = define_option(
        "grouped",
        "Split",
        "grouped keeps a patient or slide in one split; leaky shuffles images, as published.",
        public_name="split",
    )
    fold_count: int = define_option(
        1, "Folds", "Above 1, also train on each grouped fold and pool their tests.", (1, 20), public_name="folds"
    )
    data_fraction: float = define_option(
        1.0, "Data fraction", "The fraction of the training images to use.", (0.01, 1.0), public_name="share"
    )
    model_mpp: float = define_option(
        0.0, "µm/px", "The model's scale; 0 takes the patches' own, or 0.3.", (0, 16), zero_is_automatic=True
    )
    input_mode: Literal["auto", "enhanced", "contour", "nucleus"] = define_option(
        "auto", "Input", "For paper-b: one of its three input sets; auto trains on each.", public_name="input"
    )
    enhancement: Literal["auto", Enhancement] = define_option(
        "auto", "Enhancement", "For paper-b: auto takes sigmoid, the one that it chose."
    )
    images_per_class: int = define_option(
        0,
        "Images per class",
        "For paper-b: the number of images to generate by augmentation; 0 takes 10,000.",
        (0, 100_000),
        public_name="per_class",
        zero_is_automatic=True,
    )
    centered_directory: str = define_option(
        "",
        "Centred patches",
        "A folder exported with the centred rule, as paper-a's second test. Optional.",
        public_name="centred",
    )
    batch_size: int = define_option(
        0,
        "Batch size",
        "The number of images in one step; 0 takes the recipe's.",
        (0, 4096),
        public_name="batch",
        zero_is_automatic=True,
    )
    learning_rate: float = define_option(
        0.0,
        "Learning rate",
        "The maximum learning rate; 0 takes the recipe's.",
        (0, 1),
        public_name="rate",
        zero_is_automatic=True,
    )
    device: Device = define_option("auto", "Run on", "Where to train; auto takes a GPU if there is one.")
    seed: int = define_option(0, "Seed", "The seed for weights, splits, order and augmentation.", (0, 2**31 - 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size == 1:
            raise InvalidOptionError("The option batch must be 2 or more, not 1.")
        if self.fold_count > 1 and self.is_leaky:
            raise InvalidOptionError(f"The option folds {self.fold_count} needs a grouped split, not a leaky one.")
        if 0 < self.images_per_class < MIN_IMAGES_PER_CLASS:
            raise InvalidOptionError(
                f"The option per-class must be {MIN_IMAGES_PER_CLASS} or more, not {self.images_per_class}."
            )

    @property
    def is_leaky(self) -> bool:
        return self.split_strategy == "leaky"

    @property
    def network_names(self) -> list[str]:
        """The distinct names in ``network``, or the recipe's if it is empty."""
        names = re.split(r"[\s,;]+", self.network or self.get_recipe().network)
        return list(dict.fromkeys(filter(None, names)))

    @property
    def resolved_enhancement(self) -> Enhancement:
        return DEFAULT_ENHANCEMENT if self.enhancement == "auto" else self.enhancement

    def get_recipe(self) -> Recipe:
        """Return the recipe that ``recipe`` names."""
        return RECIPES[self.recipe]

    def find_unused_options(self) -> dict[str, str]:
        """Return the reason, by field name, for each option that the kind, recipe or network ignores."""
        if MODEL_KINDS[self.kind] is SCREENER:
            reasons = dict.fromkeys(CLASSIFIER_OPTION_NAMES, "it is for patch classifiers, not for a screener")
            if self.method == "head":
                return reasons | dict.fromkeys(GRADIENT_DESCENT_OPTION_NAMES, "it is for the method full, not head")
            return reasons | {"threshold": "it is for the method head, and this run trains every layer"}
        reasons = dict.fromkeys(SCREENER_OPTION_NAMES, "it is for a screener, not for patch classifiers")
        reasons |= self.get_recipe().find_unused_options()
        if set(self.network_names) <= set(NETWORKS_WITHOUT_PRETRAINED_WEIGHTS):
            reasons["weights_path"] = f"{', '.join(self.network_names)} always starts from random weights"
        return reasons

    def to_record(self) -> dict[str, Any]:
        """Omit the options of a head's refit. The record identifies a checkpoint, which must outlast an upgrade."""
        return {name: value for name, value in super().to_record().items() if name not in SCREENER_OPTION_NAMES}

    def resolve_defaults(self) -> TrainOptions:
        """Return the options with the recipe's value for each one that is 0 or empty."""
        recipe = self.get_recipe()
        return replace(
            self,
            network=self.network or recipe.network,
            epochs=self.epochs or recipe.epochs,
            batch_size=self.batch_size or recipe.batch_size,
            learning_rate=self.learning_rate or recipe.learning_rate,
            use_imagenet=self.use_imagenet or bool(self.weights_path),
            enhancement=self.resolved_enhancement,
            images_per_class=self.images_per_class or DEFAULT_IMAGES_PER_CLASS,
        )

    def redact_paths(self) -> TrainOptions:
        """Return the options with a placeholder for each path, because a path may name a person."""
        return replace(
            self,
            weights_path="local" if self.weights_path else "",
            centered_directory="given" if self.centered_directory else "",
        )
