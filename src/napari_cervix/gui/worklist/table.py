"""The worklist's table, which formats only its visible rows."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtWidgets import QTableView

from napari_cervix.gui.worklist.formatting import format_cell, format_row_tooltip
from napari_cervix.gui.worklist.thumbnails import ICON_SIZE_PX, ThumbnailCache
from napari_cervix.screening.worklist.columns import INTERPRETATION, MAIN_COLUMNS, REFERENCE, SLIDE, Column
from napari_cervix.screening.worklist.entries import WorklistEntry

COMPACT_ROW_HEIGHT_PX = 20
COMPACT_STYLE = (
    "QTableView, QHeaderView::section { font-size: 8pt } QHeaderView::section { padding: 2px 0 2px 3px }"
    "QHeaderView::up-arrow, QHeaderView::down-arrow { width: 0 }"
)
COMPACT_TITLES = {REFERENCE.title: "Ref.", INTERPRETATION.title: "Result"}
COMPACT_WIDTH_WEIGHTS = dict(zip(MAIN_COLUMNS, (68, 74, 52, 56, 52, 60), strict=True))
"""The main columns share the width of the dock in these proportions."""
COMPACT_DETAIL_WIDTH_PX = 80
MAX_COLUMN_WIDTH_PX = 260
ICON_MARGIN_PX = 12
WIDTH_SAMPLE_ROW_COUNT = 50


class _EntryModel(QAbstractTableModel):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.entries: Sequence[WorklistEntry] = []
        self.columns: Sequence[Column] = []
        self.is_compact = True
        self._thumbnails = thumbnails

    def rowCount(self, _: object = None) -> int:
        return len(self.entries)

    def columnCount(self, _: object = None) -> int:
        return len(self.columns)

    def data(self, index: QModelIndex, role: int) -> object:
        entry = self.entries[index.row()]
        column = self.columns[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return format_cell(entry, column)
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_row_tooltip(entry, self.columns)
        if role == Qt.ItemDataRole.DecorationRole and column is SLIDE and entry.case and not self.is_compact:
            return self._thumbnails.get_thumbnail(entry.path)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title = self.columns[section].title
        if role == Qt.ItemDataRole.DisplayRole:
            return COMPACT_TITLES.get(title, title) if self.is_compact else title
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{html.escape(title)}. Click to sort, again to reverse, and a third time for the default.</p>"
        return None


class WorklistTable(QTableView):
    """In its compact form the main columns fit the dock, and the others are reached by scrolling."""

    entry_selected = Signal(object)
    """The user clicked the entry's row, or moved to it with the arrow keys."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, minimumHeight=100, wordWrap=False)
        self.thumbnails = ThumbnailCache(self)
        self._model = _EntryModel(self.thumbnails)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        # Slide names and patient ids often differ only at their end.
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(COMPACT_ROW_HEIGHT_PX)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(WIDTH_SAMPLE_ROW_COUNT)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        self.clicked.connect(self._emit_entry_selected)
        self.thumbnails.thumbnail_loaded.connect(self.viewport().update)
        self.set_compact(True)

    @property
    def entries(self) -> Sequence[WorklistEntry]:
        return self._model.entries

    @property
    def columns(self) -> Sequence[Column]:
        return self._model.columns

    def set_rows(self, entries: Sequence[WorklistEntry], columns: Sequence[Column]) -> None:
        has_new_titles = [column.title for column in columns] != [column.title for column in self.columns]
        self._model.beginResetModel()
        self._model.entries = entries
        self._model.columns = columns
        self._model.endResetModel()
        if has_new_titles:
            self._fit_columns()

    def set_compact(self, is_compact: bool) -> None:
        self._model.is_compact = is_compact
        self.setStyleSheet(COMPACT_STYLE if is_compact else "")
        self.verticalHeader().setDefaultSectionSize(COMPACT_ROW_HEIGHT_PX if is_compact else ICON_SIZE_PX + 2)
        self._fit_columns()

    def highlight_path(self, path: Path | None) -> None:
        """Select the row of ``path``, or no row, without scrolling. `entry_selected` is not emitted."""
        row = next((row for row, entry in enumerate(self.entries) if entry.path == path), None)
        if row is None:
            self.clearSelection()
            return
        self.setAutoScroll(False)
        self.selectRow(row)
        self.setAutoScroll(True)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if self._model.is_compact and event.size().width() != event.oldSize().width():
            self._fit_columns()

    def keyPressEvent(self, event: Any) -> None:
        previous_row = self.currentIndex().row()
        super().keyPressEvent(event)
        if self.currentIndex().row() != previous_row:
            self._emit_entry_selected(self.currentIndex())

    def _fit_columns(self) -> None:
        total_weight = sum(COMPACT_WIDTH_WEIGHTS.get(column, 0) for column in self.columns)
        for index, column in enumerate(self.columns):
            if not self._model.is_compact:
                content_width = self.sizeHintForColumn(index)
                if column is SLIDE:
                    content_width += ICON_SIZE_PX + ICON_MARGIN_PX
                width = min(max(content_width, self.horizontalHeader().sectionSizeHint(index)), MAX_COLUMN_WIDTH_PX)
            elif column in COMPACT_WIDTH_WEIGHTS:
                width = self.viewport().width() * COMPACT_WIDTH_WEIGHTS[column] // total_weight
            else:
                width = COMPACT_DETAIL_WIDTH_PX
            self.setColumnWidth(index, width)

    def _emit_entry_selected(self, index: QModelIndex) -> None:
        self.entry_selected.emit(self.entries[index.row()])
