import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.shape_edits import (
    create_brush_stroke,
    get_handles,
    merge_cells,
    move_handle,
    paint_annotation,
    split_annotation,
)
from napari_cervix.geometry.shapes import create_box, create_ellipse

CELL = Annotation(shapely.box(20, 20, 80, 80), "LSIL", "box", shapely.Point(50, 50).buffer(10), note="koilocyte")
POLYGON_WITH_HOLE = shapely.Point(50_000.123456789, 100).buffer(40, 4).difference(shapely.box(49_995, 95, 50_005, 105))
POINTS = st.tuples(st.integers(0, 400), st.integers(0, 400))
POLYLINES = st.lists(POINTS, min_size=2, max_size=6).map(lambda points: np.divide(points, 4))


@given(st.integers(0, 19), st.floats(-2, 2), st.floats(-2, 2))
def test_moving_a_handle_keeps_the_other_vertices_and_the_hole(index, dx, dy):
    original = Annotation(POLYGON_WITH_HOLE, "LSIL")
    handles = get_handles(original)
    destination = handles[index] + (dx, dy)
    reshaped = move_handle(original, handles[index], destination)
    expected_handles = {*map(tuple, np.delete(handles, index, 0)), tuple(destination)}
    assert set(map(tuple, get_handles(reshaped))) == expected_handles
    assert len(reshaped.geometry.interiors) == 1


@pytest.mark.parametrize(("shape_type", "create_shape"), [("box", create_box), ("ellipse", create_ellipse)])
def test_box_or_ellipse_keeps_its_shape_type(shape_type, create_shape):
    original = Annotation(create_shape(np.array([0, 0]), np.array([40, 20])), "LSIL", shape_type)
    reshaped = move_handle(original, np.array([40, 20]), np.array([80, 60]))
    assert reshaped.geometry.bounds == pytest.approx((0, 0, 80, 60))
    assert reshaped.geometry.area == pytest.approx(original.geometry.area * 6)


@given(st.lists(st.tuples(POLYLINES, st.floats(0.5, 12), st.booleans(), st.booleans()), max_size=5))
def test_any_brush_strokes_leave_a_valid_cell_that_contains_its_nucleus(strokes):
    cell = CELL
    for points, radius_px, erase, edit_nucleus in strokes:
        area = create_brush_stroke(points, radius_px)
        cell = paint_annotation(cell, area, erase, edit_nucleus)
        edited_geometry = (cell.nucleus if edit_nucleus else cell.geometry) or shapely.Polygon()
        assert edited_geometry.intersection(area).area == pytest.approx(0 if erase else area.area, abs=1e-6)
        assert cell.geometry.is_valid
        assert cell.nucleus is None or cell.nucleus.difference(cell.geometry).area < 1e-6
        assert (cell.id, cell.label, cell.shape_type) == (CELL.id, "LSIL", "free")


@given(POLYLINES)
def test_split_preserves_the_area_and_gives_unique_ids(points):
    parts = split_annotation(CELL, points)
    assert parts[0].id == CELL.id
    assert len({part.id for part in parts}) == len(parts)
    assert sum(part.geometry.area for part in parts) == pytest.approx(CELL.geometry.area)


@given(POLYLINES)
def test_merge_reverses_a_split(points):
    merged = merge_cells(split_annotation(CELL, points))
    assert merged.nucleus.area == pytest.approx(CELL.nucleus.area)
    assert merged.note == CELL.note


def test_merge_keeps_the_most_severe_label():
    assert merge_cells([Annotation(shapely.box(0, 0, 30, 30), "NILM"), CELL]).label == "LSIL"
    assert merge_cells([CELL, CELL.replace_label("HSIL"), CELL.replace_label("ASC-US")]).label == "HSIL"
