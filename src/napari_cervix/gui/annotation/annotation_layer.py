"""Drawing the annotations in view: as outlines if they are large enough on screen, and otherwise as dots."""

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QObject, QTimer

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.shape_edits import get_handles
from napari_cervix.geometry.shapes import extract_edges
from napari_cervix.gui.annotation.drag_edits import can_reshape
from napari_cervix.gui.annotation.text_placement import choose_text_positions
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.tools import Tool
from napari_cervix.gui.state.view_state import format_plane
from napari_cervix.gui.viewer.overlays import LineOverlay, TextOverlay, create_ring_segments

MAX_OUTLINE_COUNT = 500
MAX_DOT_COUNT = 1500
MAX_TEXT_COUNT = 60
MIN_TEXT_MAGNIFICATION = 5
SELECTION_COLOR = "#101010"
RING_RADIUS_UM = 13
"""Around a point, this clears even an enlarged nucleus."""
SELECTION_RADIUS_UM = 22

# Sizes in screen pixels.
MIN_OUTLINE_SIZE_PX = 12
LINE_WIDTH_PX = 2.5
MIN_MARKER_SPACING_PX = 6


class AnnotationLayer(QObject):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._slide_state = context.slide_state
        self._view = context.view
        self._editor = context.editor
        self._nucleus_mask = context.nucleus_mask
        self._drawn_downsample = self._view.downsample
        self.line_overlay = context.create_overlay(LineOverlay, "Annotations")
        self.text_overlay = context.create_overlay(TextOverlay, "Annotation labels")
        # One edit emits several signals, and the timer merges them into one redraw.
        self._redraw_timer = QTimer(self, singleShot=True, interval=0, timeout=self._redraw_annotations)
        context.subscribe(
            self,
            self._redraw_timer.start,
            self._slide_state.opened,
            self._slide_state.edited,
            self._view.idle,
            self._view.plane_changed,
            self._editor.changed,
            self._nucleus_mask.changed,
        )
        context.subscribe(self, self._on_view_moved, self._view.moved)

    def _on_view_moved(self) -> None:
        # Line widths are fixed for one zoom, so a large zoom change cannot wait until the view is idle.
        if not 0.5 < self._view.downsample / self._drawn_downsample < 2:
            self._redraw_timer.start()

    def _redraw_annotations(self) -> None:
        document = self._slide_state.document
        downsample = self._view.downsample
        self._drawn_downsample = downsample
        if document is None:
            return
        view_box = self._view.box
        annotation_ids, bounds = document.index.query(view_box.expand(view_box.width / 4))
        annotations = np.array([document[annotation_id] for annotation_id in annotation_ids], object)
        top_left, bottom_right = np.hsplit(bounds, 2)
        sizes = (bottom_right - top_left).max(1)
        centers = (bottom_right + top_left) / 2

        largest_indices = np.argsort(-sizes, kind="stable")[:MAX_OUTLINE_COUNT]
        outline_indices = largest_indices[sizes[largest_indices] > MIN_OUTLINE_SIZE_PX * downsample]
        dot_indices = np.setdiff1d(np.arange(len(annotations)), outline_indices)
        dot_indices = _subsample_dots(dot_indices, annotations, centers, downsample)
        is_sparse = len(dot_indices) <= MAX_TEXT_COUNT
        dot_radius = self._compute_radius(RING_RADIUS_UM, 8 if is_sparse else 3)
        dot_vertex_count = 24 if is_sparse else 4
        if MAX_TEXT_COUNT < len(dot_indices) <= MAX_OUTLINE_COUNT and dot_radius > MIN_OUTLINE_SIZE_PX * downsample:
            dot_vertex_count = 12
        dot_edges = create_ring_segments(centers[dot_indices], dot_radius, dot_vertex_count)
        dot_colors = _get_colors(annotations[dot_indices]).repeat(dot_vertex_count, axis=0)
        is_clear = self._nucleus_mask.select_clear_segments(dot_edges, dot_vertex_count)
        outline_edges, outline_colors = _create_outline_segments(annotations[outline_indices], downsample)
        selection_edges = self._create_selection_segments(downsample)
        selection_colors = transform_color(SELECTION_COLOR).repeat(len(selection_edges), axis=0)
        self.line_overlay.draw_segments(
            np.concatenate([outline_edges, dot_edges[is_clear], selection_edges]),
            np.concatenate([outline_colors, dot_colors[is_clear], selection_colors]),
            LINE_WIDTH_PX,
        )

        text_indices = np.concatenate([outline_indices, dot_indices])
        if len(text_indices) > MAX_TEXT_COUNT or self._view.magnification < MIN_TEXT_MAGNIFICATION:
            text_indices = text_indices[:0]
        texts = [self._format_label(annotation) for annotation in annotations[text_indices]]
        half_sizes = np.maximum((bottom_right - top_left)[text_indices] / 2, dot_radius)
        positions = choose_text_positions(
            texts, centers[text_indices], half_sizes, downsample, self._nucleus_mask.contains_points
        )
        self.text_overlay.draw_texts(
            np.reshape(list(positions.values()), (-1, 2)), [texts[index] for index in positions]
        )

    def _compute_radius(self, radius_um: float, min_screen_radius_px: float) -> float:
        """Return ``radius_um`` in level-0 pixels, but at least ``min_screen_radius_px`` on the screen."""
        mpp = self._slide_state.require_slide().mpp
        return max(radius_um / mpp if mpp else 0, min_screen_radius_px * self._view.downsample)

    def _format_label(self, annotation: Annotation) -> str:
        """Return the label of ``annotation``, with its focal plane if another plane is displayed."""
        displayed_plane = self._view.plane
        slide = self._slide_state.require_slide()
        if displayed_plane is None or slide.clamp_plane(annotation.plane) == displayed_plane:
            return annotation.label
        return f"{annotation.label} (plane {format_plane(annotation.plane)})"

    def _create_selection_segments(self, downsample: float) -> np.ndarray:
        """Return the selection's marker: a dashed outline under a cell tool, otherwise its handles or a square."""
        annotation = self._editor.selected_annotation
        if annotation is None:
            return np.empty((0, 2, 2))
        if self._editor.tool != Tool.SELECT:
            edges, _ = extract_edges(annotation.geometry.buffer(3 * downsample, quad_segs=2))
            return edges[::2]
        if can_reshape(annotation, downsample):
            handles = get_handles(annotation)
            _, spaced_indices = np.unique(handles // (MIN_MARKER_SPACING_PX * downsample), axis=0, return_index=True)
            return create_ring_segments(handles[spaced_indices], 3.5 * downsample)
        center = shapely.get_coordinates(annotation.geometry.envelope.centroid)
        return create_ring_segments(center, self._compute_radius(SELECTION_RADIUS_UM, 22))


def _get_colors(annotations: np.ndarray) -> np.ndarray:
    """Return one RGBA row for each of ``annotations``. Each distinct color is parsed only once."""
    if not len(annotations):
        return np.empty((0, 4), np.float32)
    names, name_indices = np.unique([annotation.display_color for annotation in annotations], return_inverse=True)
    return transform_color(names.tolist())[name_indices]


def _create_outline_segments(annotations: np.ndarray, downsample: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the simplified edges of the outlines and nuclei of ``annotations``, and an RGBA row for each edge."""
    geometries = np.array([(annotation.geometry, annotation.nucleus) for annotation in annotations], object).ravel()
    edges, geometry_indices = extract_edges(shapely.simplify(geometries, downsample / 2, preserve_topology=False))
    annotation_indices = geometry_indices // 2
    return edges, _get_colors(annotations)[annotation_indices]


def _subsample_dots(indices: np.ndarray, annotations: np.ndarray, centers: np.ndarray, downsample: float) -> np.ndarray:
    """Return at most `MAX_DOT_COUNT` of ``indices``: one per screen grid cell, preferring abnormal annotations."""
    if len(indices) > MAX_DOT_COUNT:
        is_not_abnormal = [annotation.category != "abnormal" for annotation in annotations[indices]]
        indices = indices[np.argsort(is_not_abnormal, kind="stable")]
    while len(indices) > MAX_DOT_COUNT:
        downsample *= 1.5
        columns, rows = (centers[indices] // (MIN_MARKER_SPACING_PX * downsample)).T
        _, first_in_cell = np.unique(columns * 2**24 + rows, return_index=True)
        indices = indices[np.sort(first_in_cell)]
    return indices
