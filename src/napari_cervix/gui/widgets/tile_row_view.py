"""One row of a tile grid: its title, its wrapped tiles, and its "More" button."""

import html
import math
from collections.abc import Hashable

from qtpy.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from qtpy.QtGui import QContextMenuEvent, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QLabel, QSizePolicy, QToolTip, QWidget

from napari_cervix.gui.state.tiles import Tile, TileRow
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.tile_image_loader import TileImageLoader
from napari_cervix.gui.widgets.tile_painting import CAPTION_HEIGHT_PX, MARGIN_PX, paint_tile

HEADER_HEIGHT_PX = 26


def get_tile_pitch(tile_size_px: int) -> QSize:
    """Return the distance from one tile of ``tile_size_px`` to the next, in each direction."""
    return QSize(tile_size_px + 2 * MARGIN_PX, tile_size_px + CAPTION_HEIGHT_PX + 2 * MARGIN_PX)


class TileRowView(QWidget):
    """Paints only the exposed tiles, so that its cost does not grow with their number. Signals give a tile's key."""

    tile_pressed = Signal(object, object)
    """The second argument is the keyboard modifiers."""
    tile_double_clicked = Signal(object)
    tile_viewed = Signal(object)
    menu_requested = Signal(object, QPoint)
    more_requested = Signal()

    def __init__(self, loader: TileImageLoader) -> None:
        super().__init__()
        self._loader = loader
        self._tiles: list[Tile] = []
        self._tile_size_px = 1
        self._column_count = 1
        self._selected_keys: set[Hashable] = set()
        self.indices_by_key: dict[Hashable, int] = {}
        self.title_label = QLabel(self, textFormat=Qt.TextFormat.PlainText, styleSheet="font-weight: bold")
        self.more_button = create_button("More", "Show more tiles in this row", self.more_requested.emit)
        self.more_button.setParent(self)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_row(self, row: TileRow, tile_size_px: int, column_count: int) -> None:
        """Show ``row`` in lines of ``column_count`` tiles of ``tile_size_px``."""
        self._tiles = list(row.tiles)
        self._tile_size_px = tile_size_px
        self._column_count = column_count
        self.indices_by_key = {tile.key: index for index, tile in enumerate(row.tiles)}
        pitch = get_tile_pitch(tile_size_px)
        width = column_count * pitch.width() - 2 * MARGIN_PX
        height = HEADER_HEIGHT_PX + math.ceil(len(row.tiles) / column_count) * pitch.height()
        self.title_label.setText(row.title)
        self.title_label.setGeometry(MARGIN_PX, 0, width, HEADER_HEIGHT_PX)
        self.more_button.setVisible(row.has_more)
        if row.has_more:
            self.more_button.setGeometry(MARGIN_PX, height, width, HEADER_HEIGHT_PX - MARGIN_PX)
            height += HEADER_HEIGHT_PX
        self.setFixedHeight(height)
        self.update()

    def set_selection(self, keys: set[Hashable]) -> None:
        self._selected_keys = keys
        self.update()

    def get_tile_rect(self, index: int) -> QRect:
        """Return the image and the caption of the tile at ``index``."""
        line, column = divmod(index, self._column_count)
        pitch = get_tile_pitch(self._tile_size_px)
        left = column * pitch.width() + MARGIN_PX
        top = HEADER_HEIGHT_PX + line * pitch.height() + MARGIN_PX
        return QRect(left, top, self._tile_size_px, self._tile_size_px + CAPTION_HEIGHT_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        visible_rect = self.visibleRegion().boundingRect()
        with QPainter(self) as painter:
            for index in self._get_indices_between(event.rect().top(), event.rect().bottom()):
                tile = self._tiles[index]
                rect = self.get_tile_rect(index)
                image = self._loader.get_image(tile.key)
                has_failed = tile.key in self._loader.error_messages
                paint_tile(
                    painter, rect, tile, image, is_selected=tile.key in self._selected_keys, has_failed=has_failed
                )
                if image is not None and visible_rect.contains(rect.adjusted(0, 0, 0, -CAPTION_HEIGHT_PX)):
                    self.tile_viewed.emit(tile.key)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        tile = self._find_tile_at(event.position().toPoint())
        if tile is not None and event.button() == Qt.MouseButton.LeftButton:
            self.tile_pressed.emit(tile.key, event.modifiers())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if tile := self._find_tile_at(event.position().toPoint()):
            self.tile_double_clicked.emit(tile.key)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if tile := self._find_tile_at(event.pos()):
            self.menu_requested.emit(tile.key, event.globalPos())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and (tile := self._find_tile_at(event.pos())):
            text = self._loader.error_messages.get(tile.key, tile.tooltip)
            QToolTip.showText(event.globalPos(), f"<qt>{html.escape(text)}</qt>" if text else "", self)
            return True
        return super().event(event)

    def _get_indices_between(self, top: int, bottom: int) -> range:
        line_height = get_tile_pitch(self._tile_size_px).height()
        first_line = max(0, (top - HEADER_HEIGHT_PX) // line_height)
        last_line = (bottom - HEADER_HEIGHT_PX) // line_height
        return range(first_line * self._column_count, min((last_line + 1) * self._column_count, len(self._tiles)))

    def _find_tile_at(self, point: QPoint) -> Tile | None:
        indices = self._get_indices_between(point.y(), point.y())
        return next((self._tiles[index] for index in indices if self.get_tile_rect(index).contains(point)), None)
