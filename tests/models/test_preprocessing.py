import numpy as np
import pytest

from napari_cervix.models.preprocessing import Preprocessing
from tests.support.synthetic_datasets import draw_cell


@pytest.fixture(params=[(20, 130, 0.5), (20, 260, 0.5), (40, 260, 0.25)])
def prepared_crop(request):
    """A nucleus of radius 10 px at the model's scale, from crops of different sizes and scales."""
    radius_px, size_px, zoom = request.param
    return Preprocessing().prepare_image(draw_cell(radius_px, 0, size_px), zoom, 96, is_crop=True)


def test_cell_has_the_same_size_whatever_its_crop_or_scale(prepared_crop):
    red, _, _ = np.moveaxis(prepared_crop, 2, 0)
    assert (red[28:68, 28:68] < 120).sum() == pytest.approx(314, rel=0.05)


def test_crop_gets_no_uniform_border(prepared_crop):
    assert np.ptp(prepared_crop[:8]) > 10
    assert prepared_crop.max() < 225
