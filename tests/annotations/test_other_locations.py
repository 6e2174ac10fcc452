"""A command names the work directory of a copy or of an earlier scan."""

import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.other_locations import describe_other_work
from tests.support.slide_factories import copy_file, create_texture, write_slide


def add_points(slide_path, count):
    Document(open_slide(slide_path)).put(
        Annotation(shapely.Point(100 * number, 50), "HSIL") for number in range(1, count + 1)
    )


@pytest.fixture(params=["copy", "rescan"])
def slide_path(request, textured_slide_path, tmp_path, monkeypatch):
    """A slide whose two annotations are in ``textured.ndpi.cervix``, which is not its own work directory."""
    monkeypatch.chdir(tmp_path)
    add_points(textured_slide_path, 2)
    if request.param == "copy":
        return copy_file(textured_slide_path, tmp_path / "copies")
    return write_slide(textured_slide_path, create_texture(512, 512, seed=1))


@pytest.mark.parametrize(
    "command",
    [
        "annotations export SLIDE a.geojson",
        "annotations measure SLIDE a.csv",
        "annotations masks SLIDE a.png",
        "annotations outline SLIDE",
        "annotations compare SLIDE reader",
        "cells SLIDE --within regions",
        "patches SLIDE --out dataset",
        "info SLIDE",
    ],
)
def test_command_names_the_earlier_work_directory(slide_path, textured_slide_path, run_cli, command):
    _, _, stderr = run_cli(*(slide_path if argument == "SLIDE" else argument for argument in command.split()))
    assert f"{textured_slide_path}.cervix" in stderr


def test_warning_remains_after_a_first_annotation(slide_path, textured_slide_path, run_cli):
    add_points(slide_path, 1)
    _, _, stderr = run_cli("info", slide_path)
    assert f"{textured_slide_path}.cervix" in stderr


def test_warning_ends_at_an_equal_annotation_count(slide_path, run_cli):
    add_points(slide_path, 2)
    _, _, stderr = run_cli("info", slide_path)
    assert stderr == ""


def test_work_directory_without_an_annotation_store_gives_no_warning(textured_slide_path, tmp_path, run_cli):
    open_slide(textured_slide_path).work_directory.ensure_writable()
    _, _, stderr = run_cli("info", copy_file(textured_slide_path, tmp_path / "copies"))
    assert stderr == ""


def test_patches_of_several_slides_name_the_earlier_work_directory(
    slide_path, textured_slide_path, annotated_slide_path, run_cli
):
    exit_code, stdout, _ = run_cli(
        "patches", annotated_slide_path, slide_path, "--out", "dataset", "--preview", "--workers", 1
    )
    assert exit_code == 0
    assert f"{textured_slide_path}.cervix" in stdout


def test_copy_has_no_annotations_and_names_those_of_the_original(textured_slide_path, tmp_path):
    add_points(textured_slide_path, 1)
    copied_slide = open_slide(copy_file(textured_slide_path, tmp_path, "copy.ndpi"))
    assert len(Document(copied_slide)) == 0
    assert "textured.ndpi.cervix" in describe_other_work(copied_slide)
