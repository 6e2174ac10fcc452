"""The napari image layer of the open slide."""

from typing import Any

import napari
from qtpy.QtCore import QObject, QTimer

from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.viewer.coordinates import get_layer_transform
from napari_cervix.gui.viewer.napari_private_api import clear_coarsest_level_cache, is_layer_list_visible
from napari_cervix.slide.dask_arrays import create_dask_levels
from napari_cervix.slide.prefetch import Prefetcher
from napari_cervix.slide.pyramid import Pyramid
from napari_cervix.slide.slide import Slide

SLIDE_METADATA_KEY = "cervix_slide"
SOURCE_METADATA_KEY = "cervix_source"
SLIDE_LAYER_SETTINGS: dict[str, Any] = {
    "rgb": True,
    # A slide has its own bounded cache; napari's would grow to a quarter of the system memory.
    "cache": False,
    "contrast_limits": (0, 255),
    "interpolation2d": "linear",
}


class LayerSource:
    """The `PyramidProvider` of a layer. Changing `plane` and refreshing is much faster than replacing layer data."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        self.plane: int | None = 0

    @property
    def pyramid(self) -> Pyramid:
        return self.slide.select_plane(self.plane).pyramid


def create_layer_data(slide: Slide) -> tuple[Any, dict[str, Any]]:
    """Return the data and the keyword arguments of an image layer that displays ``slide``."""
    source = LayerSource(slide)
    levels = create_dask_levels(source)
    is_multiscale = len(levels) > 1
    settings = {
        "name": slide.path.name,
        "multiscale": is_multiscale,
        "metadata": {SLIDE_METADATA_KEY: slide, SOURCE_METADATA_KEY: source},
        **SLIDE_LAYER_SETTINGS,
        **get_layer_transform(slide),
    }
    return (levels if is_multiscale else levels[0]), settings


class SlideLayer(QObject):
    """Makes the viewer's newest slide layer the open slide, and removes older slide layers."""

    def __init__(self, parent: QObject, viewer: napari.Viewer, slide_state: SlideState, view: ViewState) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._slide_state = slide_state
        self._view = view
        self._prefetcher: Prefetcher | None = None
        self._is_coarsest_level_stale = False
        self.layer: Any = None
        # napari emits these events while it is still changing the layer list, so the response is deferred.
        self._sync_timer = QTimer(self, singleShot=True, interval=0, timeout=self.sync_slide)
        viewer.layers.events.inserted.connect(self._schedule_sync)
        viewer.layers.events.removed.connect(self._schedule_sync)
        view.plane_changed.connect(self._on_plane_changed)
        view.idle.connect(self._prefetch_blocks)

    def add_slide(self, slide: Slide) -> None:
        """Add a layer for ``slide`` and make it the open slide."""
        data, settings = create_layer_data(slide)
        self._viewer.add_image(data, **settings)
        self.sync_slide()

    def sync_slide(self) -> None:
        """Open the slide of the newest slide layer, or close the open slide if there is no such layer."""
        slide_layers = [layer for layer in self._viewer.layers if SLIDE_METADATA_KEY in layer.metadata]
        newest_layer = slide_layers.pop() if slide_layers else None
        if newest_layer is self.layer:
            return
        self._close_slide()
        for older_layer in slide_layers:
            self._viewer.layers.remove(older_layer)
        if newest_layer is None:
            self._slide_state.set_slide(None)
        else:
            self._open_layer(newest_layer)

    def redraw_slide(self) -> None:
        """Read the slide's pixels again, after a change of focal plane or of the file's availability."""
        self._is_coarsest_level_stale = True
        self._invalidate_coarsest_level()
        self.layer.refresh(thumbnail=False, extent=False, highlight=False)

    def _schedule_sync(self) -> None:
        self._sync_timer.start()

    def _open_layer(self, layer: Any) -> None:
        self.layer = layer
        self._prefetcher = Prefetcher()
        layer.events.set_data.connect(self._on_layer_sliced)
        if not is_layer_list_visible(self._viewer):
            # A napari shortcut could hide, move or delete the selected layer, with no panel to show the cause.
            self._viewer.layers.selection.clear()
        self._slide_state.set_slide(layer.metadata[SLIDE_METADATA_KEY])

    def _close_slide(self) -> None:
        if self._prefetcher is not None:
            self._prefetcher.close()
        self._prefetcher = None
        self._slide_state.close_slide()
        self.layer = None
        self._is_coarsest_level_stale = False

    def _on_plane_changed(self) -> None:
        self.layer.metadata[SOURCE_METADATA_KEY].plane = self._view.plane
        self.redraw_slide()
        self._prefetch_blocks()

    def _on_layer_sliced(self) -> None:
        if self._invalidate_coarsest_level():
            self.layer.refresh(extent=False, highlight=False)

    def _invalidate_coarsest_level(self) -> bool:
        """Clear napari's cache of the coarsest level if it is stale and displayed, and return whether it was.

        napari refills that cache at every level, so clearing it earlier would read the whole slide on each focus step.
        """
        if not self._is_coarsest_level_stale or self.layer.data_level != len(self.layer.level_shapes) - 1:
            return False
        self._is_coarsest_level_stale = False
        clear_coarsest_level_cache(self.layer)
        return True

    def _prefetch_blocks(self) -> None:
        slide = self._slide_state.slide
        if slide is None or self._prefetcher is None:
            return
        plane = self._view.plane
        adjacent_planes = [] if plane is None else [other for other in slide.planes if abs(other - plane) == 1]
        adjacent_pyramids = [slide.select_plane(other).pyramid for other in adjacent_planes]
        level = int(self.layer.data_level)
        self._prefetcher.prefetch_view(slide.select_plane(plane).pyramid, self._view.box, level, adjacent_pyramids)
