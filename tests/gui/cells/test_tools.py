"""The mouse tools of the Cells tab."""

import pytest
import shapely

from napari_cervix.annotations.document import Document
from napari_cervix.gui.state.tools import Tool
from tests.support.synthetic_cells import compute_dice

STROKES = [
    (Tool.BRUSH, [(500, 700), (600, 700), (700, 700)], 1),
    (Tool.BRUSH, [(700, 700), (700, 760)], 1),
    (Tool.ERASER, [(700, 770), (720, 770)], 1),
    (Tool.SPLIT, [(600, 640), (600, 760)], 2),
    (Tool.MERGE, [(550, 700), (650, 700)], 1),
]
"""Each tool and path, with the expected number of annotations afterwards."""


@pytest.fixture
def outlined_cell(driver, tab):
    """The stored result of one click of the Outline tool."""
    driver.click_button(tab.tool_panel.tool_buttons[Tool.OUTLINE])
    driver.press_key("W")
    driver.click_at((400, 400))
    (cell,) = Document(driver.context.slide_state.slide)
    return cell


def test_one_click_outlines_and_measures_a_cell(driver, tab, outlined_cell, six_cell_annotations):
    assert outlined_cell.label == "LSIL"
    assert compute_dice(outlined_cell.geometry, six_cell_annotations[0]) > 0.9
    driver.wait_until(lambda: "N:C" in tab.measurement_label.text())


def test_click_on_the_selected_cell_toggles_a_superpixel(driver, document, outlined_cell):
    driver.click_at((460, 420))
    assert not document[outlined_cell.id].geometry.contains(shapely.Point(460, 420))
    driver.click_at((460, 420))
    difference = document[outlined_cell.id].geometry.symmetric_difference(outlined_cell.geometry)
    assert difference.area < 0.02 * outlined_cell.geometry.area


def test_new_label_applies_only_to_new_cells(driver, document, outlined_cell):
    driver.press_key("H")
    driver.click_at((1024, 400), outlined_cell.center.coords[0])
    assert [annotation.label for annotation in document] == ["LSIL", "HSIL"]


def test_click_on_the_background_outlines_nothing(driver, document, outlined_cell):
    driver.click_at((700, 900))
    assert list(document) == [outlined_cell]
    assert "no cell here" in driver.notifications[-1]


def test_each_stroke_edits_the_cell_as_one_undo_step(driver, tab, document):
    snapshots = []
    for tool, path, expected_count in STROKES:
        snapshots.append(set(Document(document.slide)))
        driver.click_button(tab.tool_panel.tool_buttons[tool])
        driver.drag_through(*path)
        assert len(document) == expected_count
    (cell,) = document
    assert cell.geometry.contains(shapely.MultiPoint([(500, 700), (700, 730)]))
    assert not cell.geometry.contains(shapely.Point(700, 765))
    for snapshot in reversed(snapshots):
        assert set(document) != snapshot
        driver.press_key("Ctrl+Z")
        assert set(document) == snapshot
