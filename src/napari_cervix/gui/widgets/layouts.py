"""Compact layouts without margins."""

from collections.abc import Iterable

from qtpy.QtWidgets import QBoxLayout, QGridLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget
from superqt import QFlowLayout

SPACING_PX = 4
GRID_COLUMN_COUNT = 3

type LayoutItem = QWidget | QLayout | None
"""None is a stretchable space."""


def create_row(*items: LayoutItem) -> QHBoxLayout:
    """Lay out ``items`` from left to right."""
    return _fill_layout(QHBoxLayout(), items)


def create_column(*items: LayoutItem) -> QVBoxLayout:
    """Lay out ``items`` from top to bottom."""
    return _fill_layout(QVBoxLayout(), items)


def create_flow_row(*widgets: QWidget) -> QFlowLayout:
    """Lay out ``widgets`` from left to right, and wrap where they do not fit."""
    layout = QFlowLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(SPACING_PX)
    layout.setVerticalSpacing(SPACING_PX)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def create_grid(widgets: Iterable[QWidget]) -> QGridLayout:
    """Lay out ``widgets`` in rows of `GRID_COLUMN_COUNT`."""
    layout = QGridLayout(spacing=SPACING_PX)
    for index, widget in enumerate(widgets):
        row, column = divmod(index, GRID_COLUMN_COUNT)
        layout.addWidget(widget, row, column)
    return layout


def _fill_layout(layout: QBoxLayout, items: Iterable[LayoutItem]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING_PX)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
