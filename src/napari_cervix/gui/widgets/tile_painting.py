"""Painting one tile: its image, center marks, caption and selection frame."""

from qtpy.QtCore import QLine, QPoint, QRect, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen

from napari_cervix.gui.state.tiles import Tile

CAPTION_HEIGHT_PX = 18
MARGIN_PX = 3
SELECTION_COLOR = "#00e070"
NEUTRAL_COLOR = "#414851"
PLACEHOLDER_COLOR = "#1c2330"
MAX_LIGHTNESS_FOR_WHITE_TEXT = 0.44
TICK_LENGTH_FRACTION = 0.09
TICK_PENS = (("white", 4), ("black", 2))
"""The color and width of each stroke. Two strokes are visible on any stain."""


def paint_tile(
    painter: QPainter, rect: QRect, tile: Tile, image: QImage | None, *, is_selected: bool, has_failed: bool
) -> None:
    """Paint ``tile`` in ``rect``, which holds the square ``image`` above the caption. The frame lies outside it."""
    image_rect = rect.adjusted(0, 0, 0, -CAPTION_HEIGHT_PX)
    if is_selected:
        painter.fillRect(rect.adjusted(-MARGIN_PX, -MARGIN_PX, MARGIN_PX, MARGIN_PX), QColor(SELECTION_COLOR))
    painter.fillRect(image_rect, QColor(PLACEHOLDER_COLOR))
    if image is not None:
        target_rect = QRect(QPoint(), image.size().scaled(image_rect.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target_rect.moveCenter(image_rect.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target_rect, image)
        if tile.is_center_marked:
            _paint_center_ticks(painter, target_rect)
    elif has_failed:
        painter.setPen(QColor("white"))
        painter.drawText(image_rect, Qt.AlignmentFlag.AlignCenter, "Cannot be read")
    _paint_caption(painter, rect.adjusted(0, image_rect.height(), 0, 0), tile)


def _paint_center_ticks(painter: QPainter, rect: QRect) -> None:
    length = round(TICK_LENGTH_FRACTION * rect.width())
    x = rect.center().x() + 1
    y = rect.center().y() + 1
    ticks = [
        QLine(x, rect.top(), x, rect.top() + length),
        QLine(x, rect.bottom() + 1, x, rect.bottom() + 1 - length),
        QLine(rect.left(), y, rect.left() + length, y),
        QLine(rect.right() + 1, y, rect.right() + 1 - length, y),
    ]
    for color, width in TICK_PENS:
        painter.setPen(QPen(QColor(color), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap))
        for tick in ticks:
            painter.drawLine(tick)


def _paint_caption(painter: QPainter, rect: QRect, tile: Tile) -> None:
    color = QColor(tile.color or NEUTRAL_COLOR)
    painter.fillRect(rect, color)
    painter.setPen(QColor("black" if color.lightnessF() > MAX_LIGHTNESS_FOR_WHITE_TEXT else "white"))
    text = painter.fontMetrics().elidedText(tile.caption, Qt.TextElideMode.ElideRight, rect.width())
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
