"""Segmenting the one cell at a click or at a point annotation. Points are (2,) arrays in level-0 pixels."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.deduplication import MAX_NUCLEUS_DISTANCE_UM
from napari_cervix.annotations.document import Document
from napari_cervix.cells.measurements import SEGMENTATION_MPP, Cells
from napari_cervix.cells.segmenters.radial import RadialSegmenter
from napari_cervix.geometry.box import Box
from napari_cervix.inference.nucleus_detector import get_cached_detector
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.directory import Model
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

MIN_DISTINCT_CONTRAST = 0.12
"""A nucleus that the screener missed is accepted from this step in optical density."""
MIN_FAINT_CONTRAST = 0.05
"""The same, as a last resort: where no other nucleus accounts for the point."""
MAX_CELL_RADIUS_UM = 45
NON_CELL_LABELS = ("Artefact", "Organism")


@dataclass(frozen=True)
class OutliningResult:
    outlined_count: int
    skipped_count: int

    def format_summary(self) -> str:
        summary = f"Points outlined: {self.outlined_count}."
        if self.skipped_count:
            summary += f" Left as points, with no nucleus under them: {self.skipped_count}."
        return summary


def create_segmenter_at(slide: Slide, point: np.ndarray, model: Model | None = None) -> RadialSegmenter:
    """Read the surroundings of ``point`` on ``slide``, for the screener ``model`` or else the bundled one."""
    x, y = point
    return RadialSegmenter(slide, Box.from_center(x, y, 1, 1), get_cached_detector(model))


def segment_clicked_nucleus(segmenter: RadialSegmenter, point: np.ndarray) -> Cells:
    """Return the cell, if any, with a distinct nucleus under ``point``, even if the screener missed that nucleus."""
    distances_px = _compute_nucleus_distances(segmenter, point)
    if distances_px.min(initial=np.inf) == 0:
        return segmenter.trace_cells(segmenter.nuclei.select(distances_px.argmin(keepdims=True)))
    return _segment_undetected_nucleus(segmenter, point, MIN_DISTINCT_CONTRAST)


def segment_marked_nucleus(segmenter: RadialSegmenter, point: np.ndarray) -> Cells:
    """Return the cell, if any, whose nucleus ``point`` marks, however faint. Cytoplasm under it does not suffice."""
    return (
        segment_clicked_nucleus(segmenter, point)
        or _segment_adjacent_nucleus(segmenter, point)
        or _segment_undetected_nucleus(segmenter, point, MIN_FAINT_CONTRAST)
    )


def segment_clicked_cell(segmenter: RadialSegmenter, point: np.ndarray) -> Cells:
    """Return the cell, if any, whose nucleus or else whose cytoplasm is under ``point``."""
    if cell := segment_clicked_nucleus(segmenter, point):
        return cell
    max_distance_px = MAX_CELL_RADIUS_UM / segmenter.slide.require_mpp()
    is_nearby = _compute_nucleus_distances(segmenter, point) <= max_distance_px
    nearby_cells = segmenter.trace_cells(segmenter.nuclei.select(is_nearby))
    return nearby_cells.select_covering(shapely.Point(point)) or segment_marked_nucleus(segmenter, point)


def outline_point(annotation: Annotation, slide: Slide, model: Model | None = None) -> Annotation:
    """Return the point ``annotation`` with the outline and nucleus of its cell, or itself if it marks no cell."""
    point = shapely.get_coordinates(annotation.geometry)[0]
    if not slide.box.contains_points(point):
        return annotation
    cell = segment_marked_nucleus(create_segmenter_at(slide.select_plane(annotation.plane), point, model), point)
    if not cell:
        return annotation
    return replace(annotation, geometry=cell.outlines[0], nucleus=cell.nuclei[0])


def get_cell_points(document: Document) -> list[Annotation]:
    """Return the point annotations of ``document`` whose labels may denote a cell."""
    return [
        annotation
        for annotation in document
        if annotation.geometry.geom_type == "Point" and annotation.label not in NON_CELL_LABELS
    ]


def outline_points(
    slide: Slide, points: Sequence[Annotation], model: Model | None = None
) -> Job[list[tuple[Annotation, Annotation]]]:
    """Pair each of ``points`` with the result of `outline_point` for it. Nothing is stored."""
    ResampledSlide.create_for_analysis(slide, SEGMENTATION_MPP)
    pairs = []
    with closing(map_in_threads(lambda point: outline_point(point, slide, model), points)) as outlines:
        for pair in zip(points, outlines, strict=True):
            pairs.append(pair)
            yield Progress("Outlining", len(pairs), len(points))
    return pairs


def apply_outlines(document: Document, pairs: list[tuple[Annotation, Annotation]]) -> OutliningResult:
    """Store the ``pairs`` of `outline_points` in ``document`` as one undo step.

    A point that was edited or deleted in the meantime is skipped.
    """
    outlines = [
        outline
        for point, outline in pairs
        if outline is not point and point.id in document and document[point.id] is point
    ]
    document.put(outlines)
    return OutliningResult(len(outlines), len(pairs) - len(outlines))


def _compute_nucleus_distances(segmenter: RadialSegmenter, point: np.ndarray) -> np.ndarray:
    """Return the distance in level-0 pixels from ``point`` to each detected nucleus."""
    return shapely.distance(segmenter.get_nucleus_outlines(segmenter.nuclei), shapely.Point(point))


def _segment_adjacent_nucleus(segmenter: RadialSegmenter, point: np.ndarray) -> Cells:
    distances_um = _compute_nucleus_distances(segmenter, point) * segmenter.slide.require_mpp()
    max_distance_um = min(MAX_NUCLEUS_DISTANCE_UM, distances_um.min(initial=np.inf))
    return segmenter.trace_cells(segmenter.nuclei.select(np.flatnonzero(distances_um <= max_distance_um)[:1]))


def _segment_undetected_nucleus(segmenter: RadialSegmenter, point: np.ndarray, min_contrast: float) -> Cells:
    nucleus = segmenter.trace_nucleus_at(point)
    contains_point = shapely.contains(segmenter.get_nucleus_outlines(nucleus), shapely.Point(point))
    return segmenter.trace_cells(nucleus.select((nucleus.contrast >= min_contrast) & contains_point))
