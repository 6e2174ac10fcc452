"""The worklist's table with its filter, and the window in which it can be enlarged."""

from dataclasses import replace
from pathlib import Path

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QComboBox, QDialog, QLabel, QLineEdit, QWidget

from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.worklist.formatting import format_row_count
from napari_cervix.gui.worklist.table import WorklistTable
from napari_cervix.screening.worklist.columns import REVIEW_STATUSES, list_columns
from napari_cervix.screening.worklist.entries import WorklistEntry
from napari_cervix.screening.worklist.query import WorklistQuery

WINDOW_SIZE_FRACTION = 0.9
"""Of the main window."""


class TablePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._entries: list[WorklistEntry] = []
        self._is_blind = False
        self._current_path: Path | None = None
        self._query = WorklistQuery()
        self.filter_input = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter_input.setToolTip("Show the rows that contain all of these words, such as a patient id or HSIL")
        self.status_selector = QComboBox(toolTip="Show only the slides with this status")
        self.status_selector.addItem("Any status", "")
        for status in REVIEW_STATUSES:
            self.status_selector.addItem(status.capitalize(), status)
        self.count_label = QLabel(toolTip="The number of rows")
        self.table = WorklistTable()
        self.setLayout(create_column(create_row(self.filter_input, self.status_selector, self.count_label), self.table))
        self.filter_input.textChanged.connect(self._on_filter_changed)
        self.filter_input.returnPressed.connect(self.filter_input.clearFocus)
        self.status_selector.currentIndexChanged.connect(self._on_filter_changed)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._on_sort_changed)

    def set_entries(self, entries: list[WorklistEntry], is_blind: bool, current_path: Path | None) -> None:
        """Show those of ``entries`` that pass the filter, and highlight the row of ``current_path``."""
        has_opened_slide = current_path != self._current_path
        self._entries = entries
        self._is_blind = is_blind
        self._current_path = current_path
        self._update_rows()
        if has_opened_slide:
            self.table.scrollTo(self.table.currentIndex())

    def _on_filter_changed(self) -> None:
        self._query = replace(self._query, text=self.filter_input.text(), status=self.status_selector.currentData())
        self._update_rows()

    def _on_sort_changed(self, column_index: int, order: Qt.SortOrder) -> None:
        title = self.table.columns[column_index].title if column_index >= 0 else ""
        self._query = replace(self._query, sort_title=title, is_descending=order == Qt.SortOrder.DescendingOrder)
        self._update_rows()
        self.table.scrollToTop()

    def _update_rows(self) -> None:
        columns = list_columns(self._entries, self._is_blind)
        entries = self._query.select_entries(self._entries, columns)
        titles = [column.title for column in columns]
        sort_index = titles.index(self._query.sort_title) if self._query.sort_title in titles else -1
        self.table.set_rows(entries, columns)
        header = self.table.horizontalHeader()
        with QSignalBlocker(header):
            header.setSortIndicator(sort_index, header.sortIndicatorOrder())
        self.table.highlight_path(self._current_path)
        self.count_label.setText(format_row_count(len(entries), len(self._entries)))


class TableHost(QWidget):
    """Holds a `TablePanel`, which it lends to a large window until a row is clicked or that window is closed."""

    def __init__(self, panel: TablePanel) -> None:
        super().__init__()
        self._panel = panel
        self.setLayout(create_column(panel))
        self.dialog = QDialog(self, windowTitle="Worklist")
        self.dialog.setLayout(create_column())
        self.dialog.layout().setContentsMargins(8, 8, 8, 8)
        self.dialog.finished.connect(self._restore_panel)
        panel.table.clicked.connect(self._close_window)

    def open_window(self) -> None:
        self.dialog.layout().addWidget(self._panel)
        self.dialog.resize(self.window().size() * WINDOW_SIZE_FRACTION)
        self.dialog.open()
        self._panel.table.set_compact(False)

    def _close_window(self) -> None:
        if self.dialog.isVisible():
            self.dialog.accept()

    def _restore_panel(self) -> None:
        self.layout().addWidget(self._panel)
        self._panel.table.set_compact(True)
