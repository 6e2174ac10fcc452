"""The transform conventions that registration depends on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import open_slide
from napari_cervix.geometry.transforms import (
    create_similarity,
    create_translation,
    fit_similarity,
    get_rotation_degrees,
    get_scale,
    transform_points,
)
from napari_cervix.slide.warping import read_warped_region


@given(st.floats(0.2, 5), st.floats(-179, 179), st.floats(-1e5, 1e5), st.integers(0, 99))
def test_similarity_is_recovered_from_its_points(scale, degrees, offset, seed):
    expected = create_translation(offset, 7) @ create_similarity(scale, degrees)
    points = np.random.default_rng(seed).uniform(0, 1e5, (3, 2))
    fitted = fit_similarity(points, transform_points(expected, points))
    assert np.allclose(fitted, expected, atol=1e-4)
    assert (get_scale(fitted), get_rotation_degrees(fitted)) == pytest.approx((scale, degrees), abs=1e-6)


@pytest.mark.parametrize("level", [0, 2])
def test_rotation_by_180_degrees_preserves_pixel_boundaries(textured_slide_path, level):
    slide = open_slide(textured_slide_path)
    rotated = read_warped_region(slide, create_translation(800, 600) @ create_similarity(2**level, 180), 100, 50).rgb
    upright = slide.pyramid.read_region(level, 800 // 2**level - 100, 600 // 2**level - 50, 100, 50).rgb
    assert np.array_equal(rotated, upright[::-1, ::-1])
