"""Cervical cytology in napari: view, annotate, train on and screen Pap slides.

Each public name is imported on first use, so that importing the package loads no array or GUI library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from napari_cervix.errors import CervixError

if TYPE_CHECKING:
    from napari_cervix.api.analysis import align_scans, detect_cells, screen_slide
    from napari_cervix.api.annotations import add_annotations, read_annotations
    from napari_cervix.api.models import evaluate_model, export_patches, load_model, train_model
    from napari_cervix.api.slides import open_slide
    from napari_cervix.slide.slide import Slide

    __version__: str

__all__ = [
    "CervixError",
    "Slide",
    "add_annotations",
    "align_scans",
    "detect_cells",
    "evaluate_model",
    "export_patches",
    "load_model",
    "open_slide",
    "read_annotations",
    "screen_slide",
    "train_model",
]

_MODULE_NAMES = {
    "Slide": "slide.slide",
    "add_annotations": "api.annotations",
    "align_scans": "api.analysis",
    "detect_cells": "api.analysis",
    "evaluate_model": "api.models",
    "export_patches": "api.models",
    "load_model": "api.models",
    "open_slide": "api.slides",
    "read_annotations": "api.annotations",
    "screen_slide": "api.analysis",
    "train_model": "api.models",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("napari-cervix")
    if name in _MODULE_NAMES:
        return getattr(import_module(f"{__name__}.{_MODULE_NAMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
