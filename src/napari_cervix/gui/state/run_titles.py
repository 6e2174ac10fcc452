"""The titles of a slide's runs: the model's name, and the time.

A run stores only its model's id, because a directory name may name a person. Names are kept in the user's settings.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.screening_model import get_screening_model_directory
from napari_cervix.gui.state.settings import Setting
from napari_cervix.io.records import read_record
from napari_cervix.models.card import FORMAT_VERSION, ModelCard
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, CARD_FILENAME, Model
from napari_cervix.screening.run_record import ModelSummary
from napari_cervix.screening.runs import read_run_record

BUNDLED_MODEL_NAME = "Bundled screener"
SHORT_ID_LENGTH = 6


def format_run_title(run_directory: Path) -> str:
    """Return a title such as "Bundled screener, 2027-01-08 14:05" for the run in ``run_directory``."""
    date, _, time = run_directory.name.partition("_")
    try:
        model_name = resolve_model_name(read_run_record(run_directory).model)
    except CervixError:
        model_name = "Unreadable run"
    return f"{model_name}, {date} {time[:2]}:{time[2:4]}"


def resolve_model_name(model: ModelSummary) -> str:
    """Return the directory name of ``model`` if it is or was the selected one, and otherwise its id."""
    if model.id == _get_bundled_model_id():
        return BUNDLED_MODEL_NAME
    name_setting = Setting(f"model_names/{model.id}", "")
    selected_directory = get_screening_model_directory()
    with suppress(CervixError):
        if selected_directory is not None and _read_model_id(selected_directory) == model.id:
            name_setting.save(selected_directory.name)
    return name_setting.load() or f"Model {model.id[:SHORT_ID_LENGTH]}"


@cache
def _get_bundled_model_id() -> str:
    return _read_model_id(BUNDLED_MODEL_DIRECTORY)


def _read_model_id(directory: Path) -> str:
    """Unlike `load_model`, this does not hash the weights."""
    return Model(directory, read_record(directory / CARD_FILENAME, ModelCard, FORMAT_VERSION)).id
