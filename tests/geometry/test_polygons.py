import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.annotations.shape_edits import create_brush_stroke
from napari_cervix.geometry.rasterization import rasterize_geometry
from napari_cervix.geometry.shapes import create_polygon


def test_self_intersecting_polygon_keeps_both_loops():
    assert create_polygon(np.array([(0, 0), (10, 10), (10, 0), (0, 10)])).area == 50


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 400)), min_size=2, max_size=6), st.floats(0.5, 12))
def test_pixel_is_rasterized_when_its_center_is_inside(points, radius_px):
    geometry = create_brush_stroke(np.divide(points, 4) + 0.013, radius_px)
    rows, columns = np.indices((60, 70)) + 0.5
    x = columns + 10
    y = rows + 20
    is_off_boundary = shapely.distance(geometry.boundary, shapely.points(x, y)) > 1e-6
    mask = rasterize_geometry(geometry, (10, 20), (60, 70))
    assert np.array_equal(mask[is_off_boundary], shapely.contains_xy(geometry, x, y)[is_off_boundary])
