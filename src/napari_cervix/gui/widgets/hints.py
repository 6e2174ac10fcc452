"""What to do in the window about an error. The core's messages name no tab or control."""

from napari_cervix.cells.errors import ClassifierRequiredError, UnscaledModelError
from napari_cervix.errors import NoRegionsError
from napari_cervix.evaluation.errors import UnscaledDatasetError
from napari_cervix.models.errors import WeightsDownloadError
from napari_cervix.registration.alignment import MIN_LANDMARK_COUNT
from napari_cervix.registration.errors import ScanMismatchError
from napari_cervix.slide.errors import MissingScaleError, NonSquarePixelsError
from napari_cervix.training.errors import InputTooLargeError, InsufficientDecisionsError, ModelKindMismatchError

HINTS: dict[type[BaseException], str] = {
    MissingScaleError: "Enter its µm per pixel in the View tab.",
    NonSquarePixelsError: "Open it with the view command, and give its µm per pixel with --mpp.",
    NoRegionsError: "Find its pen marks in the Ink tab.",
    ScanMismatchError: f"If they show the same slide, click {MIN_LANDMARK_COUNT} matching points in the Ink tab.",
    ClassifierRequiredError: "Train one in the Train tab.",
    UnscaledModelError: "Train it again with a scale, in the Train tab.",
    UnscaledDatasetError: "Enter its µm per pixel under Scale in the Train tab.",
    ModelKindMismatchError: "Choose the task for that kind of model at the top of the Train tab.",
    InsufficientDecisionsError: "Screen a slide, and label some of its findings in the gallery.",
    InputTooLargeError: "Raise the model's µm per pixel under More options in the Train tab.",
    WeightsDownloadError: (
        "Correct that, or download model.safetensors from that network's page under huggingface.co/timm "
        "and enter its path under More options in the Train tab."
    ),
}


def format_error(error: BaseException) -> str:
    """Return the message of ``error``, followed by the hint for its type if there is one."""
    for error_type, hint in HINTS.items():
        if isinstance(error, error_type):
            return f"{error} {hint}"
    return str(error)
