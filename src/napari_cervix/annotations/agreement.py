"""Cell-by-cell agreement between two readers of a slide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.slide.slide import Slide

MAX_PAIR_DISTANCE_UM = 6
NOT_ABNORMAL = "not abnormal"


class AnnotationPair(NamedTuple):
    """Each reader's annotation of one cell. At least one is not None."""

    own: Annotation | None
    other: Annotation | None

    @property
    def annotation(self) -> Annotation:
        """One of the two annotations, which locates the cell."""
        annotation = self.own or self.other
        assert annotation is not None
        return annotation

    @property
    def labels(self) -> list[str]:
        return [annotation.label if annotation else "not marked" for annotation in self]

    @property
    def compared_labels(self) -> tuple[str, str]:
        """The labels that agreement is computed on: a missing annotation agrees with any normal label."""
        return _get_compared_label(self.own), _get_compared_label(self.other)


@dataclass(frozen=True)
class Agreement:
    cell_count: int
    """Cells that either reader annotated."""
    disagreements: list[AnnotationPair]
    """From the top of the slide down."""
    kappa: float | None
    shared_cell_count: int
    """Cells that both readers annotated."""
    shared_kappa: float | None

    def format_summary(self) -> str:
        return (
            f"Disagreements: {len(self.disagreements):,}. Cohen's kappa is {_format_kappa(self.kappa)} over the "
            f"{self.cell_count:,} cells that either reader annotated, and {_format_kappa(self.shared_kappa)} over the "
            f"{self.shared_cell_count:,} that both did."
        )


def compare_readers(slide: Slide, annotations: Sequence[Annotation], reader: str, other_reader: str = "") -> Agreement:
    """Compare the cell ``annotations`` of ``reader`` with those of ``other_reader``, by default everyone else."""
    cells = [annotation for annotation in annotations if annotation.kind == "cell"]
    own_cells = [cell for cell in cells if cell.is_authored_by(reader)]
    other_cells = [cell for cell in cells if not cell.is_authored_by(reader)]
    if other_reader:
        other_cells = [cell for cell in other_cells if cell.is_authored_by(other_reader)]
    pairs = _match_cells(own_cells, other_cells, MAX_PAIR_DISTANCE_UM / slide.require_mpp())
    shared_pairs = [pair for pair in pairs if all(pair)]
    disagreements = sorted((pair for pair in pairs if len(set(pair.compared_labels)) > 1), key=_get_position_key)
    return Agreement(len(pairs), disagreements, _compute_kappa(pairs), len(shared_pairs), _compute_kappa(shared_pairs))


def _get_compared_label(annotation: Annotation | None) -> str:
    return annotation.label if annotation and annotation.category != "normal" else NOT_ABNORMAL


def _get_position_key(pair: AnnotationPair) -> tuple[float, float]:
    left, top, _, _ = pair.annotation.geometry.bounds
    return top, left


def _match_cells(
    own_cells: list[Annotation], other_cells: list[Annotation], max_distance_px: float
) -> list[AnnotationPair]:
    """Match one to one, nearest first, where one center is within ``max_distance_px`` of the other's anchor."""
    own_anchors = np.array([cell.anchor_geometry for cell in own_cells], object)
    other_anchors = np.array([cell.anchor_geometry for cell in other_cells], object)
    own_centers = shapely.point_on_surface(own_anchors)
    other_centers = shapely.point_on_surface(other_anchors)
    forward_candidates = shapely.STRtree(other_anchors).query(own_centers, "dwithin", max_distance_px)
    backward_candidates = shapely.STRtree(own_anchors).query(other_centers, "dwithin", max_distance_px)
    own_indices, other_indices = np.hstack([forward_candidates, backward_candidates[::-1]])
    order = np.argsort(shapely.distance(own_centers[own_indices], other_centers[other_indices]), kind="stable")

    matches: dict[int, Annotation] = {}
    unmatched = dict(enumerate(other_cells))
    for own_index, other_index in zip(own_indices[order].tolist(), other_indices[order].tolist(), strict=True):
        if own_index not in matches and other_index in unmatched:
            matches[own_index] = unmatched.pop(other_index)
    pairs = [AnnotationPair(cell, matches.get(index)) for index, cell in enumerate(own_cells)]
    return pairs + [AnnotationPair(None, cell) for cell in unmatched.values()]


def _compute_kappa(pairs: list[AnnotationPair]) -> float | None:
    """Return Cohen's kappa, or None where fewer than two distinct labels leave it undefined."""
    from sklearn.metrics import cohen_kappa_score

    labels = np.array([pair.compared_labels for pair in pairs])
    if len(np.unique(labels)) < 2:
        return None
    own_labels, other_labels = labels.T
    return float(cohen_kappa_score(own_labels, other_labels))


def _format_kappa(kappa: float | None) -> str:
    return "undefined" if kappa is None else f"{kappa:.2f}"
