"""The kinds of model. Higher layers choose their behavior from tables keyed by these objects."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from torch import nn

    from napari_cervix.models.card import ModelCard

KindName = Literal["patch", "screener"]


@dataclass(frozen=True)
class ModelKind(ABC):
    """``name`` is the value in model.json and on the command line, and ``description`` is a noun for messages."""

    name: KindName
    description: str

    @abstractmethod
    def build_network(self, card: ModelCard) -> nn.Module:
        """Return the network that ``card`` describes, with random weights. This imports torch."""

    @abstractmethod
    def find_screening_obstacle(self, card: ModelCard) -> str | None:
        """Return the reason why the model of ``card`` cannot screen a slide, or None if it can."""


class ScreenerKind(ModelKind):
    """A dense detector: one pass over an image of any size gives maps of its nuclei. A second stage may follow."""

    def build_network(self, card: ModelCard) -> nn.Module:
        from napari_cervix.models.networks.screener import Screener

        return Screener()

    def find_screening_obstacle(self, card: ModelCard) -> str | None:
        return None


class PatchClassifierKind(ModelKind):
    """A classifier of windows of a fixed size."""

    def build_network(self, card: ModelCard) -> nn.Module:
        from napari_cervix.models.networks.patch_classifier import PatchClassifier

        return PatchClassifier(
            card.network,
            len(card.classes),
            card.input_size_px or 0,
            test_time_augmentation=card.test_time_augmentation,
        )

    def find_screening_obstacle(self, card: ModelCard) -> str | None:
        if not any(card.is_abnormal_class):
            return "none of its classes is known to be abnormal"
        if not card.preprocessing.has_scale:
            return "it was trained on images with no scale"
        if card.preprocessing.is_single_cell:
            return "it was trained only on cells at the center of an image, and would miss the others"
        return None


SCREENER: ModelKind = ScreenerKind("screener", "screener")
PATCH_CLASSIFIER: ModelKind = PatchClassifierKind("patch", "patch classifier")
MODEL_KINDS: dict[str, ModelKind] = {kind.name: kind for kind in (PATCH_CLASSIFIER, SCREENER)}
