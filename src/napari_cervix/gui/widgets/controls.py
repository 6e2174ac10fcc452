"""Buttons, labels and other small controls that the tabs share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices, QImage
from qtpy.QtWidgets import QLabel, QLayout, QPushButton, QSizePolicy, QWidget
from superqt import QCollapsible

from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.widgets.notifications import report_errors

UNLIMITED_HEIGHT_PX = 2**20


class _AutoHidingLabel(QLabel):
    """A label that takes no space while its text is empty."""

    def setText(self, text: str) -> None:
        super().setText(text)
        # Showing a widget that has no parent yet would open it as a window.
        if self.parent() or not text:
            self.setVisible(bool(text))

    def clear(self) -> None:
        self.setText("")


def create_button(text: str, tooltip: str, action: Callable[[], object], checkable: bool = False) -> QPushButton:
    """Return a button that calls ``action`` and reports its errors. A click does not take the keyboard focus."""

    def run_action() -> None:
        release_text_focus()
        with report_errors():
            action()

    button = QPushButton(text, toolTip=tooltip, checkable=checkable, focusPolicy=Qt.FocusPolicy.TabFocus)
    button.clicked.connect(run_action)
    return button


def create_label(text: str = "", small: bool = False, min_line_count: int = 0) -> QLabel:
    """Return a wrapping label that never interprets ``text`` as markup, never widens the dock, and hides if empty.

    Text of up to ``min_line_count`` lines does not change its height.
    """
    label = _AutoHidingLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    styles = []
    if small:
        styles.append("font-size: 8pt")
    if min_line_count:
        styles.append(f"min-height: {min_line_count}.1em")
    label.setStyleSheet("; ".join(styles))
    if not text:
        label.hide()
    size_policy = label.sizePolicy()
    size_policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    label.setSizePolicy(size_policy)
    return label


def create_warning_label() -> QLabel:
    label = create_label()
    label.setStyleSheet("background: #fff4d6; color: #1c2330; padding: 4px")
    return label


def create_collapsible(title: str, layout: QLayout) -> QWidget:
    """Return an initially collapsed section that shows ``layout`` under ``title``."""
    content = QWidget()
    content.setLayout(layout)
    collapsible = QCollapsible(title, expandedIcon="▼", collapsedIcon="▶")
    collapsible.toggleButton().setToolTip("Show or hide this section")
    collapsible.addWidget(content)
    collapsible.layout().setContentsMargins(0, 0, 0, 0)

    def remove_height_limit() -> None:
        if collapsible.isExpanded():
            collapsible.content().setMaximumHeight(UNLIMITED_HEIGHT_PX)

    # superqt's animation leaves a maximum height, which would compress content that is shown later.
    collapsible._animation.finished.connect(remove_height_limit)
    return collapsible


def convert_to_qimage(pixels: np.ndarray) -> QImage:
    """Return a copy of ``pixels``, a (height, width, 3 or 4) uint8 RGB or RGBA array."""
    height, width, channel_count = pixels.shape
    image_format = QImage.Format.Format_RGB888 if channel_count == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.tobytes(), width, height, width * channel_count, image_format).copy()


def open_in_browser(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.absolute())))
