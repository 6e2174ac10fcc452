"""The layer of detected cells: outlines where they can be resolved, and otherwise a sample of dots."""

from functools import partial

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QObject, Signal

from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.store import CellListing, CellStore
from napari_cervix.geometry.shapes import extract_edges
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewer.overlays import LineOverlay, create_ring_segments

MAX_OUTLINE_COUNT = 700
MAX_DOT_COUNT = 1500
MIN_OUTLINE_MAGNIFICATION = 4
VIEW_MARGIN_FRACTION = 1 / 8
"""Cells are loaded this fraction of the view's width beyond it, so that a short pan shows no gap."""
DOT_RADIUS_PX = 2
LINE_WIDTH_PX = 1.3
# No label has either color.
CYTOPLASM_COLOR = "#00857a"
NUCLEUS_COLOR = "#7b3294"


class DetectionLayer(QObject):
    """Draws the slide's stored detections while ``is_enabled``, which is while the Cells tab is visible."""

    listing_changed = Signal()

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._view = context.view
        self._listing_runner = context.create_task_runner()
        self._outline_runner = context.create_task_runner()
        self.overlay = context.create_overlay(LineOverlay, "Detected cells")
        self.is_enabled = False
        self.listing = CellListing.create_empty()
        self._shows_cytoplasm = True
        self._shows_nuclei = True
        self._outlined_cells = Cells.create_empty()
        self._dot_centers: np.ndarray = np.empty((0, 2))
        context.subscribe(self, self._reset_listing, context.slide_state.opened)
        context.subscribe(self, self._load_visible_cells, context.view.idle)
        context.subscribe(self, self._draw_cells, context.slide_state.edited)

    @property
    def is_busy(self) -> bool:
        """Whether cells are being read from the store."""
        return self._listing_runner.is_busy or self._outline_runner.is_busy

    def set_enabled(self, is_enabled: bool) -> None:
        """Load and draw the detections if ``is_enabled``, or else clear them."""
        self.is_enabled = is_enabled
        self._reset_listing()

    def set_visible_outlines(self, shows_cytoplasm: bool, shows_nuclei: bool) -> None:
        """Draw cell outlines if ``shows_cytoplasm``, and nuclei and dots if ``shows_nuclei``."""
        self._shows_cytoplasm = shows_cytoplasm
        self._shows_nuclei = shows_nuclei
        self._draw_cells()

    def reload_listing(self) -> None:
        """Read the list of detections from the slide's store again."""
        slide = self._slide_state.slide
        if self.is_enabled and slide is not None and slide.mpp:
            self._listing_runner.submit_task(partial(_read_shuffled_listing, CellStore(slide)), self._set_listing)

    def get_unaccepted_cells(self) -> Cells:
        """Return the outlined detections that no cell annotation covers."""
        cells = self._outlined_cells
        document = self._slide_state.document
        if document is None or not cells:
            return Cells.create_empty()
        view_box = self._view.box
        annotation_ids, _ = document.index.query(view_box.expand(view_box.width))
        annotations = (document[annotation_id] for annotation_id in annotation_ids)
        annotated_areas = [
            annotation.anchor_geometry
            for annotation in annotations
            if annotation.kind == "cell" and annotation.anchor_geometry.area
        ]
        center_tree = shapely.STRtree(shapely.points(cells.centers))
        _, covered_indices = center_tree.query(np.array(annotated_areas, object), "intersects")
        return cells.select(np.setdiff1d(np.arange(len(cells)), covered_indices))

    def _reset_listing(self) -> None:
        self._listing_runner.cancel_pending_task()
        self._set_listing(CellListing.create_empty())
        self.reload_listing()

    def _set_listing(self, listing: CellListing) -> None:
        self.listing = listing
        self._load_visible_cells()
        self.listing_changed.emit()

    def _load_visible_cells(self) -> None:
        slide = self._slide_state.slide
        view_box = self._view.box
        loaded_box = view_box.expand(view_box.width * VIEW_MARGIN_FRACTION)
        indices = np.flatnonzero(loaded_box.contains_points(self.listing.centers))
        can_outline = 0 < len(indices) <= MAX_OUTLINE_COUNT and self._view.magnification >= MIN_OUTLINE_MAGNIFICATION
        if slide is not None and can_outline:
            read_cells = partial(CellStore(slide).read_cells, self.listing.ids[indices])
            self._outline_runner.submit_task(read_cells, self._show_outlines)
        else:
            self._outline_runner.cancel_pending_task()
            self._show_dots(self.listing.centers[indices[:MAX_DOT_COUNT]])

    def _show_outlines(self, cells: Cells) -> None:
        self._outlined_cells = cells
        self._dot_centers = np.empty((0, 2))
        self._draw_cells()

    def _show_dots(self, centers: np.ndarray) -> None:
        self._outlined_cells = Cells.create_empty()
        self._dot_centers = centers
        self._draw_cells()

    def _draw_cells(self) -> None:
        if self._slide_state.slide is None or (not self.is_enabled and self.overlay.layer is None):
            return
        cells = self.get_unaccepted_cells()
        downsample = self._view.downsample
        cytoplasm_segments = np.empty((0, 2, 2))
        nucleus_segments = np.empty((0, 2, 2))
        if self._shows_cytoplasm:
            cytoplasm_segments = _extract_simplified_edges(cells.outlines, downsample)
        if self._shows_nuclei:
            dot_segments = create_ring_segments(self._dot_centers, DOT_RADIUS_PX * downsample)
            nucleus_segments = np.concatenate([_extract_simplified_edges(cells.nuclei, downsample), dot_segments])
        segment_counts = [len(cytoplasm_segments), len(nucleus_segments)]
        colors = transform_color([CYTOPLASM_COLOR, NUCLEUS_COLOR]).repeat(segment_counts, axis=0)
        self.overlay.draw_segments(np.concatenate([cytoplasm_segments, nucleus_segments]), colors, LINE_WIDTH_PX)


def _extract_simplified_edges(geometries: np.ndarray, downsample: float) -> np.ndarray:
    """Return the (n, 2, 2) edges of ``geometries``, to within half a screen pixel."""
    edges, _ = extract_edges(shapely.simplify(geometries, downsample / 2, preserve_topology=False))
    return edges


def _read_shuffled_listing(store: CellStore) -> CellListing:
    """Shuffling makes the first few cells in any view a uniform sample of it."""
    listing = store.list_cells()
    return listing.select(np.random.default_rng(0).permutation(len(listing)))
