import pytest

from napari_cervix.annotations.document import Document
from napari_cervix.gui.state.keymap import ALL_IN_FOCUS_KEY, FOCUS_UP_KEY
from napari_cervix.gui.state.tools import Tool
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import copy_file, create_background, write_focal_stack

PLANE_1_COLOR = pytest.approx([160] * 3, abs=3)


@pytest.fixture(scope="module")
def stack_template(tmp_path_factory):
    """Planes 0, 1 and 2, each of a uniform gray."""
    planes = {offset: create_background(2048, 2048) - offset for offset in (20, 80, 140)}
    return write_focal_stack(tmp_path_factory.mktemp("stack") / "stack.ndpi", planes)


@pytest.fixture
def driver(reused_gui_driver, stack_template, tmp_path):
    reused_gui_driver.open_slide(copy_file(stack_template, tmp_path))
    return reused_gui_driver


@pytest.fixture
def annotation(driver):
    """A point drawn in plane 1, as read from disk. Plane 2 is displayed."""
    driver.context.editor.set_tool(Tool.POINT)
    driver.press_key(FOCUS_UP_KEY)
    driver.click_at((500, 500))
    driver.workbench.navigator.focus_slider.slider.setValue(2)
    (annotation,) = Document(Slide(driver.context.slide_state.slide.path))
    return annotation


def test_focus_key_changes_image_and_slider(driver):
    # napari's key for hiding the selected layer must not hide the slide.
    driver.press_key("V")
    driver.press_key(FOCUS_UP_KEY)
    assert driver.get_color_at((300, 300)) == PLANE_1_COLOR
    assert driver.workbench.navigator.focus_slider.slider.value() == 1


def test_annotation_in_other_plane_is_labeled_with_its_plane(driver, annotation):
    driver.context.view.center_on((500, 500), 40)
    driver.wait_for_idle()
    assert list(driver.components.annotation_layer.text_overlay.layer.text.values) == ["Abnormal (plane +1)"]


def test_visiting_annotation_displays_its_plane(driver, annotation):
    driver.context.editor.visit_annotation(annotation)
    assert driver.context.view.plane == annotation.plane == 1


def test_all_in_focus_key_displays_focus_stack(driver):
    driver.press_key(ALL_IN_FOCUS_KEY)
    assert driver.context.view.plane is None
    assert driver.workbench.navigator.focus_slider.all_in_focus_checkbox.isChecked()


@pytest.mark.parametrize("is_zoomed_out_first", [True, False])
def test_coarsest_level_shows_current_focal_plane(driver, is_zoomed_out_first):
    layer = driver.context.slide_layer.layer
    coarsest_level = len(layer.level_shapes) - 1

    def zoom_to_level(magnification, expected_level):
        driver.context.view.center_on((1024, 1024), magnification)
        driver.wait_until(lambda: layer.data_level == expected_level)

    if is_zoomed_out_first:
        zoom_to_level(0.5, coarsest_level)
    else:
        zoom_to_level(80, 0)
    driver.press_key(FOCUS_UP_KEY)
    zoom_to_level(0.5, coarsest_level)
    assert driver.get_color_at((1024, 1024)) == PLANE_1_COLOR
