import pytest

from napari_cervix.geometry.box import Box
from napari_cervix.slide.slide import Slide


@pytest.fixture
def stack_view(state, focal_stack_path):
    state.slide_state.set_slide(Slide(focal_stack_path))
    return state.view


def test_opened_slide_is_fitted_to_canvas(state):
    assert state.view.box.center == pytest.approx((1024, 768))
    assert state.view.box.width == pytest.approx(2048 / 0.95)


def test_40x_is_a_quarter_micrometer_per_screen_pixel(state):
    state.view.center_on((100, 200), 40)
    assert state.view.downsample * state.slide_state.slide.mpp == pytest.approx(0.25)


def test_fit_box_limits_magnification(state):
    state.view.fit_box(Box(100, 100, 1, 1))
    assert state.view.magnification == 40


def test_plane_is_clamped_to_slide_planes(stack_view):
    stack_view.set_plane(5)
    assert stack_view.plane == 1


def test_leaving_focus_stack_displays_sharpest_plane(stack_view):
    stack_view.center_on((512, 768), 40)
    stack_view.toggle_all_in_focus()
    stack_view.toggle_all_in_focus()
    assert stack_view.plane == -1


def test_reveal_plane_retains_focus_stack(stack_view):
    stack_view.toggle_all_in_focus()
    stack_view.reveal_plane(1)
    assert stack_view.plane is None


def test_plane_is_reset_for_next_slide(state, stack_view, textured_slide_path):
    stack_view.set_plane(1)
    state.slide_state.set_slide(Slide(textured_slide_path))
    assert stack_view.plane == 0


def test_reloading_document_retains_plane_and_position(state, stack_view):
    stack_view.set_plane(1)
    stack_view.center_on((512, 768), 40)
    expected_box = stack_view.box
    state.slide_state.reload_document()
    assert stack_view.plane == 1
    assert stack_view.box == expected_box
