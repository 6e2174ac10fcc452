import pytest
from PIL import Image
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_cervix.gui.state.keymap import NEXT_FIELD_KEY
from tests.support.slide_factories import create_texture


@pytest.fixture
def driver(reused_gui_driver):
    return reused_gui_driver


@pytest.fixture
def tab(driver):
    return driver.workbench.view_tab


def test_welcome_text_is_shown_without_slide(tab):
    assert "Drop a slide" in tab.description_label.text()


def test_dropped_slide_is_lazy_pyramid_with_scale_bar(driver, synthetic_slide_path, tmp_path):
    driver.drop_file(synthetic_slide_path.rename(tmp_path / "UPPER.NDPI"))
    layer = driver.viewer.layers[0]
    assert layer.multiscale
    assert hasattr(layer.data[0], "dask")
    assert layer.scale[0] == pytest.approx(0.228)
    assert driver.viewer.canvas.overlays.scale_bar.visible
    assert driver.notifications == []


def test_synthetic_slide_is_captioned(driver, synthetic_slide_path):
    driver.open_slide(synthetic_slide_path)
    assert "SYNTHETIC" in driver.viewer.canvas.overlays.text.text


def test_label_image_is_shown_only_on_request(driver, tab, synthetic_slide_path):
    driver.open_slide(synthetic_slide_path)
    label_image = tab.tools_panel.label_image
    assert not label_image.isVisible()
    driver.click_button(tab.tools_panel.label_image_button)
    assert label_image.isVisible()
    assert not label_image.pixmap().isNull()


def test_40x_button_sets_quarter_micrometer_per_screen_pixel(driver, textured_slide_path):
    driver.open_slide(textured_slide_path)
    driver.click_button(driver.workbench.navigator.magnification_buttons[40])
    assert driver.context.view.downsample * 0.228 == pytest.approx(0.25)


def test_ruler_measures_micrometers(driver, tab, textured_slide_path):
    driver.open_slide(textured_slide_path)
    driver.click_button(driver.workbench.navigator.magnification_buttons[40])
    driver.click_button(tab.tools_panel.ruler_button)
    driver.drag_through((1000, 700), (1100, 700), (1200, 700))
    length, unit = driver.viewer.canvas.overlays.text.text.split()
    assert (float(length), unit) == (pytest.approx(45.6, abs=0.3), "µm")


def test_snapshot_has_canvas_size(driver, tab, textured_slide_path, tmp_path, monkeypatch):
    driver.open_slide(textured_slide_path)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "snapshot"), ""))
    driver.click_button(tab.tools_panel.snapshot_button)
    assert Image.open(tmp_path / "snapshot.png").size == driver.viewer.canvas.size[::-1]
    assert driver.notifications == []


def test_snapshot_never_replaces_open_slide(driver, tab, tmp_path, monkeypatch):
    field_path = tmp_path / "field.png"
    Image.fromarray(create_texture(256, 256)).save(field_path)
    expected_bytes = field_path.read_bytes()
    driver.open_slide(field_path)
    # The dialog does not ask about overwriting when the name is typed without its suffix.
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "field"), ""))
    driver.click_button(tab.tools_panel.snapshot_button)
    assert field_path.read_bytes() == expected_bytes
    assert driver.notifications == [
        f"{field_path} is the input slide, which an output may not replace: choose another name."
    ]


def test_truncated_file_is_reported_and_open_slide_stays(driver, textured_slide_path, tmp_path):
    driver.open_slide(textured_slide_path)
    truncated_path = tmp_path / "truncated.ndpi"
    truncated_path.write_bytes(textured_slide_path.read_bytes()[:99999])
    driver.open_slide(truncated_path)
    assert driver.notifications == [f"{truncated_path} cannot be opened: it is damaged or only partly copied."]
    assert driver.context.slide_state.slide.path == textured_slide_path


def test_missing_scale_is_requested_and_saved(driver, tab, tmp_path):
    image_path = tmp_path / "field.png"
    Image.fromarray(create_texture(600, 400)).save(image_path, dpi=(96, 96))
    driver.open_slide(image_path)
    assert "states no scale" in tab.description_label.text()
    assert not driver.viewer.canvas.overlays.scale_bar.visible
    QTest.keyClicks(tab.scale_input, "0,25\r")
    driver.viewer.layers.clear()
    driver.open_slide(image_path)
    assert driver.context.slide_state.slide.mpp == 0.25
    assert driver.viewer.canvas.overlays.scale_bar.visible


def test_opened_slide_is_first_recent_slide(driver, tab, textured_slide_path):
    driver.open_slide(textured_slide_path)
    assert tab.recent_selector.itemData(0) == textured_slide_path


def test_next_field_key_resumes_at_last_field(driver, synthetic_slide_path, textured_slide_path):
    navigator = driver.context.field_navigator
    driver.open_slide(synthetic_slide_path)
    navigator.set_magnification(20)
    for _ in range(3):
        driver.press_key(NEXT_FIELD_KEY)
        driver.wait_for_idle()
    expected_box = driver.context.view.box
    visited_mask = navigator.visited_mask.copy()
    assert 0 < visited_mask.mean() < 0.5
    driver.open_slide(textured_slide_path)
    driver.open_slide(synthetic_slide_path)
    assert (navigator.visited_mask >= visited_mask).all()
    driver.press_key(NEXT_FIELD_KEY)
    assert driver.context.view.box == pytest.approx(expected_box)
