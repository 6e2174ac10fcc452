"""The review layout, in which the gallery takes most of the window and only the slide is beside it."""

from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

from napari_cervix.gui.widgets.tile_grid import TileGrid

REVIEW_WIDTH_FRACTION = 0.7
SHARED_WIDTH_FRACTION = 0.36
"""The most of the window's width that the gallery takes, in the review layout and beside other docks."""
SIDE_AREAS = (Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea)
DOCK_PADDING_PX = 12


class ReviewLayout(QObject):
    """Hides the other side docks while it is active, and restores the same ones afterward."""

    def __init__(self, window: QMainWindow, gallery: QWidget, grid: TileGrid) -> None:
        super().__init__(gallery)
        self._window = window
        self._gallery = gallery
        self._grid = grid
        self._hidden_docks: list[QDockWidget] = []
        self.is_active = False
        self._resize_timer = QTimer(self, singleShot=True, interval=0)
        self._resize_timer.timeout.connect(self._resize_dock)
        window.installEventFilter(self)

    def set_active(self, is_active: bool) -> None:
        if is_active == self.is_active:
            return
        self.is_active = is_active
        if is_active:
            self._hidden_docks = self._list_other_side_docks()
        else:
            # With the gallery still wide, the restored docks would widen the window.
            self._resize_dock()
        for dock in self._window.findChildren(QDockWidget):
            if dock in self._hidden_docks:
                dock.setVisible(not is_active)
        self._resize_dock()
        self.fit_columns()

    def fit_columns(self) -> None:
        """Resize the gallery's dock to a whole number of columns, once the window has laid out its docks."""
        self._resize_timer.start()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.is_active:
            self.fit_columns()
        return False

    def _list_other_side_docks(self) -> list[QDockWidget]:
        return [
            dock
            for dock in self._window.findChildren(QDockWidget)
            if not dock.isHidden()
            and not dock.isFloating()
            and not dock.isAncestorOf(self._gallery)
            and self._window.dockWidgetArea(dock) in SIDE_AREAS
        ]

    def _resize_dock(self) -> None:
        dock = self._gallery.parentWidget()
        if not isinstance(dock, QDockWidget):
            return
        max_width = self._window.width() * (REVIEW_WIDTH_FRACTION if self.is_active else SHARED_WIDTH_FRACTION)
        column_count = 1
        while self._grid.compute_width(column_count + 1) <= max_width:
            column_count += 1
        width = self._grid.compute_width(column_count) + DOCK_PADDING_PX
        self._window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)
