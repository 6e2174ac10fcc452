"""The tile grid alone, with solid colors as images."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.tiles import Tile, TileRow
from napari_cervix.gui.widgets.tile_grid import TileGrid

NO_MODIFIER = Qt.KeyboardModifier.NoModifier
UNREADABLE_KEY = 2


def read_image(key, size_px):
    if key == UNREADABLE_KEY:
        raise CervixError("The image is corrupt.")
    return np.full((size_px, size_px, 3), 100 + key, np.uint8)


@pytest.fixture
def grid(qtbot):
    """Three columns, of which one line and a half are visible."""
    grid = TileGrid(100)
    qtbot.addWidget(grid)
    grid.set_image_reader(read_image)
    grid.set_rows([TileRow("row", "Title", [Tile(key) for key in range(12)], has_more=True)])
    grid.resize(grid.compute_width(3), 220)
    with qtbot.waitExposed(grid):
        grid.show()
    return grid


def click_tile(grid, key, modifier=NO_MODIFIER):
    view, rect = grid.locate_tile(key)
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, modifier, rect.center())


def test_control_click_toggles_tiles(grid):
    for key in (0, 4, 1, 4):
        click_tile(grid, key, Qt.KeyboardModifier.ControlModifier)
    assert grid.selected_keys == [0, 1]


def test_shift_click_selects_a_range(grid):
    click_tile(grid, 4)
    click_tile(grid, 1, Qt.KeyboardModifier.ShiftModifier)
    assert grid.selected_keys == [4, 3, 2, 1]


def test_arrow_keys_move_the_selection(grid):
    click_tile(grid, 0)
    QTest.keyClick(grid, Qt.Key.Key_Down)
    QTest.keyClick(grid, Qt.Key.Key_Right)
    assert grid.selected_keys == [4]


def test_label_key_goes_to_the_selection_and_not_to_a_shortcut(grid, qtbot):
    shortcut = QShortcut(QKeySequence("Shift+E"), grid)
    grid.activateWindow()
    qtbot.waitUntil(grid.isActiveWindow)
    click_tile(grid, 0)
    click_tile(grid, 1, Qt.KeyboardModifier.ShiftModifier)
    with qtbot.assertNotEmitted(shortcut.activated), qtbot.waitSignal(grid.label_requested) as blocker:
        QTest.keySequence(QApplication.focusWidget(), QKeySequence("Shift+E"))
    assert blocker.args == [[0, 1], "Endocervical"]


def test_double_click_activates_a_tile(grid, qtbot):
    view, rect = grid.locate_tile(1)
    with qtbot.waitSignal(grid.tile_activated) as blocker:
        QTest.mouseDClick(view, Qt.MouseButton.LeftButton, NO_MODIFIER, rect.center())
    assert blocker.args == [1]


def test_more_button_names_its_row(grid, qtbot):
    with qtbot.waitSignal(grid.more_requested) as blocker:
        QTest.mouseClick(grid.row_views["row"].more_button, Qt.MouseButton.LeftButton)
    assert blocker.args == ["row"]


def test_only_whole_readable_images_count_as_viewed(grid, qtbot):
    viewed_keys = set()
    grid.tiles_viewed.connect(viewed_keys.update)
    qtbot.waitUntil(lambda: grid.get_image(11) is not None)
    grid.widget().repaint()
    grid.report_viewed_tiles()
    assert viewed_keys == {0, 1}
    grid.set_selection([4])
    qtbot.waitUntil(lambda: viewed_keys == {0, 1, 3, 4, 5})


def test_center_marks_leave_the_middle_of_the_image_uncovered(grid, qtbot):
    qtbot.waitUntil(lambda: grid.get_image(0) is not None)
    view, rect = grid.locate_tile(0)
    image = view.grab(rect).toImage()
    assert {image.pixelColor(x, y).red() for x in range(10, 90) for y in range(10, 90)} == {100}
    assert image.pixelColor(50, 4).red() == 0
