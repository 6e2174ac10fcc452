"""The gallery's categories, and which findings of each are listed under a filter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.screening.decisions import SAME_NUCLEUS_DISTANCE_UM, find_decision
from napari_cervix.screening.findings import Finding, FindingTable


class Category(Enum):
    HIGH_GRADE = auto()
    LOW_GRADE = auto()
    UNGRADED = auto()
    SIMILAR = auto()
    CROWDED_GROUPS = auto()
    NORMAL = auto()


CELL_CATEGORIES = (Category.HIGH_GRADE, Category.LOW_GRADE, Category.UNGRADED, Category.SIMILAR)
"""The categories whose tiles are findings that the model scored."""
INITIAL_TILE_COUNTS = {
    Category.HIGH_GRADE: 12,
    Category.LOW_GRADE: 12,
    Category.UNGRADED: 24,
    Category.SIMILAR: 12,
    Category.CROWDED_GROUPS: 6,
    Category.NORMAL: 4,
}
MORE_TILE_COUNT = 12
"""Fills whole lines of 2, 3, 4 and 6 columns."""


@dataclass(frozen=True)
class TileFilter:
    """The default matches every tile."""

    is_decided: bool | None = None
    label: str | None = None

    def matches(self, decision: Annotation | None) -> bool:
        """Return whether a tile with ``decision``, which is None if it is undecided, passes the filter."""
        if decision is None:
            return not self.is_decided
        return self.is_decided is not False and self.label in (None, decision.label)


ALL_TILES = TileFilter()
UNDECIDED_TILES = TileFilter(is_decided=False)
DECIDED_TILES = TileFilter(is_decided=True)


@dataclass(frozen=True)
class RowListing:
    """The findings of one category that the gallery shows now."""

    category: Category
    findings: list[Finding]
    has_more: bool


class GalleryRow:
    """The findings of one category. A listed finding never moves because of a decision."""

    def __init__(
        self, category: Category, table: FindingTable, order: np.ndarray, retained: Sequence[Finding] = ()
    ) -> None:
        """``order`` has the indices in ``table`` of the category's findings, best first.

        Those of ``retained`` that are in ``table`` are listed first, in addition to the best ones.
        """
        self.category = category
        self._table = table
        self._order = order
        retained_indices = [table.index(finding) for finding in retained if finding in table]
        initial_indices = order[: INITIAL_TILE_COUNTS[category]].tolist()
        self._listed_indices: list[int] = list(dict.fromkeys([*retained_indices, *initial_indices]))
        self._max_decided_count = INITIAL_TILE_COUNTS[category]

    def list_findings(self, tile_filter: TileFilter, document: Document) -> RowListing:
        """Return the listed findings that pass ``tile_filter``. Decided ones are searched for in the whole row."""
        if tile_filter.is_decided:
            matches = self._filter_indices(self._find_annotated_indices(tile_filter, document), tile_filter, document)
            indices = list(islice(matches, self._max_decided_count))
            has_more = next(matches, None) is not None
        else:
            indices = list(self._filter_indices(self._listed_indices, tile_filter, document))
            has_more = next(self._iterate_unlisted_indices(self._order, tile_filter, document), None) is not None
        return RowListing(self.category, [self._table[index] for index in indices], has_more)

    def extend_listing(self, tile_filter: TileFilter, document: Document, order: np.ndarray | None = None) -> None:
        """List more findings that pass ``tile_filter``. ``order``, if given, is a newer ranking of the whole table."""
        if tile_filter.is_decided:
            self._max_decided_count += MORE_TILE_COUNT
            return
        row_order = self._order if order is None else order[np.isin(order, self._order)]
        indices = self._iterate_unlisted_indices(row_order, tile_filter, document)
        self._listed_indices += islice(indices, MORE_TILE_COUNT)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.points(self._table.xy[self._order]))

    def _find_annotated_indices(self, tile_filter: TileFilter, document: Document) -> np.ndarray:
        """Return the findings near an annotation that passes ``tile_filter``: far fewer to test than the whole row."""
        anchors = [cell.anchor_geometry for cell in document if cell.kind == "cell" and tile_filter.matches(cell)]
        max_distance_px = SAME_NUCLEUS_DISTANCE_UM / document.slide.require_mpp()
        _, positions = self._tree.query(np.array(anchors, object), "dwithin", max_distance_px)
        return self._order[np.unique(positions)]

    def _iterate_unlisted_indices(
        self, order: np.ndarray, tile_filter: TileFilter, document: Document
    ) -> Iterator[int]:
        return self._filter_indices(order[~np.isin(order, self._listed_indices)], tile_filter, document)

    def _filter_indices(
        self, indices: Sequence[int] | np.ndarray, tile_filter: TileFilter, document: Document
    ) -> Iterator[int]:
        for index in map(int, indices):
            if tile_filter == ALL_TILES or tile_filter.matches(find_decision(self._table[index], document)):
                yield index
