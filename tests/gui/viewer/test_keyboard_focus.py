import numpy as np
import pytest
import shapely
from qtpy.QtWidgets import QPlainTextEdit

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.state.tools import Tool

LAYER_TRANSFORM = {"scale": (0.228, 0.228), "units": "µm"}
EDITING_KEYS = ("N", "Del", "Ctrl+Z")


@pytest.fixture
def driver(reused_gui_driver):
    return reused_gui_driver


@pytest.fixture
def annotation(driver, textured_slide_path):
    """A selected HSIL annotation, which is the last edit of the open slide."""
    driver.open_slide(textured_slide_path)
    annotation = Annotation(shapely.Point(200, 200), "HSIL")
    driver.context.slide_state.document.put([annotation])
    driver.context.editor.select_annotation(annotation)
    return annotation


def paint_stroke(driver):
    layer = driver.viewer.add_labels(np.zeros((1536, 2048), np.uint8), **LAYER_TRANSFORM)
    layer.mode = "paint"
    driver.drag_through((800, 800), (900, 800))
    assert layer.data.any()
    return layer


def list_annotations(driver):
    return list(driver.context.slide_state.document)


def test_undo_in_labels_layer_removes_stroke_and_retains_annotation(driver, annotation):
    layer = paint_stroke(driver)
    driver.press_key("Ctrl+Z")
    assert list_annotations(driver) == [annotation]
    assert not layer.data.any()


def test_editing_keys_in_points_and_shapes_layers_retain_annotation(driver, annotation):
    points_layer = driver.viewer.add_points([(500, 500)], **LAYER_TRANSFORM)
    shapes_layer = driver.viewer.add_shapes([[(600, 600), (700, 700)]], **LAYER_TRANSFORM)
    driver.canvas.setFocus()
    for layer in (points_layer, shapes_layer):
        driver.viewer.layers.selection.active = layer
        layer.mode = "select"
        layer.selected_data = {0}
        for key in EDITING_KEYS:
            driver.press_key(key)
        assert list_annotations(driver) == [annotation]
        assert len(layer.data) == 0


def test_choosing_tool_returns_mouse_and_keys_to_workbench(driver, annotation):
    layer = paint_stroke(driver)
    painted_data = layer.data.copy()
    driver.click_button(driver.workbench.annotate_tab.tool_buttons[Tool.POINT])
    driver.click_at((400, 400))
    assert len(list_annotations(driver)) == 2
    driver.press_key("Ctrl+Z")
    assert list_annotations(driver) == [annotation]
    assert np.array_equal(layer.data, painted_data)


def test_keys_in_read_only_console_text_retain_annotation(driver, annotation, request):
    console_text = QPlainTextEdit(readOnly=True)
    dock = driver.viewer.window.add_dock_widget(console_text, area="bottom")
    request.addfinalizer(dock.hide)
    driver.wait_for_idle()
    console_text.setFocus()
    for key in EDITING_KEYS:
        driver.press_key(key)
    assert list_annotations(driver) == [annotation]


def test_enter_in_text_field_does_not_finish_polygon(driver, annotation):
    tab = driver.workbench.annotate_tab
    driver.workbench.tabs.setCurrentWidget(tab)
    driver.click_button(tab.tool_buttons[Tool.POLYGON])
    driver.click_at((400, 400), (700, 400), (700, 700))
    tab.patient_input.setFocus()
    driver.press_key("Return")
    assert list_annotations(driver) == [annotation]


def test_next_slide_key_in_labels_layer_does_not_change_slide(driver, annotation):
    requests = []
    next_button = driver.workbench.worklist_tab.next_button
    next_button.clicked.connect(requests.append)
    next_button.setEnabled(True)
    paint_stroke(driver)
    driver.press_key("Shift+N")
    assert requests == []
