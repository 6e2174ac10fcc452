"""The remedy for each type of error, in terms of commands and flags."""

from napari_cervix.annotations.errors import RestorableStoreError
from napari_cervix.errors import NoRegionsError
from napari_cervix.evaluation.errors import UnscaledDatasetError
from napari_cervix.models.errors import WeightsDownloadError
from napari_cervix.registration.errors import ScanMismatchError
from napari_cervix.slide.errors import MissingScaleError, NonSquarePixelsError
from napari_cervix.training.errors import InputTooLargeError, InsufficientDecisionsError, ModelKindMismatchError

HINTS: dict[type[Exception], str] = {
    InputTooLargeError: "Raise --model-mpp.",
    InsufficientDecisionsError: "With abnormal cells alone, --method full trains the detector.",
    MissingScaleError: "Give its µm per pixel with --mpp.",
    ModelKindMismatchError: "Continue it with --kind {error.base_kind}.",
    NoRegionsError: "Find its pen marks with the ink command.",
    NonSquarePixelsError: "Give --mpp for this slide alone.",
    RestorableStoreError: "Run 'annotations restore' to bring it back.",
    ScanMismatchError: "If they are one slide, click 3 matching points in the window's Ink tab.",
    UnscaledDatasetError: "Give its µm per pixel with --mpp.",
    WeightsDownloadError: "Or give --weights the model.safetensors from that network's page under huggingface.co/timm.",
}
"""Format strings, which receive the ``error``."""


def format_error(error: Exception) -> str:
    """Return the message of ``error``, followed by the hint for its type if there is one."""
    hint = HINTS.get(type(error), "")
    return f"{error} {hint.format(error=error)}".strip()
