"""The tiles that the gallery lists: rows by category, the filter, the search for similar cells, and viewed tiles."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from psygnal import Signal

from napari_cervix.annotations.review_progress import record_viewed_tiles
from napari_cervix.gui.state.gallery_rows import (
    ALL_TILES,
    CELL_CATEGORIES,
    UNDECIDED_TILES,
    Category,
    GalleryRow,
    RowListing,
    TileFilter,
)
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.state.screening_state import ScreeningState
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.task_runner import TaskRunner
from napari_cervix.screening.decisions import SAME_NUCLEUS_DISTANCE_UM, find_decision
from napari_cervix.screening.findings import HIGH_GRADE_LABEL, LOW_GRADE_LABEL, Finding, FindingTable
from napari_cervix.screening.similarity import find_similar_findings

NORMAL_CELL_LABEL = "Normal cell"


class GalleryState:
    """The first tiles of a run are the same whenever it is opened. Decisions affect which ones "More" adds."""

    rows_changed = Signal()
    viewed_changed = Signal()
    similar_cells_found = Signal()

    def __init__(
        self, slide_state: SlideState, screening: ScreeningState, task_runner: TaskRunner, notifier: Notifier
    ) -> None:
        self._slide_state = slide_state
        self._screening = screening
        self._task_runner = task_runner
        self._notifier = notifier
        self.rows: list[RowListing] = []
        self.tile_filter = ALL_TILES
        self.viewed_findings: set[Finding] = set()
        """The tiles that have been fully on screen since the slide was opened."""
        self.selected_findings: Sequence[Finding] = ()
        """Set by the review. These tiles and those before them in their row stay listed while screening runs."""
        self._rows: dict[Category, GalleryRow] = {}
        self._similar_row: GalleryRow | None = None
        self._source_findings: FindingTable | None = None
        self._is_source_complete = False
        screening.changed.connect(self._on_screening_changed)
        slide_state.closing.connect(self._reset)
        slide_state.edited.connect(self._update_rows)
        self._on_screening_changed()

    @property
    def findings(self) -> list[Finding]:
        """All listed tiles, in display order."""
        return [finding for row in self.rows for finding in row.findings]

    @property
    def reviewable_findings(self) -> list[Finding]:
        """The listed tiles, without the normal cells, which are only for comparison."""
        return [finding for finding in self.findings if finding.label != NORMAL_CELL_LABEL]

    @property
    def is_showing_similar_cells(self) -> bool:
        return self._similar_row is not None

    def set_filter(self, tile_filter: TileFilter) -> None:
        self.tile_filter = tile_filter
        self._update_rows()

    def show_more(self, category: Category) -> None:
        """Extend the row of ``category``, by the ranking that the decisions so far give."""
        self._extend_row(self._get_active_rows()[category], self.tile_filter)
        self._update_rows()

    def show_more_undecided(self) -> None:
        """Extend each row of scored findings by undecided ones."""
        for category, row in self._get_active_rows().items():
            if category in CELL_CATEGORIES:
                self._extend_row(row, UNDECIDED_TILES)
        self._update_rows()

    def show_similar_cells(self, xy: tuple[float, float]) -> None:
        """Replace the rows by the findings that are most similar to the cell at the level-0 point ``xy``."""
        slide = self._slide_state.require_slide()
        table = self._screening.findings
        run = self._screening.run
        embedding_id = None if run is None else run.record.model.embedding_id

        def find_order() -> np.ndarray:
            is_finding = bool((table.xy == xy).all(axis=1).any())
            model = None if is_finding or embedding_id is None else load_selected_screener()
            return find_similar_findings(slide, table, xy, embedding_id, model)

        self._task_runner.submit_task(find_order, partial(self._show_similar_row, table))

    def close_similar_cells(self) -> None:
        self._task_runner.cancel_pending_task()
        self._similar_row = None
        self._update_rows()

    def mark_viewed(self, findings: Iterable[Finding]) -> None:
        """Record that the tiles of ``findings`` have been fully on screen."""
        new_findings = set(findings).intersection(self.reviewable_findings) - self.viewed_findings
        document = self._slide_state.document
        if not new_findings or document is None:
            return
        self.viewed_findings |= new_findings
        with self._notifier.report_errors():
            record_viewed_tiles(document, [(finding.x, finding.y) for finding in self.viewed_findings])
        self.viewed_changed.emit()

    def list_undecided_cells(self) -> list[Finding]:
        """Return the listed, undecided findings of the model, except any whose label would decide a crowded group."""
        document = self._slide_state.document
        if document is None or not self.rows:
            return []
        group_xy = self._screening.crowded_groups.xy
        max_distance_px = SAME_NUCLEUS_DISTANCE_UM / document.slide.require_mpp()

        def is_undecided_cell(finding: Finding) -> bool:
            distances_px = np.linalg.norm(group_xy - (finding.x, finding.y), axis=1)
            return find_decision(finding, document) is None and bool((distances_px > max_distance_px).all())

        cells = (finding for row in self.rows if row.category in CELL_CATEGORIES for finding in row.findings)
        return list(filter(is_undecided_cell, cells))

    def _reset(self) -> None:
        self.tile_filter = ALL_TILES
        self.viewed_findings = set()
        self._rows = {}
        self.close_similar_cells()

    def _on_screening_changed(self) -> None:
        screening = self._screening
        if self._source_findings is screening.findings:
            return
        if self._is_source_complete:
            self._task_runner.cancel_pending_task()
            self._similar_row = None
        self._source_findings = screening.findings
        self._is_source_complete = screening.run is not None
        self._rows = {} if screening.heatmap is None else self._create_rows()
        self._update_rows()

    def _create_rows(self) -> dict[Category, GalleryRow]:
        screening = self._screening
        table = screening.findings
        order = screening.ranking.compute_order()
        orders = {Category.UNGRADED: order}
        is_grade_shown = screening.run is None or screening.run.record.model.is_grade_validated
        is_high_grade = table.label[order] == HIGH_GRADE_LABEL
        if is_grade_shown and (is_high_grade.any() or LOW_GRADE_LABEL in table.label):
            orders = {Category.HIGH_GRADE: order[is_high_grade], Category.LOW_GRADE: order[~is_high_grade]}
        rows = {
            category: GalleryRow(category, table, row_order, self._list_visited_findings(category))
            for category, row_order in orders.items()
        }
        normal_cells = FindingTable.from_findings(
            [
                Finding(nucleus.x, nucleus.y, 0.0, NORMAL_CELL_LABEL, nucleus.plane)
                for nucleus in screening.normal_nuclei
            ]
        )
        other_tables = {Category.CROWDED_GROUPS: screening.crowded_groups, Category.NORMAL: normal_cells}
        for category, other_table in other_tables.items():
            if len(other_table):
                visited_findings = self._list_visited_findings(category)
                rows[category] = GalleryRow(category, other_table, np.arange(len(other_table)), visited_findings)
        return rows

    def _list_visited_findings(self, category: Category) -> list[Finding]:
        """Return the listed findings of ``category``, up to and including its last selected one."""
        findings = next((row.findings for row in self.rows if row.category is category), [])
        selected_indices = [index for index, finding in enumerate(findings) if finding in self.selected_findings]
        return findings[: max(selected_indices, default=-1) + 1]

    def _show_similar_row(self, table: FindingTable, order: np.ndarray) -> None:
        self._similar_row = GalleryRow(Category.SIMILAR, table, order)
        self._update_rows()
        self.similar_cells_found.emit()

    def _get_active_rows(self) -> dict[Category, GalleryRow]:
        if self._similar_row is None:
            return self._rows
        rows = {Category.SIMILAR: self._similar_row}
        if Category.NORMAL in self._rows:
            rows[Category.NORMAL] = self._rows[Category.NORMAL]
        return rows

    def _extend_row(self, row: GalleryRow, tile_filter: TileFilter) -> None:
        document = self._slide_state.require_document()
        is_ranked = row.category in (Category.HIGH_GRADE, Category.LOW_GRADE, Category.UNGRADED)
        row.extend_listing(
            tile_filter, document, self._screening.ranking.compute_order(document) if is_ranked else None
        )

    def _update_rows(self) -> None:
        document = self._slide_state.document
        self.rows = []
        if document is not None:
            self.rows = [row.list_findings(self.tile_filter, document) for row in self._get_active_rows().values()]
        self.rows_changed.emit()
