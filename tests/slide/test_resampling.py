import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError, open_slide
from napari_cervix.slide.resampling import ResampledSlide
from tests.support.slide_factories import create_background, write_slide

MPP_VALUES = st.floats(0.15, 3)


@pytest.fixture(scope="module")
def slide(textured_slide_template):
    return open_slide(textured_slide_template)


@given(mpp=MPP_VALUES)
def test_scale_is_within_one_percent_of_the_request(slide, mpp):
    assert ResampledSlide.from_mpp(slide, mpp).mpp == pytest.approx(mpp, rel=0.0101)


@given(mpp=MPP_VALUES, x=st.integers(-20, 100), y=st.integers(-20, 80), dx=st.integers(1, 60), dy=st.integers(1, 60))
def test_pixel_has_the_same_value_in_every_region(slide, mpp, x, y, dx, dy):
    resampled = ResampledSlide.from_mpp(slide, mpp)
    outer_rgb = resampled.read_region(x, y, 128, 128).rgb
    inner_rgb = resampled.read_region(x + dx, y + dy, 40, 40).rgb
    assert np.abs(outer_rgb[dy : dy + 40, dx : dx + 40].astype(int) - inner_rgb).max() <= 1


@pytest.mark.parametrize(
    ("rgb", "mpp", "expected_cause"),
    [(create_background(512, 512), 2.5, "too coarse"), (create_background(512, 512) // 20, 0.25, "not a brightfield")],
)
def test_unsuitable_slide_is_rejected_for_analysis(tmp_path, rgb, mpp, expected_cause):
    slide = open_slide(write_slide(tmp_path / "a.ndpi", rgb, mpp))
    with pytest.raises(CervixError, match=expected_cause):
        ResampledSlide.create_for_analysis(slide, 0.456)
