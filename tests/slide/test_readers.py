import re

import numpy as np
import openslide
import pytest
from PIL import ExifTags, Image, ImageCms

from napari_cervix import CervixError, open_slide
from napari_cervix.slide.discovery import find_slides
from tests.support.slide_factories import MPP, copy_file, corrupt_level, create_texture, write_tiled_tiff

EXIF_ROTATE_CLOCKWISE = 6


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.bmp", "a.tif"])
def test_plain_image_is_read(tmp_path, name):
    rgb = create_texture(700, 300)
    Image.fromarray(rgb).save(tmp_path / name)
    assert np.abs(open_slide(tmp_path / name).levels[0].compute().astype(int) - rgb).mean() < 9


@pytest.mark.parametrize(
    ("corrupt_file", "expected_cause"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:200_000]), "partly copied"),
        (lambda path: path.write_text("Dear colleague"), "not a slide"),
    ],
)
def test_invalid_file_is_reported_in_one_sentence(textured_slide_path, run_cli, corrupt_file, expected_cause):
    corrupt_file(textured_slide_path)
    status, stdout, stderr = run_cli("info", textured_slide_path)
    assert (status, stdout) == (1, "")
    assert re.fullmatch(rf"{re.escape(str(textured_slide_path))} .*{expected_cause}.*\.\n", stderr)


def test_truncated_image_is_rejected(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(create_texture(400, 400)).save(path)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(CervixError, match="partly copied"):
        open_slide(path)


def test_path_with_special_characters_is_found_and_read(textured_slide_path, tmp_path):
    path = copy_file(textured_slide_path, tmp_path / "Lâminas 宫颈 [2]", "Zoë (1) #5%.NDPI")
    assert find_slides([path.parent, path]).slide_paths == [path]
    assert open_slide(path).levels[0][:9, :9].compute().shape == (9, 9, 3)


def test_transparent_areas_are_white(tmp_path):
    rgba = np.dstack([create_texture(512, 512), np.full((512, 512), 255, np.uint8)])
    rgba[:256] = 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    for path in (tmp_path / "a.png", write_tiled_tiff(tmp_path / "a.tif", rgba, extrasamples=["unassalpha"])):
        rgb = open_slide(path).levels[0].compute()
        assert (rgb[:256] == 255).all()
        np.testing.assert_array_equal(rgb[256:], rgba[256:, :, :3])


def test_corrupt_tile_does_not_prevent_openslide_from_reading_the_others(tmp_path):
    expected = create_texture(2048, 1024)
    slide = open_slide(corrupt_level(write_tiled_tiff(tmp_path / "a.tif", expected), fraction=0))
    rgb, unreadable = slide.pyramid.read_region(0, 0, 0, 2048, 1024)
    assert unreadable[:512, :512].all()
    assert not unreadable[512:].any()
    np.testing.assert_array_equal(rgb[512:], expected[512:])


def test_chunked_and_full_reads_agree_at_fractional_downsamples(tmp_path):
    path = write_tiled_tiff(tmp_path / "odd.tif", create_texture(4099, 2051), downsamples=(1, 4))
    assert open_slide(path).mpp == pytest.approx(MPP)
    for index, level in enumerate(open_slide(path).levels[1:], 1):
        assert level.shape[:2] == (2051 >> index, 4099 >> index)
        uncached_level = open_slide(path).levels[index]
        chunks = [uncached_level[:, x : x + 301].compute() for x in range(0, level.shape[1], 301)]
        np.testing.assert_array_equal(np.hstack(chunks), level.compute())


@pytest.mark.realdata
def test_other_formats_equal_openslide_with_the_color_profile_applied_once(data_directory):
    paths = [path for path in find_slides([data_directory / "slides"]).slide_paths if path.suffix != ".ndpi"]
    profile_count = 0
    for path in paths:
        with openslide.OpenSlide(path) as reference:
            expected = reference.read_region((0, 0), 0, np.minimum(reference.dimensions, 200).tolist()).convert("RGB")
            if profile := reference.color_profile:
                intent = ImageCms.getDefaultIntent(profile)
                expected = ImageCms.profileToProfile(expected, profile, ImageCms.createProfile("sRGB"), intent)
                profile_count += 1
        np.testing.assert_array_equal(open_slide(path).levels[0][:200, :200].compute(), expected)
    assert len(paths) >= 2
    assert profile_count


@pytest.mark.parametrize(("name", "gain"), [("8-bit.png", np.uint8(1)), ("12-bit.tif", np.uint16(16))])
def test_gray_image_is_read_as_8_bit_rgb(tmp_path, name, gain):
    gray = create_texture(300, 200)[..., 0]
    gray[0, 0] = 255
    Image.fromarray(gray * gain).save(tmp_path / name)
    np.testing.assert_array_equal(open_slide(tmp_path / name).levels[0].compute(), np.dstack([gray] * 3))


def test_exif_orientation_is_applied(tmp_path):
    rgb = create_texture(300, 200)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = EXIF_ROTATE_CLOCKWISE
    Image.fromarray(np.rot90(rgb)).save(tmp_path / "rotated.png", exif=exif)
    np.testing.assert_array_equal(open_slide(tmp_path / "rotated.png").levels[0].compute(), rgb)
