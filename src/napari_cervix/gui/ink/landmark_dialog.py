"""The dialog in which the user clicks the same landmarks on two scans, side by side."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QDialog, QGraphicsItem, QGraphicsScene, QGraphicsView, QLayout, QWidget
from superqt import QElidingLabel

from napari_cervix.gui.widgets.controls import convert_to_qimage, create_button, create_label
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.registration.alignment import MIN_LANDMARK_COUNT
from napari_cervix.slide.thumbnail import Thumbnail

MAX_CLICK_DISTANCE_PX = 4
"""A longer movement between press and release is a pan."""
MARKER_RADIUS_PX = 9
MARKER_COLORS = ("#d55e00", "#0072b2", "#000000")
ZOOM_PER_WHEEL_STEP = 1.25
ANGLE_DELTA_PER_WHEEL_STEP = 120


class LandmarkView(QGraphicsView):
    """One scan's thumbnail, in level-0 pixel coordinates. The wheel zooms, a drag pans and a click adds a landmark."""

    landmark_added = Signal()

    def __init__(self, thumbnail: Thumbnail) -> None:
        super().__init__(dragMode=QGraphicsView.DragMode.ScrollHandDrag)
        self.setScene(QGraphicsScene(self))
        self.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        image_item = self.scene().addPixmap(QPixmap.fromImage(convert_to_qimage(thumbnail.balanced_rgb)))
        image_item.setScale(float(thumbnail.resampled.scale))
        image_item.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.setSceneRect(image_item.sceneBoundingRect())
        self._markers: list[QGraphicsItem] = []
        self._press_position = QPointF()

    @property
    def landmarks(self) -> list[tuple[float, float]]:
        """The (x, y) of each landmark, in level-0 pixels."""
        return [(marker.x(), marker.y()) for marker in self._markers]

    def remove_last_landmark(self) -> None:
        """Remove the landmark that was added last."""
        self.scene().removeItem(self._markers.pop())

    def resizeEvent(self, _event: object) -> None:
        self.fitInView(self.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)

    def wheelEvent(self, event: Any) -> None:
        factor = ZOOM_PER_WHEEL_STEP ** (event.angleDelta().y() / ANGLE_DELTA_PER_WHEEL_STEP)
        self.scale(factor, factor)

    def mousePressEvent(self, event: Any) -> None:
        self._press_position = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: Any) -> None:
        super().mouseReleaseEvent(event)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        point = self.mapToScene(event.position().toPoint())
        is_click = (event.position() - self._press_position).manhattanLength() <= MAX_CLICK_DISTANCE_PX
        if is_click and len(self._markers) < MIN_LANDMARK_COUNT and self.sceneRect().contains(point):
            self._add_marker(point)
            self.landmark_added.emit()

    def _add_marker(self, point: QPointF) -> None:
        color = QColor(MARKER_COLORS[len(self._markers)])
        diameter = 2 * MARKER_RADIUS_PX
        marker = self.scene().addEllipse(-MARKER_RADIUS_PX, -MARKER_RADIUS_PX, diameter, diameter, QPen(color, 2.5))
        marker.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
        marker.setPos(point)
        number = self.scene().addSimpleText(str(len(self._markers) + 1))
        number.setParentItem(marker)
        number.setPen(QPen(color))
        number.setPos(MARKER_RADIUS_PX + 2, -diameter)
        self._markers.append(marker)


class LandmarkDialog(QDialog):
    """Calls ``on_align`` with a (3, 2, 2) array: each landmark's level-0 (x, y) on the inked and on the clean scan."""

    def __init__(
        self,
        parent: QWidget,
        inked_thumbnail: Thumbnail,
        clean_thumbnail: Thumbnail,
        on_align: Callable[[np.ndarray], None],
    ) -> None:
        super().__init__(parent, windowTitle="Match three points")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._on_align = on_align
        self._clicked_views: list[LandmarkView] = []
        self.inked_view = LandmarkView(inked_thumbnail)
        self.clean_view = LandmarkView(clean_thumbnail)
        self.inked_view.landmark_added.connect(self._on_landmark_added)
        self.clean_view.landmark_added.connect(self._on_landmark_added)
        self.hint_label = create_label()
        self.rotate_button = create_button(
            "Rotate the inked scan", "For a slide that was scanned upside down", partial(self.inked_view.rotate, 180)
        )
        self.undo_button = create_button("Undo", "Remove the last point", self._remove_last_landmark)
        self.align_button = create_button("Align", "Start from these points, then match the cells", self._align_scans)
        cancel_button = create_button("Cancel", "Close, and change nothing", self.reject)
        scans = create_row(
            _add_title(f"Inked: {inked_thumbnail.slide.path.name}", self.inked_view),
            _add_title(f"Clean: {clean_thumbnail.slide.path.name}", self.clean_view),
        )
        buttons = create_row(self.rotate_button, self.undo_button, None, cancel_button, self.align_button)
        layout = create_column(self.hint_label, scans, buttons)
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)
        self.resize(1100, 620)
        self._update_controls()

    def _on_landmark_added(self) -> None:
        self._clicked_views.append(self.sender())
        self._update_controls()

    def _remove_last_landmark(self) -> None:
        self._clicked_views.pop().remove_last_landmark()
        self._update_controls()

    def _update_controls(self) -> None:
        inked_count = len(self.inked_view.landmarks)
        clean_count = len(self.clean_view.landmarks)
        is_complete = inked_count == clean_count == MIN_LANDMARK_COUNT
        self.hint_label.setText("Press Align." if is_complete else _format_hint(inked_count, clean_count))
        self.align_button.setEnabled(is_complete)
        self.undo_button.setEnabled(bool(self._clicked_views))

    def _align_scans(self) -> None:
        self._on_align(np.stack([self.inked_view.landmarks, self.clean_view.landmarks], axis=1))
        self.accept()


def _add_title(title: str, view: LandmarkView) -> QLayout:
    title_label = QElidingLabel(title)
    title_label.setTextFormat(Qt.TextFormat.PlainText)
    return create_column(title_label, view)


def _format_hint(inked_count: int, clean_count: int) -> str:
    if inked_count == clean_count:
        instruction = (
            f"Point {inked_count + 1} of {MIN_LANDMARK_COUNT}: "
            "click a clump that shows on both scans, far from other points."
        )
    else:
        instruction = f"Click the same point on the {'clean' if inked_count > clean_count else 'inked'} scan."
    return f"{instruction} Scroll to zoom, drag to pan."
