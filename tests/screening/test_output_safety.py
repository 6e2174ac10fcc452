"""`screen --out` replaces no file of the user's, and no run that covers more."""

import csv
import json
import os
from pathlib import Path

import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.jobs.job import make_cancellable, run_to_completion
from napari_cervix.screening.pipeline import run_screening
from tests.support.slide_factories import create_texture, write_slide

REGION = "0,0,256,256"


@pytest.fixture
def slide_path(tmp_path):
    (tmp_path / "slides").mkdir()
    return write_slide(tmp_path / "slides" / "a.ndpi", create_texture(512, 512))


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def screen_directory(run_cli, slide_path, output_directory):
    def run_command(*arguments):
        status, stdout, stderr = run_cli("screen", slide_path.parent, "--out", output_directory, *arguments)
        assert status == 0, stderr
        return stdout

    return run_command


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_statuses(summary_path):
    return [row["status"] for row in csv.DictReader(summary_path.read_text().splitlines())]


def append_text(path, text):
    path.write_bytes(path.read_bytes() + text.encode())
    return path.read_bytes()


def test_users_own_summary_and_index_are_backed_up(screen_directory, output_directory):
    output_directory.mkdir()
    for filename in ("summary.csv", "index.html"):
        (output_directory / filename).write_text(f"my {filename}")
    stdout = screen_directory()
    for filename in ("summary.csv", "index.html"):
        assert (output_directory / f"previous-{filename}").read_text() == f"my {filename}"
        assert f"previous-{filename}" in stdout
    assert read_statuses(output_directory / "summary.csv") == ["complete"]


@pytest.mark.parametrize("relative_path", ["summary.csv", "a/findings.csv", "a/report.html"])
def test_edited_result_is_backed_up(screen_directory, output_directory, relative_path):
    screen_directory()
    path = output_directory / relative_path
    edited_content = append_text(path, "checked by me\r\n")
    stdout = screen_directory("--again")
    backup_path = path.with_name(f"previous-{path.name}")
    assert list(output_directory.rglob("previous-*")) == [backup_path]
    assert backup_path.read_bytes() == edited_content
    assert backup_path.name in stdout


def test_edited_findings_of_a_run_without_checksums_are_backed_up(screen_directory, output_directory):
    screen_directory()
    (output_directory / "a" / ".checksums.json").unlink(missing_ok=True)
    edited_content = append_text(output_directory / "a" / "findings.csv", "checked by me\r\n")
    screen_directory("--again")
    assert [path.read_bytes() for path in output_directory.rglob("previous-*")] == [edited_content]


def test_edited_findings_do_not_set_the_summary_score(screen_directory, output_directory):
    screen_directory()
    expected_summary = (output_directory / "summary.csv").read_text()
    (output_directory / "a" / "findings.csv").write_text("x,y,score,label\n1,1,0.987654,High grade\n")
    screen_directory()
    assert (output_directory / "summary.csv").read_text() == expected_summary


def test_unmodified_results_are_replaced_and_other_files_are_untouched(screen_directory, output_directory):
    screen_directory()
    (output_directory / "a" / "notes.txt").write_text("mine")
    screen_directory("--preparation", "conventional")
    record = json.loads((output_directory / "a" / "run.json").read_text())
    assert record["options"]["preparation"] == "conventional"
    assert (output_directory / "a" / "notes.txt").read_text() == "mine"
    assert not list(output_directory.rglob("previous-*"))


@pytest.mark.parametrize("arguments", [("--region", REGION), ("--within", "regions")])
def test_region_run_keeps_whole_slide_results(screen_directory, slide_path, output_directory, arguments):
    Document(open_slide(slide_path)).put([Annotation(shapely.box(0, 0, 100, 100), "Region")])
    screen_directory()
    expected_files = read_files(output_directory / "a")
    screen_directory(*arguments)
    assert read_files(output_directory / "a") == expected_files
    assert (output_directory / "a-partial" / "findings.csv").is_file()
    assert read_statuses(output_directory / "summary.csv") == ["partial"]
    assert read_statuses(output_directory / "previous-summary.csv") == ["complete"]


def test_region_run_keeps_another_regions_results_and_is_not_repeated(screen_directory, output_directory):
    screen_directory("--region", REGION)
    screen_directory("--region", "256,256,256,256")
    assert "Done already" in screen_directory("--region", "256,256,256,256")
    regions = {path.parent.name: json.loads(path.read_text())["region"] for path in output_directory.glob("*/run.json")}
    assert regions == {"a": [0, 0, 256, 256], "a-partial": [256, 256, 256, 256]}


def test_whole_slide_run_replaces_a_region_run(screen_directory, output_directory):
    screen_directory("--region", REGION)
    screen_directory()
    (record_path,) = output_directory.glob("*/run.json")
    assert json.loads(record_path.read_text())["region"] is None


def test_cancelled_run_keeps_whole_slide_results(slide_path, output_directory):
    slide = open_slide(slide_path)
    expected_files = read_files(run_to_completion(run_screening(slide, output_directory=output_directory)).directory)
    messages = []
    job = make_cancellable(run_screening(slide, output_directory=output_directory), lambda: "Screening" in messages)
    run = run_to_completion(job, lambda progress: messages.append(progress.message))
    assert run.record.is_cancelled
    assert run.directory == output_directory / "a-partial"
    assert read_files(output_directory / "a") == expected_files


def test_summary_goes_to_the_user_directory_if_writes_are_denied(run_cli, slide_path, user_data_directory, monkeypatch):
    """As on Windows, ``os.access`` still reports the slide's directory as writable."""

    def raise_permission_error(function):
        def call_function(path, *arguments, **keywords):
            if Path(path).parent == slide_path.parent and not Path(path).exists():
                raise PermissionError(13, "Permission denied")
            return function(path, *arguments, **keywords)

        return call_function

    open_slide(slide_path).work_directory.ensure_writable()
    monkeypatch.setattr(os, "open", raise_permission_error(os.open))
    monkeypatch.setattr(os, "mkdir", raise_permission_error(os.mkdir))
    status, _, stderr = run_cli("screen", slide_path.parent)
    assert status == 0, stderr
    assert read_statuses(user_data_directory / "screening-summary" / "summary.csv") == ["complete"]
