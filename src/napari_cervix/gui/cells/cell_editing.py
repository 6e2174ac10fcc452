"""The edits that the Cells tab's tools make. Each is one undo step. Coordinates are level-0 pixels."""

from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.shape_edits import create_brush_stroke, merge_cells, paint_annotation, split_annotation
from napari_cervix.cells.measurements import SEGMENTATION_MPP, Cells
from napari_cervix.cells.point_segmentation import create_segmenter_at, segment_clicked_cell, segment_clicked_nucleus
from napari_cervix.cells.segmenters.radial import RadialSegmenter
from napari_cervix.geometry.box import Box
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.slide.resampling import ResampledSlide

MIN_GROUP_AREA_RATIO = 3
"""A drawn outline with this many times the area of a cell inside it is a cell group."""
SUPERPIXEL_OVERLAP_UM = 0.7
"""A superpixel is dilated by this much, so that no sliver is left between it and its neighbors."""
LINE_RADIUS_PX = 0.01
"""Gives a path an area, so that a single point is a valid stroke too."""


class CellEditor:
    """Outlines, paints, merges and splits cell annotations through `EditorState`."""

    def __init__(self, context: AppContext, detection_layer: DetectionLayer) -> None:
        self._slide_state = context.slide_state
        self._view = context.view
        self._editor = context.editor
        self._notifier = context.notifier
        self._detection_layer = detection_layer

    def accept_visible_detections(self) -> int:
        """Save every outlined detection in the view as an annotation, and return their count."""
        cells = self._detection_layer.get_unaccepted_cells()
        cells = cells.select(self._view.box.contains_points(cells.centers))
        self._editor.apply_edit([self._convert_to_annotation(cells.select([index])) for index in range(len(cells))])
        return len(cells)

    def outline_cell(self, xy: np.ndarray) -> None:
        """Outline the cell at the point ``xy``, or add or remove a superpixel of the selected cell there."""
        slide = self._view.displayed_slide
        if slide is None or not slide.box.contains_points(xy):
            return
        # Raises for a slide whose scale is too coarse for segmentation.
        ResampledSlide.create_for_analysis(slide, SEGMENTATION_MPP)
        cell = self._resolve_click(create_segmenter_at(slide, xy, load_selected_screener()), xy)
        if cell is None:
            self._notifier.show_info("There is no cell here to outline. The brush can draw one.")
            return
        self._editor.apply_edit([cell])
        self._editor.set_active_annotation(cell)

    def paint_stroke(self, path: np.ndarray, radius_px: float, erase: bool, edit_nucleus: bool) -> None:
        """Add a stroke of ``radius_px`` along the (n, 2) ``path`` to a cell, or subtract it if ``erase``.

        The stroke changes the nucleus if ``edit_nucleus``. One that starts outside every cell creates a cell.
        """
        stroke = create_brush_stroke(path, radius_px)
        touched_cells = self._find_cells(stroke if erase else create_brush_stroke(path[:1], radius_px))
        candidates = [cell for cell in touched_cells if cell.geometry.area]
        if not erase:
            candidates = [cell for cell in candidates if cell.geometry.intersects(shapely.Point(path[0]))]
        target = self._editor.selected_annotation
        if target not in touched_cells:
            target = next(iter(candidates), None)
        if erase and (target is None or not target.geometry.area):
            return
        cell = paint_annotation(target or self._editor.create_annotation(stroke), stroke, erase, edit_nucleus)
        if cell.geometry.is_empty:
            self._editor.apply_edit([], deleted=[cell])
        else:
            self._editor.apply_edit([cell])
        self._editor.set_active_annotation(cell)

    def merge_crossed_cells(self, path: np.ndarray) -> None:
        """Merge the outlined cells that the (n, 2) ``path`` crosses."""
        cells = self._find_crossed_cells(path)
        if len(cells) < 2:
            self._notifier.show_info("Drag across two or more outlined cells to merge them.")
            return
        merged_cell = merge_cells(cells)
        self._editor.apply_edit([merged_cell], deleted=[cell for cell in cells if cell.id != merged_cell.id])
        self._editor.set_active_annotation(merged_cell)

    def split_crossed_cell(self, path: np.ndarray) -> None:
        """Split one outlined cell along the (n, 2) ``path``, preferring the selected one."""
        cells = self._find_crossed_cells(path) if len(path) > 1 else []
        selected_cell = self._editor.selected_annotation
        for cell in sorted(cells, key=lambda cell: cell is not selected_cell):
            pieces = split_annotation(cell, path)
            if len(pieces) > 1:
                self._editor.apply_edit(pieces)
                return
        self._notifier.show_info("Drag right across an outlined cell to split it.")

    def _resolve_click(self, segmenter: RadialSegmenter, xy: np.ndarray) -> Annotation | None:
        """A click on a nucleus gives its cell. Any other click at the selected cell toggles a superpixel."""
        point = shapely.Point(xy)
        annotated_cells = [cell for cell in self._find_cells(point) if cell.nucleus]
        for cell in annotated_cells:
            if cell.anchor_geometry.intersects(point):
                return cell
        detections = self._detection_layer.get_unaccepted_cells()
        detection = detections.select(shapely.intersects(detections.nuclei, point))
        detection = detection or segment_clicked_nucleus(segmenter, xy)
        if detection:
            return self._convert_to_annotation(detection)
        if edited_cell := self._toggle_superpixel(segmenter, xy):
            return edited_cell
        if annotated_cells:
            return annotated_cells[0]
        detection = detections.select_covering(point) or segment_clicked_cell(segmenter, xy)
        return self._convert_to_annotation(detection) if detection else None

    def _toggle_superpixel(self, segmenter: RadialSegmenter, xy: np.ndarray) -> Annotation | None:
        """Return the selected cell with the superpixel at ``xy`` added or removed, or None if they do not touch."""
        cell = self._editor.selected_annotation
        if cell is None or cell.kind != "cell" or not cell.geometry.area:
            return None
        overlap_px = SUPERPIXEL_OVERLAP_UM / segmenter.slide.require_mpp()
        superpixel = segmenter.get_superpixel_outline(xy).buffer(overlap_px, quad_segs=2)
        if not superpixel.intersects(cell.geometry):
            return None
        area = superpixel.difference(cell.nucleus or shapely.Polygon())
        return paint_annotation(cell, area, erase=cell.geometry.intersects(shapely.Point(xy)))

    def _convert_to_annotation(self, detection: Cells) -> Annotation:
        """Return the first cell of ``detection`` with the current label, or with that of an annotation of it."""
        outline = detection.outlines[0]
        nucleus = detection.nuclei[0]
        for existing in self._find_cells(nucleus):
            if existing.nucleus and nucleus.intersects(existing.center):
                return existing
            if existing.geometry.geom_type == "Point":
                return replace(existing, geometry=outline, nucleus=nucleus)
            is_single_cell = existing.geometry.area < MIN_GROUP_AREA_RATIO * outline.area
            if not existing.nucleus and existing.geometry.contains(nucleus) and is_single_cell:
                return replace(existing, nucleus=nucleus)
        return self._editor.create_annotation(outline, nucleus=nucleus, origin="graph")

    def _find_crossed_cells(self, path: np.ndarray) -> list[Annotation]:
        """Return the outlined cells that ``path`` crosses, nearest to its start first."""
        cells = [cell for cell in self._find_cells(create_brush_stroke(path, LINE_RADIUS_PX)) if cell.geometry.area]
        return sorted(cells, key=lambda cell: cell.geometry.distance(shapely.Point(path[0])))

    def _find_cells(self, geometry: BaseGeometry) -> list[Annotation]:
        """Return the cell annotations that intersect ``geometry``, smallest first."""
        document = self._slide_state.document
        if not document:
            return []
        annotation_ids, _ = document.index.query(Box.from_bounds(*geometry.bounds))
        annotations = (document[annotation_id] for annotation_id in annotation_ids)
        cells = [cell for cell in annotations if cell.kind == "cell" and cell.geometry.intersects(geometry)]
        return sorted(cells, key=lambda cell: cell.geometry.area)
