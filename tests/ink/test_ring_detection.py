import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.ink.region_merge import compute_iou
from napari_cervix.ink.ring_detection import find_rings

SCAN_AREA = shapely.box(-9000, -9000, 9000, 9000)


def create_arc(radius, start_degrees, span_degrees, width, center_x=0):
    angles = np.radians(start_degrees + np.linspace(0, span_degrees, 60))
    points = np.column_stack([center_x + radius * np.cos(angles), radius * np.sin(angles)])
    return shapely.LineString(points).buffer(width / 2)


@given(st.floats(800, 4000), st.floats(0, 360), st.floats(270, 400), st.floats(150, 500))
def test_open_or_closed_ring_gives_its_interior(radius, start_degrees, span_degrees, width):
    stroke = create_arc(radius, start_degrees, span_degrees, width)
    (ring,) = find_rings([stroke], SCAN_AREA)
    assert compute_iou(ring.area, shapely.Point(0, 0).buffer(radius - width / 2)) > 0.75
    assert ring.area.intersection(stroke).area < ring.area.area / 1000


@given(st.floats(1000, 2500), st.floats(0, 6), st.integers(6, 12))
def test_dots_on_a_circle_form_one_ring(radius, start_radians, dot_count):
    angles = start_radians + np.arange(dot_count) * 2 * np.pi / dot_count
    dots = shapely.buffer(shapely.points(radius * np.cos(angles), radius * np.sin(angles)), 150)
    (ring,) = find_rings(list(dots), SCAN_AREA)
    assert ring.kind == "dotted ring"
    assert compute_iou(ring.area, shapely.Point(0, 0).buffer(radius - 150)) > 0.75


@given(st.floats(0, 360), st.floats(40, 170))
def test_bracket_is_not_a_ring(start_degrees, span_degrees):
    assert not find_rings([create_arc(1500, start_degrees, span_degrees, 300)], SCAN_AREA)


@pytest.mark.parametrize(
    ("strokes", "expected_count"),
    [
        pytest.param([create_arc(1200, -65, 130, 300), create_arc(1200, 115, 130, 300)], 1, id="facing arcs"),
        pytest.param(
            [create_arc(1000, 210, 300, 300, -1300), create_arc(1000, 30, 300, 300, 1300)], 2, id="adjacent open rings"
        ),
        pytest.param([shapely.Point(800 * index, 30 * (index % 2)).buffer(200) for index in range(6)], 0, id="dot row"),
        pytest.param([create_arc(3000, 0, 360, 300, 8700).intersection(SCAN_AREA)], 1, id="cut by the scan's edge"),
    ],
)
def test_strokes_are_grouped_into_rings(strokes, expected_count):
    assert len(find_rings(strokes, SCAN_AREA)) == expected_count
