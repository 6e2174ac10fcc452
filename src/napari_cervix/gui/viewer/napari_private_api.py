"""Every use of a private napari name. Check this module when napari is upgraded."""

from collections.abc import Iterator
from contextlib import contextmanager

import napari
from napari.layers import Image, Layer
from qtpy.QtWidgets import QDockWidget, QMainWindow


def unwrap_viewer(viewer: napari.Viewer) -> napari.Viewer:
    """Return the viewer behind the public-only proxy that napari passes to plugin widgets."""
    return getattr(viewer, "__wrapped__", viewer)


def get_main_window(viewer: napari.Viewer) -> QMainWindow:
    return viewer.window._qt_window


def is_layer_list_visible(viewer: napari.Viewer) -> bool:
    return viewer.window._qt_viewer.dockLayerList.isVisible()


def get_layer_controls_dock(viewer: napari.Viewer) -> QDockWidget:
    return viewer.window._qt_viewer.dockLayerControls


def clear_coarsest_level_cache(layer: Image) -> None:
    """Clear napari's cached copy of the coarsest pyramid level of ``layer``."""
    layer._slicing_state._reset_thumbnail_plane_cache()


@contextmanager
def block_layer_updates(layer: Layer) -> Iterator[None]:
    """Block the refreshes and events of ``layer`` while several of its properties change."""
    with layer._block_refresh(), layer.events.blocker_all():
        yield
