"""A model as a user names it: by its directory, or by the word "bundled"."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari_cervix.models.directory import Model

BUNDLED_MODEL_NAME = "bundled"


def resolve_model_reference(reference: Path) -> Path | None:
    """Return the directory that ``reference`` names, or None for the bundled screener."""
    is_bundled = reference == Path(BUNDLED_MODEL_NAME) and not reference.exists()
    return None if is_bundled else reference


def load_model_reference(reference: Path) -> Model:
    """Load the model that ``reference`` names."""
    # The command line imports this module for --help, which must not load numpy.
    from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, load_model

    return load_model(resolve_model_reference(reference) or BUNDLED_MODEL_DIRECTORY)
