import numpy as np
import openslide
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError, open_slide
from napari_cervix.demo.synthetic.tiff_tags import RATIONAL
from napari_cervix.slide.readers.ndpi_levels import MCU_STARTS_TAG
from tests.support.slide_factories import MPP, corrupt_level, create_texture, write_jpeg_xr, write_slide

ROWS_PER_STRIP_TAG = 278
Y_RESOLUTION_TAG = 283


def read_with_openslide(path, level):
    with openslide.OpenSlide(path) as slide:
        return np.asarray(slide.read_region((0, 0), level, slide.level_dimensions[level]).convert("RGB"))


def assert_equals_openslide(path):
    with open_slide(path) as slide:
        assert slide.pyramid.levels[0].native_level == 0
        for level, array in zip(slide.pyramid.levels, slide.levels, strict=True):
            if level.native_level is not None:
                np.testing.assert_array_equal(array.compute(), read_with_openslide(path, level.native_level))


def test_every_level_equals_openslide(textured_slide_path):
    assert_equals_openslide(textured_slide_path)


@pytest.mark.realdata
def test_scanner_file_equals_openslide(data_directory):
    (path,) = data_directory.glob("slides/*.ndpi")
    assert_equals_openslide(path)


@pytest.mark.parametrize(
    "ndpi_options",
    [{"first_offset": 2**32 + 100}, {"tags": {ROWS_PER_STRIP_TAG: None}}, {"tags": {MCU_STARTS_TAG: None}}],
    ids=["over 4 GiB", "no rows-per-strip", "no McuStarts"],
)
def test_layout_variant_reads_as_the_standard_layout(tmp_path, ndpi_options):
    rgb = create_texture(1024, 512)
    standard_path = write_slide(tmp_path / "standard.ndpi", rgb)
    with open_slide(write_slide(tmp_path / "variant.ndpi", rgb, **ndpi_options)) as slide:
        np.testing.assert_array_equal(slide.levels[0].compute(), read_with_openslide(standard_path, 0))
        assert slide.mpp == pytest.approx(MPP)


class TestSlideWiderThanJpegAllows:
    @pytest.fixture(scope="class")
    @classmethod
    def rgb(cls):
        return create_texture(70656, 64)

    @pytest.fixture(scope="class")
    @classmethod
    def slide(cls, rgb, tmp_path_factory):
        return open_slide(write_slide(tmp_path_factory.mktemp("wide") / "wide.ndpi", rgb))

    def test_pyramid_has_every_power_of_two(self, slide):
        assert [level.shape[1] for level in slide.levels] == [70656 // 2**index for index in range(9)]

    def test_right_edge_is_read(self, slide, rgb):
        assert np.abs(slide.levels[0][:, -500:].compute().astype(int) - rgb[:, -500:]).mean() < 4

    def test_top_level_is_small(self, slide):
        assert slide.levels[-1].compute().shape == (1, 276, 3)


def test_any_region_equals_the_same_part_of_a_full_read(textured_slide_path):
    slide = open_slide(textured_slide_path)
    full_levels = [level.compute() for level in slide.levels]

    @given(st.integers(0, 2), st.integers(0, 2047), st.integers(0, 1535), st.integers(1, 900), st.integers(1, 900))
    def check_region(level, x, y, width, height):
        region = np.s_[y >> level : (y >> level) + height, x >> level : (x >> level) + width]
        np.testing.assert_array_equal(slide.levels[level][region].compute(), full_levels[level][region])

    check_region()


def test_corrupt_block_is_marked_and_the_rest_is_read(textured_slide_path):
    expected = read_with_openslide(textured_slide_path, 0)
    with open_slide(corrupt_level(textured_slide_path)) as slide:
        rgb, unreadable = slide.pyramid.read_region(0, 0, 0, slide.width, slide.height)
    assert 0 < unreadable.mean() < 0.4
    np.testing.assert_array_equal(rgb[~unreadable], expected[~unreadable])


def test_corrupt_block_does_not_resemble_background(textured_slide_path):
    with open_slide(corrupt_level(textured_slide_path)) as slide:
        rgb, unreadable = slide.pyramid.read_region(0, 0, 0, slide.width, slide.height)
    _, green, _ = rgb[unreadable].T
    assert green.max() < 50


def test_color_jpeg_xr_is_read(tmp_path):
    rgb = create_texture(1024, 768)
    with open_slide(write_jpeg_xr(tmp_path / "color.ndpi", rgb)) as slide:
        np.testing.assert_array_equal(slide.levels[0].compute(), rgb)
        assert slide.mpp == pytest.approx(MPP)
        assert slide.levels[1].compute().shape == (384, 512, 3)


def test_16_bit_gray_jpeg_xr_is_read(tmp_path):
    gray = create_texture(1024, 768)[..., 0]
    slide = open_slide(write_jpeg_xr(tmp_path / "gray.ndpi", gray * np.uint16(257)))
    np.testing.assert_array_equal(slide.levels[0].compute(), np.dstack([gray] * 3))


def test_without_mcu_starts_segments_after_a_missing_marker_are_unreadable(tmp_path):
    path = write_slide(tmp_path / "a.ndpi", create_texture(1024, 1024), tags={MCU_STARTS_TAG: None})
    expected = read_with_openslide(path, 0)
    content = path.read_bytes()
    marker_offset = content.index(b"\xff\xd3", len(content) // 2)
    path.write_bytes(content[:marker_offset] + bytes(2) + content[marker_offset + 2 :])
    rgb, unreadable = open_slide(path).pyramid.read_region(0, 0, 0, 1024, 1024)
    assert unreadable[-1].all()
    assert not unreadable[0].any()
    np.testing.assert_array_equal(rgb[~unreadable], expected[~unreadable])


def test_truncated_stack_is_not_opened_as_one_plane(focal_stack_path):
    content = focal_stack_path.read_bytes()
    focal_stack_path.write_bytes(content[: len(content) // 2])
    with pytest.raises(CervixError, match="partly copied"):
        open_slide(focal_stack_path)


def test_unequal_scales_are_reported_per_axis(tmp_path):
    tags = {Y_RESOLUTION_TAG: (RATIONAL, (40000, 1))}
    slide = open_slide(write_slide(tmp_path / "a.ndpi", create_texture(512, 512), tags=tags))
    assert slide.mpp_xy == pytest.approx((MPP, 0.25))
    assert slide.mpp == pytest.approx(0.239)
