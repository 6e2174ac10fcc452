"""The napari reader and sample data contributions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer

from napari_cervix.gui.viewer.slide_layer import create_layer_data
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.slide.discovery import SLIDE_SUFFIXES
from napari_cervix.slide.slide import Slide

LayerData = tuple[Any, ...]
NO_LAYERS: list[LayerData] = [(None,)]
"""napari's sentinel for a successful read that adds no layer."""


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """Return `read_slide` if ``path`` is a single file with a slide's suffix."""
    if isinstance(path, str) and Path(path).suffix.lower() in SLIDE_SUFFIXES:
        return read_slide
    return None


def read_slide(path: str | Path) -> list[LayerData]:
    """Return the image layer of the slide at ``path``, and dock the workbench. An error is reported, not raised."""
    # napari would replace the message of a raised error with "Tried opening with napari-cervix, but failed".
    with report_errors():
        data, settings = create_layer_data(Slide(path))
        viewer = napari.current_viewer()
        if viewer is not None:
            QTimer.singleShot(0, partial(_dock_workbench, viewer))
        return [(data, settings, "image")]
    return NO_LAYERS


def read_sample_slide() -> list[LayerData]:
    """Return the image layer of the synthetic demo slide, which is generated on first use."""
    from napari_cervix.demo.workflow import get_default_demo_directory, prepare_demo_slide

    with report_errors():
        return read_slide(run_to_completion(prepare_demo_slide(get_default_demo_directory())))
    return NO_LAYERS


def _dock_workbench(viewer: napari.Viewer) -> None:
    if viewer is napari.current_viewer() and not any("cervix" in name.lower() for name in viewer.window.dock_widgets):
        viewer.window.add_plugin_dock_widget("napari-cervix", "Workbench")
