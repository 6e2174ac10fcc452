import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.imaging.contrast_enhancement import ENHANCEMENT_METHODS, enhance_contrast
from tests.support.synthetic_datasets import draw_cell


def measure_nucleus_contrast(rgb):
    return rgb[:8].mean() - rgb[26:38, 29:41].mean()


@pytest.mark.parametrize("method", ENHANCEMENT_METHODS)
def test_faint_nucleus_stays_dark_and_gains_contrast(method):
    rgb = draw_cell(14, 0) // 3 + 120
    assert measure_nucleus_contrast(enhance_contrast(rgb, method)) > 1.1 * measure_nucleus_contrast(rgb)


@given(
    method=st.sampled_from(list(ENHANCEMENT_METHODS)),
    intensity=st.sampled_from([0, 1, 128, 254, 255]),
    height=st.integers(1, 9),
    noise_amplitude=st.integers(0, 3),
)
def test_uniform_and_tiny_images_are_accepted(method, intensity, height, noise_amplitude):
    noise = np.random.default_rng(0).integers(-noise_amplitude, noise_amplitude + 1, (height, 5, 3))
    rgb = (intensity + noise).clip(0, 255).astype(np.uint8)
    assert enhance_contrast(rgb, method).shape == rgb.shape
