"""Which entries of a directory are screened, at which scale, and how the others are reported."""

import csv
import json

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.region_export import export_region_crops
from napari_cervix.cells.mask_export import export_masks
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.heatmap import write_heatmap
from napari_cervix.screening.slide_status import read_slide_status
from napari_cervix.slide.discovery import find_slides
from tests.support.slide_factories import MPP, copy_file, create_texture, write_slide, write_tiled_tiff

EXCLUDED_NAMES = ["b.isyntax", "c.vsi", "d.KFB", "march"]
OUTLINE = Annotation(shapely.box(10, 10, 90, 90), "HSIL")


@pytest.fixture
def slide_path(tmp_path):
    return write_slide(tmp_path / "a.ndpi", create_texture(512, 512))


@pytest.fixture
def mixed_directory(slide_path, tmp_path):
    for filename in [*EXCLUDED_NAMES[:3], "notes.txt"]:
        (tmp_path / filename).write_bytes(b"content")
    copy_file(slide_path, tmp_path / "march")
    return tmp_path


def test_screen_names_excluded_entries_in_terminal_and_summary(mixed_directory, run_cli):
    status, _, stderr = run_cli("screen", mixed_directory)
    summary_directory = mixed_directory / "screening-summary"
    rows = list(csv.DictReader((summary_directory / "summary.csv").read_text().splitlines()))
    assert status == 0
    assert [(row["slide"], row["status"]) for row in rows[1:]] == [
        (str(mixed_directory / name), "excluded") for name in EXCLUDED_NAMES
    ]
    for name in EXCLUDED_NAMES:
        assert name in stderr
        assert name in (summary_directory / "index.html").read_text()


def test_cases_names_excluded_entries(mixed_directory, run_cli):
    (mixed_directory / "cases.csv").write_text("slide,patient\na,P1\n")
    _, _, stderr = run_cli("cases", mixed_directory / "cases.csv", mixed_directory)
    assert [name for name in EXCLUDED_NAMES if name in stderr] == EXCLUDED_NAMES


def test_work_and_result_directories_are_not_reported(slide_path, tmp_path, run_cli):
    run_cli("screen", tmp_path)
    run_cli("screen", tmp_path, "--out", tmp_path / "results")
    assert "excluded" not in run_cli("screen", tmp_path)[2]


def test_subdirectory_given_as_an_argument_is_not_reported(mixed_directory, run_cli):
    (mixed_directory / "cases.csv").write_text("slide,patient\na,P1\n")
    _, _, stderr = run_cli("cases", mixed_directory / "cases.csv", mixed_directory, mixed_directory / "march")
    assert "march" not in stderr


def test_directory_without_supported_slides_names_its_entries(tmp_path, run_cli):
    (tmp_path / "b.isyntax").touch()
    status, _, stderr = run_cli("screen", tmp_path)
    assert status == 1
    assert "b.isyntax" in stderr


@pytest.mark.parametrize("filename", ["mask.png", "mask.ome.tif"])
def test_exported_mask_is_not_a_slide(slide_path, tmp_path, filename):
    run_to_completion(export_masks(open_slide(slide_path), [OUTLINE], tmp_path / filename))
    assert find_slides([tmp_path]).slide_paths == [slide_path]


def test_heatmap_is_not_a_slide(slide_path, tmp_path):
    write_heatmap(tmp_path / "renamed.tif", np.zeros((8, 8), np.float32), open_slide(slide_path))
    assert find_slides([tmp_path]).slide_paths == [slide_path]


def test_crop_is_a_slide_only_in_a_directory_of_crops(slide_path, tmp_path):
    run_to_completion(export_region_crops(open_slide(slide_path), [OUTLINE], MPP, tmp_path / "crops"))
    crop_path = tmp_path / "crops" / "region-01.tif"
    copy_file(crop_path, tmp_path)
    assert find_slides([tmp_path]).slide_paths == [slide_path]
    assert find_slides([crop_path.parent]).slide_paths == [crop_path]


def test_users_images_are_slides_whatever_their_names(tmp_path):
    Image.fromarray(create_texture(64, 64)).save(tmp_path / "mask.png")
    write_tiled_tiff(tmp_path / "heatmap.ome.tif", create_texture(256, 256))
    (tmp_path / "truncated.tif").write_bytes(b"II*\0\xff")
    assert [path.name for path in find_slides([tmp_path]).slide_paths] == [
        "heatmap.ome.tif",
        "mask.png",
        "truncated.tif",
    ]


def test_mpp_on_a_directory_applies_only_to_slides_without_a_scale(slide_path, tmp_path, run_cli):
    Image.fromarray(create_texture(256, 256)).save(tmp_path / "field.png")
    run_cli("screen", tmp_path, "--mpp", 0.5, "--out", tmp_path / "out")
    scales = {path.parent.name: json.loads(path.read_text())["mpp"] for path in tmp_path.glob("out/*/run.json")}
    assert scales == pytest.approx({"a": MPP, "field": 0.5}, rel=0.001)


def test_mpp_on_a_single_slide_overrides_and_is_flagged(slide_path, run_cli):
    _, stdout, stderr = run_cli("screen", slide_path, "--mpp", 0.5)
    assert "rescaled" in read_slide_status(open_slide(slide_path)).flags
    assert "overrides" in stderr
    assert "Screened at 0.5 µm per pixel" in stdout
