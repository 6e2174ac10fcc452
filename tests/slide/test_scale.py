"""Which scale a slide gets."""

import json

import pytest
import shapely
from PIL import Image

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.slide.errors import MissingScaleError
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import MPP, create_background, create_texture, write_slide


def write_field(path, dpi=72):
    Image.fromarray(create_texture(64, 64)).save(path, dpi=(dpi, dpi))
    return path


def annotate_slide(path):
    annotations = [Annotation(shapely.Point(300, 300), "HSIL"), Annotation(shapely.Point(700, 700), "NILM")]
    Document(open_slide(path)).put(annotations)
    return path


@pytest.mark.parametrize("mpp", [3.648, 4.0, 7.296, 10.0, 29.184])
def test_overview_scan_states_its_scale(tmp_path, mpp):
    assert open_slide(write_slide(tmp_path / "a.ndpi", create_background(512, 64), mpp)).mpp == pytest.approx(
        mpp, rel=1e-4
    )


def test_plain_image_states_a_coarse_scale(tmp_path):
    assert open_slide(write_field(tmp_path / "a.tif", dpi=6350)).mpp == pytest.approx(4)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
@pytest.mark.parametrize("dpi", [72, 96, 300, 600, 720, 1200, 2400, 4800])
def test_print_resolution_is_not_a_scale(tmp_path, suffix, dpi):
    assert open_slide(write_field(tmp_path / f"a{suffix}", dpi)).mpp is None


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.bmp", "a.tif"])
def test_missing_scale_is_reported(tmp_path, name):
    with pytest.raises(MissingScaleError, match=f"{name} states no scale"):
        open_slide(write_field(tmp_path / name)).require_mpp()


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.bmp", "a.tif"])
def test_given_scale_supplies_a_missing_scale(tmp_path, name):
    assert open_slide(write_field(tmp_path / name), mpp=0.25).mpp == 0.25


def test_given_scale_overrides_the_stated_scale(textured_slide_path):
    assert open_slide(textured_slide_path, 0.5).mpp == 0.5


@pytest.mark.parametrize("mpp", [0, -1, float("nan"), 1e6])
def test_impossible_scale_is_rejected(textured_slide_path, mpp):
    with pytest.raises(CervixError, match="cannot have"):
        open_slide(textured_slide_path, mpp)


def test_saved_scale_takes_precedence_over_a_coarse_stated_scale(tmp_path):
    path = write_field(tmp_path / "a.tif", dpi=6350)
    open_slide(path).work_directory.save_mpp(0.25)
    assert open_slide(path).mpp == 0.25


def test_fallback_supplies_a_missing_scale(tmp_path):
    assert Slide(write_field(tmp_path / "a.png"), fallback_mpp=0.5).mpp == 0.5


def test_fallback_does_not_override_a_saved_scale(tmp_path):
    path = write_field(tmp_path / "a.png")
    open_slide(path).work_directory.save_mpp(0.25)
    assert Slide(path, fallback_mpp=0.5).mpp == 0.25


def test_mpp_overrides_a_single_slide_with_a_warning(textured_slide_path, run_cli):
    _, stdout, stderr = run_cli("info", textured_slide_path, "--json", "--mpp", 0.5)
    assert json.loads(stdout)["mpp"] == 0.5
    assert "The given scale 0.5 overrides the scale of textured.ndpi, 0.228" in stderr


def test_mpp_equal_to_the_stated_scale_gives_no_warning(textured_slide_path, run_cli):
    assert run_cli("info", textured_slide_path, "--mpp", MPP)[2] == ""


def test_mpp_for_a_missing_scale_gives_no_warning(tmp_path, run_cli):
    assert run_cli("info", write_field(tmp_path / "a.png"), "--mpp", 0.5)[2] == ""


def test_mpp_for_several_slides_only_supplies_a_missing_scale(textured_slide_path, tmp_path):
    Image.fromarray(create_texture(1024, 1024, seed=1)).save(tmp_path / "field.png")
    paths = [annotate_slide(textured_slide_path), annotate_slide(tmp_path / "field.png")]
    plan = run_to_completion(plan_patch_export(paths, PatchOptions(rule="centred"), 0.5))
    assert [slide.mpp for slide in plan.slides] == pytest.approx([MPP, 0.5], rel=1e-4)


def test_patches_of_a_directory_ignore_mpp_for_a_stated_scale(textured_slide_path, tmp_path_factory, run_cli):
    annotate_slide(textured_slide_path)
    output_directory = tmp_path_factory.mktemp("output") / "dataset"
    status, _, stderr = run_cli(
        "patches", textured_slide_path.parent, "--out", output_directory, "--rule", "centred", "--mpp", 5
    )
    assert (status, stderr) == (0, "")


def test_patches_of_a_single_slide_warn_of_an_override(textured_slide_path, tmp_path, run_cli):
    annotate_slide(textured_slide_path)
    _, _, stderr = run_cli(
        "patches", textured_slide_path, "--out", tmp_path / "dataset", "--rule", "centred", "--mpp", 0.5
    )
    assert "The given scale 0.5 overrides" in stderr
