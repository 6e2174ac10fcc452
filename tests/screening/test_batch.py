"""Screening a batch of slides, in this process and on a cluster."""

import csv
import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from napari_cervix import CervixError, open_slide
from napari_cervix.jobs.cluster import BatchRunner, Cluster
from napari_cervix.jobs.job import run_to_completion, wrap_as_job
from napari_cervix.screening.slide_status import SlideStatus, read_slide_status
from tests.support.slide_factories import copy_file, corrupt_level, write_slide


@pytest.fixture(scope="module")
def template_directory(annotated_slide_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("batch")
    pyramid = open_slide(annotated_slide_path).pyramid
    for number, filename in enumerate(["=a.ndpi", "<b>#.ndpi", "damaged.ndpi"], 1):
        write_slide(directory / filename, pyramid.read_region(0, 1024 * number, 2048, 1024, 1024).rgb)
    corrupt_level(directory / "damaged.ndpi")
    (directory / "0 empty.ndpi").touch()
    return directory


@pytest.fixture
def slide_directory(template_directory, tmp_path, monkeypatch):
    """The working directory: two valid slides, a damaged one and an empty file."""
    for path in template_directory.glob("*.ndpi"):
        copy_file(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read_summary(directory):
    rows = csv.DictReader((directory / "summary.csv").read_text().splitlines())
    return {Path(row["slide"]).name: row for row in rows}


def test_batch_continues_after_bad_slides(slide_directory, run_cli):
    status, _, stderr = run_cli("screen", ".", "--out", "out")
    assert status == 1
    assert "empty.ndpi is empty" in stderr
    assert {name: row["status"] for name, row in read_summary(slide_directory / "out").items()} == {
        "0 empty.ndpi": "failed",
        "<b>#.ndpi": "complete",
        "'=a.ndpi": "complete",
        "damaged.ndpi": "partial",
    }


def test_summary_flags_a_scanty_slide(slide_directory, run_cli):
    run_cli("screen", ".", "--out", "out")
    assert "scanty" in read_summary(slide_directory / "out")["<b>#.ndpi"]["flags"]


def test_index_escapes_slide_names_and_links(slide_directory, run_cli):
    run_cli("screen", ".", "--out", "out")
    assert '"./%3Cb%3E%23/report.html">&lt;b&gt;#' in (slide_directory / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "expected_skipped_count"), [([], 2), (["--again"], 0), (["--preparation", "conventional"], 0)]
)
def test_second_batch_skips_only_equivalent_runs(slide_directory, run_cli, arguments, expected_skipped_count):
    run_cli("screen", ".", "--out", "out")
    _, stdout, _ = run_cli("screen", ".", "--out", "out", *arguments)
    assert stdout.count("Done already") == expected_skipped_count


def test_flagged_slide_has_priority_over_any_score():
    flagged = SlideStatus(Path(), "complete", 0.01, flags=("scanty",))
    high_scoring = SlideStatus(Path(), "complete", 0.99)
    low_scoring = SlideStatus(Path(), "complete", 0.5)
    assert flagged.priority_key > high_scoring.priority_key > low_scoring.priority_key


@pytest.fixture(scope="module")
def scheduler_address(tmp_path_factory):
    """Of a scheduler with one worker, started as the manual says, on the loopback interface."""
    from distributed import Client

    scheduler_file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common_arguments = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", scheduler_file]
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    subcommands = [["scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0"], ["worker", "--nthreads", "1"]]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *subcommand, *common_arguments], env=environment, cwd=scheduler_file.parent
        )
        for subcommand in subcommands
    ]
    with Client(scheduler_file=str(scheduler_file), timeout=120) as client:
        address = client.scheduler.address
    yield address
    for process in reversed(processes):
        process.terminate()
        process.wait()


def read_findings_files(output_directory):
    return {path.parent.name: path.read_bytes() for path in output_directory.glob("*/findings.csv")}


def test_cluster_gives_the_same_findings_as_this_process(scheduler_address, slide_directory, run_cli):
    slide_paths = [slide_directory, copy_file(slide_directory / "=a.ndpi", slide_directory / "other", "<b>#.ndpi")]
    status, _, _ = run_cli("screen", *slide_paths, "--out", "remote", "--scheduler", scheduler_address)
    run_cli("screen", *slide_paths, "--out", "local")
    expected_files = read_findings_files(slide_directory / "local")
    assert status == 1
    assert len(expected_files) == 4
    assert read_findings_files(slide_directory / "remote") == expected_files


def test_cluster_exports_the_same_patches_as_this_process(
    scheduler_address, slide_directory, annotated_slide_path, patch_dataset_directory, run_cli
):
    output_directory = slide_directory / "patches"
    status, _, stderr = run_cli(
        "patches", annotated_slide_path, "0 empty.ndpi", "--out", output_directory, "--scheduler", scheduler_address
    )
    assert status == 1
    assert "is empty" in stderr
    assert (output_directory / "manifest.csv").read_bytes() == (patch_dataset_directory / "manifest.csv").read_bytes()
    assert len(list(output_directory.glob("*/*/*.png"))) == len(list(patch_dataset_directory.glob("*/*/*.png")))


def test_task_that_kills_its_worker_stops_no_other(scheduler_address):
    functions = [partial(int, "1"), partial(os._exit, 1), partial(int, "3")]
    tasks = [(Path(f"{index}.ndpi"), partial(wrap_as_job, "", function)) for index, function in enumerate(functions)]
    outcomes = {}
    with closing(BatchRunner(Cluster(scheduler_address), len(tasks))) as runner:
        run_to_completion(runner.run_tasks(tasks, outcomes.__setitem__, lambda _: False))
    assert (outcomes[0], outcomes[2]) == (1, 3)
    assert isinstance(outcomes[1], CervixError)
    assert "1.ndpi failed: it crashed every worker" in str(outcomes[1])


def test_local_cluster_stores_runs_with_their_slides(slide_directory, run_cli):
    (slide_directory / "0 empty.ndpi").rename(slide_directory / "empty.txt")
    (slide_directory / "damaged.ndpi").unlink()
    status, _, _ = run_cli("screen", slide_directory, "--workers", 2)
    assert status == 0
    assert read_slide_status(open_slide(slide_directory / "=a.ndpi")).status == "complete"
    assert len(read_summary(slide_directory / "screening-summary")) == 2
