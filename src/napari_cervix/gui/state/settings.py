"""Typed settings that persist between sessions. Keys and sections are stored names in settings.ini."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qtpy.QtCore import QSettings

from napari_cervix.io.paths import get_user_data_directory
from napari_cervix.options import Options

MAX_RECENT_SLIDE_COUNT = 10

SCREENING_SECTION = "ScreenOptions"
INK_SECTION = "InkOptions"
PATCH_SECTION = "PatchOptions"
TRAINING_SECTION = "TrainOptions"


@dataclass(frozen=True)
class Setting[T]:
    key: str
    default: T

    def load(self) -> T:
        """Return the stored value, or ``default`` if there is none or it does not convert to the default's type."""
        try:
            return _open_settings().value(self.key, self.default, type(self.default))
        except TypeError:
            return self.default

    def save(self, value: T) -> None:
        _open_settings().setValue(self.key, value)


BLIND_READER_NAME = Setting("blind", "")
SECOND_READER_NAME = Setting("reader", "")
FIELD_MAGNIFICATION = Setting("field_magnification", 10.0)
HEATMAP_OPACITY = Setting("opacity", 0.5)
GALLERY_TILE_SIZE_PX = Setting("gallery_tile_size", 200)
IS_REVIEW_LAYOUT_PREFERRED = Setting("review_layout", True)
SCREENING_MODEL_DIRECTORY = Setting("screening_model", "")
WORKLIST_DIRECTORY = Setting("worklist", "")
_RECENT_SLIDES = Setting("recent", "")


def get_option_setting(section: str, options_class: type[Options], field_name: str) -> Setting[Any]:
    """Return the setting in ``section`` that stores the field ``field_name`` of ``options_class``."""
    (spec,) = (spec for spec in options_class.list_specs() if spec.name == field_name)
    return Setting(f"{section}/{spec.public_name}", spec.default)


def load_recent_slides() -> list[Path]:
    """Return the paths of the recently opened slides, newest first."""
    return [Path(line) for line in _RECENT_SLIDES.load().split("\n") if line]


def add_recent_slide(slide_path: Path) -> None:
    unique_paths = list(dict.fromkeys([slide_path.absolute(), *load_recent_slides()]))
    _RECENT_SLIDES.save("\n".join(str(path) for path in unique_paths[:MAX_RECENT_SLIDE_COUNT]))


def _open_settings() -> QSettings:
    return QSettings(str(get_user_data_directory() / "settings.ini"), QSettings.Format.IniFormat)
