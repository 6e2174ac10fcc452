import numpy as np
import pytest
import shapely
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.errors import CervixError
from napari_cervix.gui.annotation.annotation_layer import MAX_DOT_COUNT
from napari_cervix.gui.state.tools import Tool
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import create_background

TRIANGLE = ((400, 400), (700, 400), (700, 700))


@pytest.fixture
def driver(reused_gui_driver, textured_slide_path):
    """A window with the textured slide open, on the Annotate tab."""
    reused_gui_driver.open_slide(textured_slide_path)
    reused_gui_driver.workbench.tabs.setCurrentWidget(reused_gui_driver.workbench.annotate_tab)
    return reused_gui_driver


@pytest.fixture
def tab(driver):
    return driver.workbench.annotate_tab


def load_document(driver):
    """Read the open slide's document from disk."""
    return Document(Slide(driver.context.slide_state.slide.path))


def test_point_tool_saves_point_with_label_of_last_key(driver, tab):
    driver.click_button(tab.tool_buttons[Tool.POINT])
    driver.press_key("H")
    driver.click_at((200, 200))
    (annotation,) = load_document(driver)
    assert (annotation.label, annotation.geometry.geom_type) == ("HSIL", "Point")


def test_polygon_is_saved_on_enter_and_drawn_in_label_color(driver, tab):
    driver.click_button(tab.tool_buttons[Tool.POLYGON])
    driver.press_key("W")
    driver.click_at(*TRIANGLE)
    driver.press_key("Return")
    (annotation,) = load_document(driver)
    assert (annotation.label, annotation.geometry.area) == ("LSIL", pytest.approx(45e3, rel=0.02))
    driver.wait_for_idle()
    assert driver.get_color_at((550, 400)) == pytest.approx((230, 159, 0), abs=12)


def test_undo_key_removes_last_vertex_of_unfinished_polygon(driver, tab):
    driver.click_button(tab.tool_buttons[Tool.POLYGON])
    driver.click_at(*TRIANGLE, (400, 700))
    driver.press_key("Ctrl+Z")
    driver.press_key("Return")
    (annotation,) = load_document(driver)
    assert annotation.geometry.area == pytest.approx(45e3, rel=0.02)


def test_escape_discards_polygon_and_then_releases_tool(driver, tab):
    driver.click_button(tab.tool_buttons[Tool.POLYGON])
    driver.click_at(*TRIANGLE)
    driver.press_key("Esc")
    assert driver.context.editor.tool == Tool.POLYGON
    driver.press_key("Esc")
    assert driver.context.editor.tool == Tool.SELECT
    assert len(load_document(driver)) == 0


@pytest.mark.parametrize(
    ("tool", "key", "path", "expected_label", "expected_area"),
    [
        (Tool.FREEHAND, "N", [(900, 200), (1200, 200), (1200, 500), (900, 500)], "NILM", 90e3),
        (Tool.BOX, "9", [(200, 900), (400, 1000), (600, 1300)], "Reviewed", 160e3),
        (Tool.ELLIPSE, "Q", [(1000, 900), (1200, 1000), (1400, 1100)], "SCC", np.pi * 20e3),
    ],
)
def test_drag_tool_saves_shape_with_label_of_last_key(driver, tab, tool, key, path, expected_label, expected_area):
    driver.click_button(tab.tool_buttons[tool])
    driver.press_key(key)
    driver.drag_through(*path)
    (annotation,) = load_document(driver)
    assert (annotation.label, annotation.geometry.area) == (expected_label, pytest.approx(expected_area, rel=0.02))
    assert driver.notifications == []


def test_undo_and_redo_keys_are_saved_immediately(driver, tab):
    driver.click_button(tab.tool_buttons[Tool.POINT])
    driver.click_at((200, 200))
    driver.click_button(tab.tool_buttons[Tool.BOX])
    driver.drag_through((200, 900), (400, 1000), (600, 1300))
    first_annotation, _ = load_document(driver)
    for _ in range(2):
        driver.press_key("Ctrl+Z")
    assert list(load_document(driver)) == []
    driver.press_key("Ctrl+Shift+Z")
    assert list(load_document(driver)) == [first_annotation]
    assert driver.notifications == []


def test_click_is_saved_at_pixel_under_cursor(driver, tab, tmp_path):
    rgb = create_background(600, 400)
    rgb[200, 300] = (255, 0, 0)
    image_path = tmp_path / "dot.png"
    Image.fromarray(rgb).save(image_path, dpi=(101600, 101600))
    driver.open_slide(image_path)
    driver.context.view.center_on((303, 202), 1600)
    driver.wait_for_idle()
    _, green_at_dot, _ = driver.get_color_at((300.5, 200.5))
    _, green_at_neighbor, _ = driver.get_color_at((301.6, 200.5))
    assert green_at_dot < 30
    assert green_at_neighbor > 230
    driver.click_button(tab.tool_buttons[Tool.POINT])
    driver.click_at((300.5, 200.5))
    (annotation,) = driver.context.slide_state.document
    assert annotation.geometry.coords[0] == pytest.approx((300.5, 200.5), abs=0.05)


class TestSelectedAnnotation:
    @pytest.fixture(autouse=True)
    def other_annotation(self, driver):
        """Selects a square by a click, and returns a second annotation, whose coordinates need float64."""
        other_annotation = Annotation(shapely.Point(1500.123456789, 900.987654321).buffer(50), "LSIL")
        square = Annotation(shapely.box(400, 400, 800, 800), "LSIL")
        driver.context.slide_state.document.put([square, other_annotation])
        driver.click_at((600, 600))
        return other_annotation

    def test_dragging_interior_moves_only_it(self, driver, other_annotation):
        driver.drag_through((600, 600), (650, 600), (700, 600))
        square, stored_other_annotation = load_document(driver)
        assert square.geometry.bounds == pytest.approx((500, 400, 900, 800), abs=3)
        assert stored_other_annotation == other_annotation

    def test_dragging_vertex_reshapes_only_it(self, driver, other_annotation):
        driver.drag_through((800, 800), (850, 850), (900, 900))
        square, stored_other_annotation = load_document(driver)
        assert square.geometry.bounds == pytest.approx((400, 400, 900, 900), abs=3)
        assert stored_other_annotation == other_annotation

    def test_label_key_relabels_only_it(self, driver):
        driver.press_key("H")
        assert [annotation.label for annotation in load_document(driver)] == ["HSIL", "LSIL"]

    def test_delete_key_deletes_it_and_no_layer(self, driver, other_annotation):
        driver.press_key("Del")
        assert list(load_document(driver)) == [other_annotation]
        assert len(driver.viewer.layers) > 1


def test_clicking_table_row_centers_annotation(driver, tab):
    driver.context.slide_state.document.put([Annotation(shapely.Point(1700, 300), "NILM")])
    row_center = tab.table.visualRect(tab.table.model().index(0, 0)).center()
    QTest.mouseClick(tab.table.viewport(), Qt.MouseButton.LeftButton, pos=row_center)
    assert driver.context.view.box.center == pytest.approx((1700, 300))


def test_reviewed_view_and_negative_flag_are_saved(driver, tab):
    driver.click_button(tab.reviewed_button)
    tab.negative_checkbox.click()
    document = load_document(driver)
    assert document.is_negative
    assert [annotation.label for annotation in document] == ["Reviewed"]


def test_typing_patient_id_saves_it_and_triggers_no_label_key(driver, tab):
    annotation = Annotation(shapely.Point(1700, 300), "NILM")
    driver.context.editor.save_annotation(annotation)
    driver.context.editor.select_annotation(annotation)
    tab.patient_input.setFocus()
    QTest.keyClicks(tab.patient_input, "H9.N\r")
    document = load_document(driver)
    assert document.patient_id == "H9.N"
    assert list(document) == [annotation]


def test_second_slide_never_gets_first_slides_annotations(driver, tab, textured_slide_path, synthetic_slide_path):
    driver.click_button(tab.tool_buttons[Tool.POINT])
    driver.click_at((200, 200))
    driver.click_button(tab.tool_buttons[Tool.POLYGON])
    driver.click_at(*TRIANGLE)
    driver.open_slide(synthetic_slide_path)
    driver.press_key("Ctrl+Z")
    assert [layer.name for layer in driver.viewer.layers] == [synthetic_slide_path.name]
    assert list(load_document(driver)) == []
    driver.open_slide(textured_slide_path)
    assert len(driver.context.slide_state.document) == tab.table.model().rowCount() == 2


def test_failed_write_is_reported_and_annotation_is_not_shown(driver, tab, monkeypatch):
    def raise_disk_full(*_, **__):
        raise CervixError("The disk is full.")

    monkeypatch.setattr("napari_cervix.annotations.store.AnnotationStore.write", raise_disk_full)
    driver.click_button(tab.tool_buttons[Tool.POINT])
    driver.click_at((200, 200))
    assert driver.notifications == ["The disk is full."]
    assert len(driver.context.slide_state.document) == 0


def test_thousands_of_annotations_are_dots_until_zoomed_in(driver):
    centers = np.random.default_rng(0).uniform(0, 1500, (5000, 2))
    cells = shapely.buffer(shapely.points(centers), 6)
    driver.context.slide_state.document.put(Annotation(cell, "NILM") for cell in cells)
    driver.wait_for_idle()
    layer = driver.components.annotation_layer.line_overlay.layer
    assert 0 < len(layer.data) <= 4 * MAX_DOT_COUNT
    driver.context.view.center_on((700, 700), 400)
    driver.wait_for_idle()
    segment_starts = layer.data[:, 0]
    assert np.abs(segment_starts - 700).max() < 150
    assert driver.notifications == []


def test_import_button_adds_polygon_with_hole(driver, tab, tmp_path, monkeypatch):
    polygon = shapely.box(100, 100, 900, 900).difference(shapely.box(300, 300, 500, 500))
    input_path = tmp_path / "input.geojson"
    write_annotation_file(input_path, [Annotation(polygon, "HSIL")])
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(input_path), ""))
    driver.run_job(tab.import_button, tab.job_panel)
    assert [annotation.geometry for annotation in load_document(driver)] == [polygon]


def test_second_reader_compares_and_visits_disagreement(driver, textured_slide_path):
    slide_state = driver.context.slide_state
    panel = driver.workbench.view_tab.second_reader_panel
    slide_state.document.put([Annotation(shapely.Point(500, 500), "HSIL")])
    panel.name_input.setText("Second")
    panel.blind_button.click()
    assert len(slide_state.document) == 0
    driver.context.editor.save_annotation(Annotation(shapely.Point(505, 500), "LSIL"))
    panel.compare_button.click()
    driver.wait_until(lambda: "Disagreements: 1." in panel.job_panel.status_label.text(), timeout_ms=60_000)
    panel.next_button.click()
    assert driver.context.view.box.center == pytest.approx((505, 500))
    assert len(slide_state.document) == 2
