"""The minimap: a thumbnail of the slide with the current view and the visited area."""

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.widgets.controls import convert_to_qimage
from napari_cervix.slide.slide import Slide

WIDTH_PX = 155
HEIGHT_PX = 124
THUMBNAIL_SIZE_PX = 512
VISITED_RGBA = np.array((0, 114, 178, 90), np.uint8)
VIEW_OUTLINE_COLOR = "#d55e00"


class Minimap(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._view = context.view
        self._field_navigator = context.field_navigator
        self._thumbnail: QImage | None = None
        self.setFixedSize(WIDTH_PX, HEIGHT_PX)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click or drag to move the view. Blue is what you have viewed at 10x or more.")
        context.subscribe(self, self._load_thumbnail, self._slide_state.opened)
        context.subscribe(self, self.update, self._view.moved, self._field_navigator.changed)
        self._load_thumbnail()

    def paintEvent(self, _: object) -> None:
        slide = self._slide_state.slide
        if self._thumbnail is None or slide is None:
            return
        slide_rectangle, scale = self._fit_slide(slide)
        view_rectangle = QRectF(*(value * scale for value in self._view.box)).translated(slide_rectangle.topLeft())
        visited_image = convert_to_qimage(self._field_navigator.visited_mask[..., None] * VISITED_RGBA)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(slide_rectangle, self._thumbnail)
            painter.drawImage(slide_rectangle, visited_image)
            painter.setPen(QPen(QColor(VIEW_OUTLINE_COLOR), 2))
            painter.drawRect(view_rectangle.adjusted(-1, -1, 1, 1).intersected(slide_rectangle.adjusted(1, 1, -1, -1)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        slide = self._slide_state.slide
        if slide is not None:
            slide_rectangle, scale = self._fit_slide(slide)
            point = (event.position() - slide_rectangle.topLeft()) / scale
            self._view.center_on((point.x(), point.y()))

    mouseMoveEvent = mousePressEvent

    def _load_thumbnail(self) -> None:
        self._thumbnail = None
        self.update()
        slide = self._slide_state.slide
        if slide is not None:
            self._thumbnail = convert_to_qimage(slide.read_thumbnail(THUMBNAIL_SIZE_PX).rgb)

    def _fit_slide(self, slide: Slide) -> tuple[QRectF, float]:
        """Return the rectangle of ``slide`` in this widget, and the widget pixels per level-0 pixel."""
        scale = min(self.width() / slide.width, self.height() / slide.height)
        width = slide.width * scale
        height = slide.height * scale
        return QRectF((self.width() - width) / 2, (self.height() - height) / 2, width, height), scale
