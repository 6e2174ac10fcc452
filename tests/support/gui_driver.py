"""A driver that operates a napari window with synthetic mouse and keyboard events."""

from contextlib import contextmanager

import napari
import numpy as np
import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_cervix.gui.plugin.launch import open_window

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_BUTTON = Qt.MouseButton.NoButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


class GuiDriver:
    """All points are (x, y) in level-0 pixels."""

    def __init__(self, viewer, workbench, qtbot, notifications):
        self.viewer = viewer
        self.workbench = workbench
        self.context = workbench.context
        self.components = workbench.components
        self.qtbot = qtbot
        self.notifications = notifications
        self.canvas = viewer.window._qt_viewer.canvas.native

    def activate_window(self):
        self.context.window.activateWindow()
        self.wait_until(self.context.window.isActiveWindow)

    def open_slide(self, path):
        self.viewer.open(path, plugin="napari-cervix")
        self.wait_for_idle()

    def drop_file(self, path):
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(str(path))])
        target = self.viewer.window._qt_viewer
        event_arguments = (Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER)
        QApplication.sendEvent(target, QDragEnterEvent(QPoint(9, 9), *event_arguments))
        QApplication.sendEvent(target, QDropEvent(QPointF(9, 9), *event_arguments))
        self.wait_for_idle()

    def wait_for_idle(self):
        self.qtbot.wait(100)

    def wait_until(self, predicate, timeout_ms=5000):
        self.qtbot.waitUntil(predicate, timeout=timeout_ms)

    def click_button(self, button):
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT_BUTTON)

    def run_job(self, button, job_panel):
        self.click_button(button)
        self.wait_until(lambda: not job_panel.is_busy, timeout_ms=180_000)

    def press_key(self, name):
        QTest.keySequence(QApplication.focusWidget() or self.canvas, QKeySequence(name))

    def click_at(self, *points):
        for point in points:
            self.drag_through(point)

    def drag_through(self, start, *path):
        self.canvas.setFocus()
        self._send_mouse_event(QEvent.Type.MouseButtonPress, start, LEFT_BUTTON, LEFT_BUTTON)
        for point in path:
            self._send_mouse_event(QEvent.Type.MouseMove, point, NO_BUTTON, LEFT_BUTTON)
        self._send_mouse_event(QEvent.Type.MouseButtonRelease, (start, *path)[-1], LEFT_BUTTON, NO_BUTTON)

    def to_screen_position(self, xy):
        view = self.context.view
        return (np.subtract(xy, (view.box.x, view.box.y)) / view.downsample).tolist()

    def get_color_at(self, xy):
        x, y = self.to_screen_position(xy)
        return self.viewer.screenshot(canvas_only=True, flash=False)[int(y), int(x), :3].astype(int)

    def _send_mouse_event(self, event_type, xy, button, pressed_buttons):
        position = QPointF(*self.to_screen_position(xy))
        global_position = self.canvas.mapToGlobal(position)
        event = QMouseEvent(event_type, position, global_position, button, pressed_buttons, NO_MODIFIER)
        QApplication.sendEvent(self.canvas, event)
        # napari throttles mouse moves.
        self.qtbot.wait(25)


@contextmanager
def open_gui_driver(qtbot):
    """Yield a `GuiDriver` of a new window for a small display, which records notifications instead of showing them."""
    notifications = []
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(notification_manager, "dispatch", lambda item: notifications.append(item.message))
        monkeypatch.setattr(napari.settings.get_settings().application, "save_window_geometry", False)
        viewer, workbench = open_window()
        try:
            workbench.window().showNormal()
            workbench.window().setGeometry(0, 0, 1366, 700)
            driver = GuiDriver(viewer, workbench, qtbot, notifications)
            driver.activate_window()
            yield driver
        finally:
            viewer.close()
