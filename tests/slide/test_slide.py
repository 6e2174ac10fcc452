import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import cv2
import numpy as np
import pytest
from PIL import Image

from napari_cervix import CervixError, open_slide
from napari_cervix.slide.errors import MissingScaleError
from tests.support.slide_factories import MPP, corrupt_level, create_background, create_texture, write_focal_stack


@pytest.fixture
def slide(textured_slide_path):
    return open_slide(textured_slide_path)


def test_region_at_full_resolution_equals_level_0(slide):
    np.testing.assert_array_equal(slide.read_region(500, 200, 300, 100), slide.levels[0][200:300, 500:800].compute())


@pytest.mark.parametrize(("downsample", "expected_shape"), [(0.5, (1200, 1800)), (2, (300, 450)), (3, (200, 300))])
def test_region_is_resampled_to_the_requested_scale(slide, downsample, expected_shape):
    rgb = slide.read_region(400, 200, 900, 600, mpp=downsample * MPP)
    expected = cv2.resize(slide.read_region(400, 200, 900, 600), expected_shape[::-1], interpolation=cv2.INTER_AREA)
    assert rgb.shape == (*expected_shape, 3)
    assert np.abs(rgb.astype(int) - expected).mean() < 4


def test_region_outside_the_slide_has_the_background_color(slide):
    assert (slide.read_region(-20, 0, 40, 40)[:, :20] == slide.background_color).all()


@pytest.mark.parametrize(
    ("box", "expected_cause"),
    [((0, 0, 0, 10), "positive width"), ((float("nan"), 0, 10, 10), "finite"), ((0, 0, 10**6, 10**6), "megapixels")],
)
def test_invalid_region_is_rejected(slide, box, expected_cause):
    with pytest.raises(CervixError, match=f"textured.ndpi .*{expected_cause}"):
        slide.read_region(*box)


def test_region_with_a_corrupt_block_is_rejected(textured_slide_path):
    slide = open_slide(corrupt_level(textured_slide_path))
    with pytest.raises(CervixError, match=r"textured\.ndpi could not be read"):
        slide.read_region(*slide.box)


def test_region_at_a_scale_requires_the_scale_of_the_slide(tmp_path):
    Image.fromarray(create_texture(64, 64)).save(tmp_path / "field.png")
    with pytest.raises(MissingScaleError):
        open_slide(tmp_path / "field.png").read_region(0, 0, 10, 10, mpp=0.5)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_slide_is_readable_in_another_process(slide, start_method):
    expected = slide.read_thumbnail(600).rgb
    with ProcessPoolExecutor(1, multiprocessing.get_context(start_method)) as executor:
        thumbnail = executor.submit(methodcaller("read_thumbnail", 600), slide).result(60)
    np.testing.assert_array_equal(thumbnail.rgb, expected)


@pytest.mark.parametrize("plane", [-1, 0, 1, None])
def test_pickled_slide_retains_its_focal_plane(tmp_path, plane):
    planes = {-1000: create_texture(512, 256, 1), 0: create_background(512, 256), 1000: create_texture(512, 256, 2)}
    view = open_slide(write_focal_stack(tmp_path / "a.ndpi", planes)).select_plane(plane)
    restored = pickle.loads(pickle.dumps(view))
    np.testing.assert_array_equal(restored.levels[0].compute(), view.levels[0].compute())
