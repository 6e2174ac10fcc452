"""A row of labeled cells, from which the reader may choose those for the report."""

from collections.abc import Collection

import numpy as np
from qtpy.QtCore import QSize, Qt, Signal
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.widgets.controls import convert_to_qimage
from napari_cervix.screening.sign_out.report_content import read_cell_image
from napari_cervix.screening.sign_out.signing import convert_to_reported_cell

MAX_CELL_COUNT = 60
IMAGE_SIZE_PX = 88
ITEM_SIZE = QSize(112, 112)
GRID_SIZE = QSize(138, 114)
"""Wider than an item, so that a checkbox is nearest to its own image."""
HEIGHT_PX = 132


class CellStrip(QListWidget):
    """A double click shows the cell on the slide."""

    choice_changed = Signal()

    def __init__(self, context: AppContext, is_checkable: bool) -> None:
        super().__init__(toolTip="Double-click a cell to see it on the slide")
        self._slide_state = context.slide_state
        self._task_runner = context.create_task_runner()
        self._is_checkable = is_checkable
        self.cells: list[Annotation] = []
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setWrapping(False)
        self.setGridSize(GRID_SIZE)
        self.setIconSize(QSize(IMAGE_SIZE_PX, IMAGE_SIZE_PX))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(HEIGHT_PX)
        self.itemChanged.connect(self.choice_changed)
        self.doubleClicked.connect(lambda index: context.editor.visit_annotation(self.cells[index.row()]))

    def set_cells(self, cells: list[Annotation], checked_ids: Collection[str] = ()) -> None:
        """Show the first `MAX_CELL_COUNT` of ``cells``, and load their images in the background."""
        self.clear()
        self.cells = cells[:MAX_CELL_COUNT]
        for cell in self.cells:
            item = QListWidgetItem(cell.label)
            item.setSizeHint(ITEM_SIZE)
            if self._is_checkable:
                item.setCheckState(Qt.CheckState.Checked if cell.id in checked_ids else Qt.CheckState.Unchecked)
            self.addItem(item)
        slide = self._slide_state.require_slide()
        reported_cells = [convert_to_reported_cell(cell) for cell in self.cells]
        self._task_runner.submit_task(
            lambda: [read_cell_image(cell, slide) for cell in reported_cells], self._show_images
        )

    def is_showing(self, cells: list[Annotation]) -> bool:
        return cells[:MAX_CELL_COUNT] == self.cells

    def get_checked_cells(self) -> list[Annotation]:
        return [cell for row, cell in enumerate(self.cells) if self.item(row).checkState() == Qt.CheckState.Checked]

    def _show_images(self, images: list[np.ndarray]) -> None:
        for row, rgb in enumerate(images):
            self.item(row).setIcon(QIcon(QPixmap.fromImage(convert_to_qimage(rgb))))
