"""No output replaces an input or destroys an existing file."""

import errno
from pathlib import Path

import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.evaluation.outputs import read_id_index, update_id_index
from tests.support.slide_factories import create_texture

CELL = Annotation(shapely.box(20, 20, 90, 90), "HSIL", nucleus=shapely.box(40, 40, 60, 60))


def write_field(path, seed=0):
    Image.fromarray(create_texture(256, 256, seed)).save(path)
    with open_slide(path) as slide:
        slide.work_directory.save_mpp(0.25)
        Document(slide).put([CELL])
    return path


@pytest.fixture
def field_path(tmp_path):
    return write_field(tmp_path / "field.png")


def test_export_typed_for_import_is_refused(run_cli, textured_slide_path):
    ndpa_path = textured_slide_path.with_suffix(".ndpi.ndpa")
    write_annotation_file(ndpa_path, [CELL], open_slide(textured_slide_path))
    expected = ndpa_path.read_bytes()
    status, _, stderr = run_cli("annotations", "export", textured_slide_path, ndpa_path)
    assert ndpa_path.read_bytes() == expected
    assert status == 1
    assert "annotations import" in stderr


@pytest.mark.parametrize("create_link", [None, Path.symlink_to, Path.hardlink_to])
def test_mask_never_replaces_its_slide(run_cli, field_path, create_link):
    expected = field_path.read_bytes()
    output_path = field_path
    if create_link:
        output_path = field_path.with_name("mask.PNG")
        create_link(output_path, field_path)
    status, _, stderr = run_cli("annotations", "masks", field_path, output_path)
    assert output_path.read_bytes() == expected
    assert status == 1
    assert f"{output_path} is the input slide" in stderr


def test_mask_never_replaces_another_slide(run_cli, field_path):
    other_path = write_field(field_path.with_name("other.png"), seed=1)
    expected = other_path.read_bytes()
    assert f"{other_path} is a slide" in run_cli("annotations", "masks", field_path, other_path)[2]
    assert other_path.read_bytes() == expected


def test_export_never_replaces_stored_work(run_cli, field_path):
    record_path = field_path.with_name("field.png.cervix") / "slide.json"
    expected = record_path.read_bytes()
    assert "work directory" in run_cli("annotations", "export", field_path, record_path)[2]
    assert record_path.read_bytes() == expected


@pytest.mark.parametrize(
    ("command", "flags", "name"),
    [
        (["annotations", "export"], [], "marks.asap.xml"),
        (["annotations", "measure"], [], "cases.csv"),
        (["annotations", "masks"], [], "photo.png"),
        (["cells"], ["--out"], "cells.geojson"),
    ],
)
def test_existing_file_is_preserved_and_named(run_cli, field_path, command, flags, name):
    output_path = field_path.with_name(name)
    output_path.write_text("the user's")
    status, stdout, stderr = run_cli(*command, field_path, *flags, output_path)
    assert status == 0
    assert output_path.with_name(f"previous-{name}").read_text() == "the user's"
    assert output_path.read_bytes() != b"the user's"
    assert f"kept as previous-{name}" in stdout + stderr


def test_ink_keeps_existing_files(run_cli, inked_scan_path, tmp_path):
    names = ("regions.geojson", "alignment.json")
    for name in names:
        (tmp_path / name).write_text("the user's")
    stdout = run_cli("ink", inked_scan_path, "--out", tmp_path)[1]
    for name in names:
        assert (tmp_path / f"previous-{name}").read_text() == "the user's"
        assert f"kept as previous-{name}" in stdout


def test_earlier_backup_is_preserved(run_cli, field_path, tmp_path):
    for text in ("first", "second"):
        (tmp_path / "marks.csv").write_text(text)
        run_cli("annotations", "export", field_path, tmp_path / "marks.csv")
    backups = {path.name: path.read_text() for path in tmp_path.glob("previous-*")}
    assert backups == {"previous-marks.csv": "first", "previous-2-marks.csv": "second"}


def test_identical_export_makes_no_backup(run_cli, field_path, tmp_path):
    for _ in range(2):
        assert run_cli("annotations", "export", field_path, tmp_path / "marks.geojson")[0] == 0
    assert [path.name for path in tmp_path.glob("*marks*")] == ["marks.geojson"]


def test_failed_export_restores_the_existing_file(run_cli, field_path, tmp_path, monkeypatch):
    def raise_disk_full(_, destination):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "marks.csv").write_text("the user's")
    monkeypatch.setattr(Path, "replace", raise_disk_full)
    assert "the disk is full" in run_cli("annotations", "export", field_path, tmp_path / "marks.csv")[2]
    assert {path.name: path.read_text() for path in tmp_path.glob("*marks*")} == {"marks.csv": "the user's"}


def test_id_index_with_user_columns_is_preserved(tmp_path, caplog):
    edited_index = "id,path,comment\na,a.png,check this\n"
    (tmp_path / "model.mistakes.csv").write_text(edited_index)
    update_id_index(tmp_path / "model", {"b": Path("b.png")})
    assert (tmp_path / "previous-model.mistakes.csv").read_text() == edited_index
    assert "kept as previous-model.mistakes.csv" in caplog.text


def test_unedited_id_index_is_extended_without_backup(tmp_path):
    for name in "ab":
        update_id_index(tmp_path / "model", {name: Path(f"{name}.png")})
    assert read_id_index(tmp_path / "model") == {"a": Path("a.png"), "b": Path("b.png")}
    assert [path.name for path in tmp_path.iterdir()] == ["model.mistakes.csv"]
