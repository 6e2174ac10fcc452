import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.state.tools import Tool
from napari_cervix.labels import REGION, REVIEWED


@pytest.fixture
def selected_cell(state):
    annotation = Annotation(shapely.box(100, 100, 200, 200), "LSIL")
    state.editor.save_annotation(annotation)
    state.editor.select_annotation(annotation)
    return annotation


def list_labels(state):
    return [annotation.label for annotation in state.slide_state.document]


def test_select_tool_relabels_selection(state, selected_cell):
    state.editor.set_label("HSIL")
    assert list_labels(state) == ["HSIL"]


def test_cell_tool_retains_selection_and_does_not_relabel_it(state, selected_cell):
    state.editor.set_tool(Tool.BRUSH)
    state.editor.set_label("HSIL")
    assert state.editor.selected_annotation.id == selected_cell.id
    assert list_labels(state) == ["LSIL"]


def test_drawing_tool_clears_selection(state, selected_cell):
    state.editor.set_tool(Tool.POINT)
    assert state.editor.selected_annotation is None


def test_region_is_never_relabeled(state):
    region = Annotation(shapely.box(0, 0, 500, 500), REGION)
    state.editor.save_annotation(region)
    state.editor.select_annotation(region)
    state.editor.set_label("HSIL")
    assert list_labels(state) == [REGION]


def test_release_deselects_annotation_before_tool(state, selected_cell):
    state.editor.set_tool(Tool.BRUSH)
    state.editor.release_annotation_or_tool()
    assert (state.editor.selected_annotation, state.editor.tool) == (None, Tool.BRUSH)
    state.editor.release_annotation_or_tool()
    assert state.editor.tool == Tool.SELECT


def test_area_label_on_point_is_rejected(state):
    state.editor.save_annotation(Annotation(shapely.Point(9, 9), REVIEWED))
    assert list_labels(state) == []
    assert "a point has none" in str(state.errors[0])


def test_abnormal_cell_clears_negative_flag_with_message(state):
    state.slide_state.document.set_negative(True)
    state.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    assert not state.slide_state.document.is_negative
    assert state.messages == ["The slide has an abnormal cell now, so it is no longer marked negative."]


def test_update_and_deletion_are_one_undo_step(state, selected_cell):
    state.editor.apply_edit([Annotation(shapely.Point(9, 9), "HSIL")], [selected_cell])
    assert list_labels(state) == ["HSIL"]
    state.editor.undo()
    assert list_labels(state) == ["LSIL"]
