"""A scrolling grid of titled rows of images, which can be selected, labeled and activated."""

from collections.abc import Hashable, Sequence
from functools import partial

from qtpy.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from qtpy.QtGui import QImage, QKeyEvent, QKeySequence
from qtpy.QtWidgets import QApplication, QFrame, QScrollArea, QWidget

from napari_cervix.gui.state.keymap import LABEL_KEYS
from napari_cervix.gui.state.tiles import TileRow, find_horizontal_neighbor, find_vertical_neighbor
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.widgets.layouts import create_column
from napari_cervix.gui.widgets.tile_image_loader import ImageReader, TileImageLoader
from napari_cervix.gui.widgets.tile_painting import MARGIN_PX
from napari_cervix.gui.widgets.tile_row_view import TileRowView, get_tile_pitch

PREFETCHED_TILE_COUNT = 40
VIEWED_BATCH_INTERVAL_MS = 150
SCROLL_STEP_PX = 36
_LABELS_BY_KEY = {key: label for label, key in LABEL_KEYS.items()}
_HORIZONTAL_OFFSETS = {"Left": -1, "Right": 1}
_VERTICAL_OFFSETS = {"Up": -1, "Down": 1}
_ACTIVATION_KEYS = ("Return", "Enter")


class TileGrid(QScrollArea):
    """Signals carry the keys of `Tile` and `TileRow`, and are not emitted by the setters."""

    selection_changed = Signal(object)
    """The argument lists the selected keys. The last one was selected last."""
    tile_activated = Signal(object)
    label_requested = Signal(object, str)
    """The arguments are the list of selected keys, and the label whose key was pressed."""
    more_requested = Signal(object)
    menu_requested = Signal(object, QPoint)
    """The arguments are a tile's key, and the global position for its context menu."""
    tiles_viewed = Signal(object)
    """The argument lists tiles whose whole image has been painted on screen. A tile may be reported repeatedly."""
    column_count_changed = Signal(int)

    def __init__(
        self,
        tile_size_px: int = 200,
        handles_keys: bool = True,
        header: QWidget | None = None,
        footer: QWidget | None = None,
    ) -> None:
        """``header`` and ``footer`` scroll with the rows.

        With ``handles_keys``, a click takes the keyboard focus, and arrow and label keys then act on the selection.
        """
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.tile_size_px = tile_size_px
        self.column_count = 1
        self.rows: Sequence[TileRow] = ()
        self.row_views: dict[Hashable, TileRowView] = {}
        self.selected_keys: list[Hashable] = []
        self._read_image: ImageReader | None = None
        self._viewed_keys: set[Hashable] = set()
        self._viewed_timer = QTimer(self, singleShot=True, interval=VIEWED_BATCH_INTERVAL_MS)
        self._viewed_timer.timeout.connect(self.report_viewed_tiles)
        self._loader = TileImageLoader(self)
        self._loader.image_loaded.connect(self._repaint_tile)
        self._row_layout = create_column()
        content = QWidget()
        content.setLayout(create_column(header or QWidget(), self._row_layout, footer or QWidget(), None))
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if handles_keys else Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A scroll bar that came and went would change the column count.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(SCROLL_STEP_PX)

    def set_image_reader(self, read_image: ImageReader | None) -> None:
        """Read all images again, with ``read_image``."""
        self._read_image = read_image
        self._viewed_keys.clear()
        self._loader.set_source(read_image, self.tile_size_px)
        self.widget().update()

    def set_tile_size(self, tile_size_px: int) -> None:
        self.report_viewed_tiles()
        self.tile_size_px = tile_size_px
        self.set_image_reader(self._read_image)
        self._update_row_views()

    def set_rows(self, rows: Sequence[TileRow]) -> None:
        """Show ``rows``. The scroll position, and the selection of tiles that remain, are unchanged."""
        self.rows = rows
        if [row.key for row in rows] != list(self.row_views):
            for view in self.row_views.values():
                self._row_layout.removeWidget(view)
                view.hide()
                view.deleteLater()
            self.row_views = {row.key: self._add_row_view(row) for row in rows}
        self._update_row_views()
        self._show_selection([key for key in self.selected_keys if self.locate_tile(key)])
        for key in self._list_keys()[:PREFETCHED_TILE_COUNT]:
            self._loader.get_image(key)

    def set_selection(self, keys: Sequence[Hashable]) -> None:
        """Select ``keys``, and scroll to the last of them."""
        self._show_selection(keys)
        if keys and (location := self.locate_tile(keys[-1])):
            view, rect = location
            center = view.mapTo(self.widget(), rect.center())
            self.ensureVisible(0, center.y(), 0, rect.height() // 2 + MARGIN_PX)

    def get_image(self, key: Hashable) -> QImage | None:
        """Return the image of the tile ``key``, or request it and return None if it is not read yet."""
        return self._loader.get_image(key)

    def locate_tile(self, key: Hashable) -> tuple[TileRowView, QRect] | None:
        """Return the widget that shows the tile ``key`` and the tile's rectangle in it, or None if there is none."""
        for view in self.row_views.values():
            if key in view.indices_by_key:
                return view, view.get_tile_rect(view.indices_by_key[key])
        return None

    def compute_width(self, column_count: int) -> int:
        """Return the width at which ``column_count`` tiles fit on a line."""
        return column_count * get_tile_pitch(self.tile_size_px).width() + self.verticalScrollBar().sizeHint().width()

    def report_viewed_tiles(self) -> None:
        """Emit `tiles_viewed` for the current batch without waiting for its timer."""
        keys = list(self._viewed_keys)
        self._viewed_keys.clear()
        if keys:
            self.tiles_viewed.emit(keys)

    def resizeEvent(self, event: QEvent) -> None:
        super().resizeEvent(event)
        self._update_row_views()

    def event(self, event: QEvent) -> bool:
        # Otherwise the window's shortcuts would take these keys, and apply them to the open slide.
        if event.type() == QEvent.Type.ShortcutOverride and self._is_handled_key(_get_key_name(event)):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        name = _get_key_name(event)
        keys = self._list_keys()
        if not self._is_handled_key(name) or not keys:
            super().keyPressEvent(event)
        elif name in _LABELS_BY_KEY:
            # A held label key must not label tiles that nobody has seen.
            if self.selected_keys and not event.isAutoRepeat():
                self.label_requested.emit(list(self.selected_keys), _LABELS_BY_KEY[name])
        elif not self.selected_keys:
            self._select_tiles(keys[:1])
        elif name in _ACTIVATION_KEYS:
            self.tile_activated.emit(self.selected_keys[-1])
        elif name in _HORIZONTAL_OFFSETS:
            self._select_tiles([find_horizontal_neighbor(keys, self.selected_keys[-1], _HORIZONTAL_OFFSETS[name])])
        else:
            rows = [list(view.indices_by_key) for view in self.row_views.values()]
            offset = _VERTICAL_OFFSETS[name]
            self._select_tiles([find_vertical_neighbor(rows, self.selected_keys[-1], offset, self.column_count)])

    def _is_handled_key(self, name: str) -> bool:
        return name in (*_LABELS_BY_KEY, *_HORIZONTAL_OFFSETS, *_VERTICAL_OFFSETS, *_ACTIVATION_KEYS)

    def _add_row_view(self, row: TileRow) -> TileRowView:
        view = TileRowView(self._loader)
        view.tile_pressed.connect(self._on_tile_pressed)
        view.tile_double_clicked.connect(self.tile_activated)
        view.tile_viewed.connect(self._on_tile_viewed)
        view.menu_requested.connect(self.menu_requested)
        view.more_requested.connect(partial(self.more_requested.emit, row.key))
        self._row_layout.addWidget(view)
        view.show()
        return view

    def _update_row_views(self) -> None:
        column_count = max(1, self.viewport().width() // get_tile_pitch(self.tile_size_px).width())
        for row in self.rows:
            self.row_views[row.key].set_row(row, self.tile_size_px, column_count)
        # Qt would resize the content only in a later event, and `set_selection` needs the new positions now.
        self.widget().layout().activate()
        QApplication.sendEvent(self, QEvent(QEvent.Type.LayoutRequest))
        if column_count != self.column_count:
            self.column_count = column_count
            self.column_count_changed.emit(column_count)

    def _list_keys(self) -> list[Hashable]:
        return [tile.key for row in self.rows for tile in row.tiles]

    def _show_selection(self, keys: Sequence[Hashable]) -> None:
        self.selected_keys = list(keys)
        for view in self.row_views.values():
            view.set_selection(set(keys))

    def _select_tiles(self, keys: list[Hashable]) -> None:
        self.set_selection(keys)
        self.selection_changed.emit(keys)

    def _on_tile_pressed(self, key: Hashable, modifiers: Qt.KeyboardModifier) -> None:
        release_text_focus()
        if modifiers & Qt.KeyboardModifier.ShiftModifier and self.selected_keys:
            keys = self._list_keys()
            start = keys.index(self.selected_keys[0])
            end = keys.index(key)
            self._select_tiles(keys[start : end + 1] if start <= end else keys[end : start + 1][::-1])
        elif not modifiers & Qt.KeyboardModifier.ControlModifier:
            self._select_tiles([key])
        elif key in self.selected_keys:
            self._select_tiles([selected_key for selected_key in self.selected_keys if selected_key != key])
        else:
            self._select_tiles([*self.selected_keys, key])

    def _on_tile_viewed(self, key: Hashable) -> None:
        self._viewed_keys.add(key)
        if not self._viewed_timer.isActive():
            self._viewed_timer.start()

    def _repaint_tile(self, key: Hashable) -> None:
        if location := self.locate_tile(key):
            view, rect = location
            view.update(rect)


def _get_key_name(event: QKeyEvent) -> str:
    """Return the name of the key in the form that `LABEL_KEYS` uses, as in "Shift+I"."""
    return QKeySequence(event.keyCombination()).toString().replace("Num+", "")
