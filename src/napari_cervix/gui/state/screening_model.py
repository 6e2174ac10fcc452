"""The model selected in the Screen tab, which the worklist and the cell tools use too."""

from functools import lru_cache
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.settings import SCREENING_MODEL_DIRECTORY
from napari_cervix.models.directory import CARD_FILENAME, Model, load_model
from napari_cervix.models.kinds import SCREENER


def get_screening_model_directory() -> Path | None:
    """Return the directory of the selected model, or None for the bundled screener."""
    directory_text = SCREENING_MODEL_DIRECTORY.load().strip()
    return Path(directory_text).expanduser() if directory_text else None


def load_selected_screener() -> Model | None:
    """Return the selected model if it detects nuclei, or else None, which stands for the bundled screener."""
    directory = get_screening_model_directory()
    if directory is None:
        return None
    card_path = directory / CARD_FILENAME
    try:
        model = _load_cached_model(directory, card_path.stat().st_mtime_ns if card_path.is_file() else None)
    except CervixError as error:
        raise CervixError(f"{error} Choose another model in the Screen tab, or clear its Model field.") from error
    return model if model.kind is SCREENER else None


@lru_cache(maxsize=1)
def _load_cached_model(directory: Path, card_mtime_ns: int | None) -> Model:
    """Loading hashes the weights, which is too slow for every click. ``card_mtime_ns`` is only a cache key."""
    return load_model(directory)
