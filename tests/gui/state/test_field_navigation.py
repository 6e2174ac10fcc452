import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.geometry.box import Box
from napari_cervix.gui.state.field_grid import FieldGrid
from napari_cervix.slide.slide import Slide


@given(st.floats(100, 9000), st.floats(100, 9000), st.floats(400, 3000), st.floats(400, 3000))
def test_fields_cover_whole_slide(slide_width, slide_height, field_width, field_height):
    slide_box = Box(0, 0, slide_width, slide_height)
    fields = [shapely.box(*field.bounds) for field in FieldGrid(slide_box, field_width, field_height)]
    assert shapely.union_all(fields).buffer(1e-6).covers(shapely.box(*slide_box.bounds))


def test_row_restarts_after_field_size_changes():
    slide_box = Box(0, 0, 5000, 5000)
    last_field = FieldGrid(slide_box, 1000, 1000)[8]
    fields = FieldGrid(slide_box, 900, 1000)
    assert fields.find_resume_index(last_field) == fields.column_count


def test_step_before_first_field_shows_message(state):
    state.field_navigator.step_field(1)
    state.field_navigator.step_field(-1)
    assert state.messages == ["This is the first field."]


@pytest.mark.parametrize(("magnification", "is_visited"), [(4, False), (10, True)])
def test_area_is_visited_only_from_10x(state, magnification, is_visited):
    state.view.center_on((1024, 768), magnification)
    state.view.idle.emit()
    assert state.field_navigator.visited_mask.any() == is_visited


def test_progress_is_restored_when_slide_reopens(state, textured_slide_path):
    navigator = state.field_navigator
    navigator.set_magnification(40)
    for _ in range(2):
        navigator.step_field(1)
        state.view.idle.emit()
    expected_box = state.view.box
    expected_mask = navigator.visited_mask.copy()
    state.slide_state.set_slide(Slide(textured_slide_path))
    np.testing.assert_array_equal(navigator.visited_mask, expected_mask)
    navigator.step_field(1)
    assert state.view.box == pytest.approx(expected_box)


def test_second_reader_has_separate_progress(state):
    state.field_navigator.step_field(1)
    state.view.idle.emit()
    state.slide_state.set_blind_reader("Second")
    assert not state.field_navigator.visited_mask.any()
    state.slide_state.set_blind_reader("")
    assert state.field_navigator.visited_mask.any()
