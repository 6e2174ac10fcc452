"""A read-only table that formats only its visible rows."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage
from qtpy.QtWidgets import QHeaderView, QTableView

ROW_HEIGHT_PX = 20

type RowFormatter = Callable[[Any], Sequence[str]]
"""Returns an item's cell texts. Texts beyond the last column appear only in the tooltip."""
type DecorationGetter = Callable[[Any], str | QImage | None]
"""Returns a color or an image for an item's first cell."""


class _ItemModel(QAbstractTableModel):
    def __init__(
        self, header: Sequence[str], format_row: RowFormatter, get_decoration: DecorationGetter | None
    ) -> None:
        super().__init__()
        self.items: Sequence[Any] = []
        self.header = header
        self._format_row = format_row
        self._get_decoration = get_decoration

    def rowCount(self, _: object = None) -> int:
        return len(self.items)

    def columnCount(self, _: object = None) -> int:
        return len(self.header)

    def data(self, index: QModelIndex, role: int) -> object:
        if role == Qt.ItemDataRole.DisplayRole:
            return self._format_row(self.items[index.row()])[index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            # A narrow column elides its text. The text is escaped because a tooltip interprets markup.
            texts = [text for text in self._format_row(self.items[index.row()]) if text]
            return f"<p>{html.escape(' · '.join(texts))}</p>"
        if role == Qt.ItemDataRole.DecorationRole and self._get_decoration and index.column() == 0:
            decoration = self._get_decoration(self.items[index.row()])
            return QColor(decoration) if isinstance(decoration, str) else decoration
        return None

    def headerData(self, section: int, _: object, role: int) -> object:
        # The hidden vertical header also calls this, with row numbers as sections.
        return self.header[section % len(self.header)] if role == Qt.ItemDataRole.DisplayRole else None


class TableView(QTableView):
    item_selected = Signal(object)
    """The user clicked the item's row, or moved to it with the arrow keys."""

    def __init__(
        self, header: Sequence[str], format_row: RowFormatter, get_decoration: DecorationGetter | None = None
    ) -> None:
        super().__init__(showGrid=False, minimumHeight=76, wordWrap=False)
        self._model = _ItemModel(header, format_row, get_decoration)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT_PX)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(self._emit_item_selected)

    def set_items(self, items: Sequence[Any], header: Sequence[str] = ()) -> None:
        """Show one row for each of ``items``, and replace the column titles if ``header`` is given."""
        self._model.beginResetModel()
        self._model.items = items
        if header:
            self._model.header = header
        self._model.endResetModel()

    def highlight_item(self, item: object) -> None:
        """Select the row of ``item``, found by identity, or no row. `item_selected` is not emitted."""
        if item is not None:
            for row, row_item in enumerate(self._model.items):
                if row_item is item:
                    self.selectRow(row)
                    return
        self.clearSelection()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def keyPressEvent(self, event: Any) -> None:
        previous_row = self.currentIndex().row()
        super().keyPressEvent(event)
        if self.currentIndex().row() != previous_row:
            self._emit_item_selected(self.currentIndex())

    def _emit_item_selected(self, index: QModelIndex) -> None:
        self.item_selected.emit(self._model.items[index.row()])
