"""The entries of a model card that record how the model was trained."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from napari_cervix.io.records import get_package_versions
from napari_cervix.models.card import TrainingData
from napari_cervix.models.directory import Model

if TYPE_CHECKING:
    # This module imports torch, which adaptation does not need.
    from napari_cervix.training.request import TrainingRequest


def merge_training_data(training_data: TrainingData, base_model: Model | None) -> TrainingData:
    """Return ``training_data`` with that of ``base_model``, on which a fine-tuned model counts as trained too."""
    base_data = base_model.card.training_data if base_model else TrainingData([], {}, False)
    return replace(
        training_data,
        slide_ids=sorted({*base_data.slide_ids, *training_data.slide_ids}),
        is_synthetic=base_data.is_synthetic or training_data.is_synthetic,
        credits=sorted({*base_data.credits, *training_data.credits}),
        stain_descriptors=base_data.stain_descriptors + training_data.stain_descriptors,
        image_digests=sorted({*base_data.image_digests, *training_data.image_digests}),
        normal_labels=sorted({*base_data.normal_labels, *training_data.normal_labels}),
    )


def build_options_record(request: TrainingRequest) -> dict[str, Any]:
    """Return the options of ``request`` without paths, with the device that was used and the base model's id."""
    record = request.options.redact_paths().to_record() | {"device": request.device.type}
    if request.base_model:
        record["from"] = request.base_model.id
    return record


def get_training_versions() -> dict[str, str]:
    """Return the versions of the packages that determine a trained model."""
    return get_package_versions("torch", "timm")
