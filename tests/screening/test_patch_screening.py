"""Screening with a patch classifier."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile

from napari_cervix import open_slide
from napari_cervix.annotations.document import Document
from napari_cervix.cli import main
from napari_cervix.geometry.box import Box
from napari_cervix.jobs.job import make_cancellable, run_to_completion
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import list_stored_runs, load_run
from tests.support.slide_factories import copy_file, corrupt_level


@pytest.fixture(scope="module")
def run_directory(annotated_slide_path, patch_model, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("patch_run")
    # A failing command raises SystemExit.
    main(["screen", str(annotated_slide_path), "--model", str(patch_model.directory), "--out", str(output_directory)])
    return output_directory / annotated_slide_path.stem


@pytest.fixture(scope="module")
def heatmap(run_directory):
    return tifffile.imread(run_directory / "heatmap.ome.tif")


def test_run_is_complete(run_directory):
    assert json.loads((run_directory / "run.json").read_text())["status"] == "complete"


def test_findings_file_is_sorted_by_descending_score(run_directory):
    reader = csv.DictReader((run_directory / "findings.csv").read_text().splitlines())
    scores = [float(row["score"]) for row in reader]
    assert reader.fieldnames == ["x", "y", "score", "label"]
    assert scores == sorted(scores, reverse=True)


def test_heatmap_is_float32_up_to_one(heatmap):
    assert heatmap.dtype == np.float32
    assert heatmap.max() <= 1


def test_heatmap_is_zero_on_background(heatmap):
    assert heatmap[0, 0] == 0


def test_heatmap_is_high_on_abnormal_cells(heatmap, annotated_slide_path):
    document = Document(open_slide(annotated_slide_path))
    centroids = [annotation.geometry.centroid for annotation in document if annotation.category == "abnormal"]
    x, y = (shapely.get_coordinates(centroids) * len(heatmap) / 6144).astype(int).T
    assert np.median(heatmap[y, x]) > np.quantile(heatmap, 0.95)


def test_report_warns_of_a_synthetic_slide(run_directory):
    assert "This slide is synthetic" in (run_directory / "report.html").read_text()


def test_outside_a_region_is_unscreened(synthetic_slide_path, patch_model):
    job = run_screening(open_slide(synthetic_slide_path), patch_model, region=Box(3072, 0, 3072, 1536))
    run = run_to_completion(job)
    assert np.isfinite(run.heatmap[:20, 50:]).all()
    assert np.isnan(run.heatmap[:, :46]).all()
    assert np.isnan(run.heatmap[26:]).all()
    assert "Only 12.5% of the slide was screened" in run.format_summary()
    assert (run.findings.x >= 3072).all()
    assert (run.findings.y <= 1536).all()


class TestCancelledRun:
    @pytest.fixture(scope="class")
    @staticmethod
    def slide(annotated_slide_path, tmp_path_factory):
        return open_slide(copy_file(annotated_slide_path, tmp_path_factory.mktemp("cancelled")))

    @pytest.fixture(scope="class")
    @staticmethod
    def cancelled_run(slide, patch_model):
        progress_updates = []
        job = run_screening(slide, patch_model, start_xy=(6000, 6000))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("napari_cervix.slide.window_grid.TILE_WINDOWS", 2)
            return run_to_completion(make_cancellable(job, lambda: len(progress_updates) > 3), progress_updates.append)

    def test_screening_begins_at_start_xy(self, cancelled_run):
        assert np.isfinite(cancelled_run.heatmap[-2, -2])
        assert np.isnan(cancelled_run.heatmap[2, 2])

    def test_run_is_stored_as_partial(self, cancelled_run, slide):
        assert cancelled_run.record.status == "partial"
        assert load_run(list_stored_runs(slide)[0]).record == cancelled_run.record


def test_unreadable_area_is_reported_and_not_scored(synthetic_slide_path, patch_model, tmp_path, run_cli):
    corrupt_level(synthetic_slide_path)
    output_directory = tmp_path / "out"
    status, _, stderr = run_cli(
        "screen", synthetic_slide_path, "--model", patch_model.directory, "--out", output_directory
    )
    run = load_run(output_directory / synthetic_slide_path.stem)
    assert status == 1
    assert "damaged" in stderr
    assert run.record.status == "partial"
    assert np.isnan(run.heatmap).any()
    assert "could not be read" in (run.directory / "report.html").read_text()


def test_slides_with_one_stem_get_separate_runs_after_a_missing_slide(
    synthetic_slide_path, textured_slide_path, patch_model, tmp_path, run_cli
):
    slide_paths = [synthetic_slide_path, copy_file(textured_slide_path, tmp_path / "other", synthetic_slide_path.name)]
    status, _, stderr = run_cli(
        "screen", tmp_path / "missing.ndpi", *slide_paths, "--model", patch_model.directory, "--out", tmp_path / "out"
    )
    assert status == 1
    assert "missing.ndpi" in stderr
    slide_ids = {load_run(directory).record.slide_id for directory in (tmp_path / "out").glob("*/")}
    assert slide_ids == {open_slide(path).id for path in slide_paths}


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:99])


@pytest.mark.parametrize("filename", ["model.json", "model.onnx", "weights.safetensors"])
@pytest.mark.parametrize("corrupt_file", [Path.unlink, truncate_file])
def test_corrupt_model_gives_a_one_line_error(
    textured_slide_path, patch_model, tmp_path, run_cli, filename, corrupt_file
):
    corrupt_file(shutil.copytree(patch_model.directory, tmp_path / "model") / filename)
    status, _, stderr = run_cli("screen", textured_slide_path, "--model", tmp_path / "model")
    assert status == 1
    assert filename in stderr
    assert stderr.count("\n") == 1


def test_slide_name_is_escaped_in_the_report(textured_slide_path, patch_model, tmp_path):
    slide = open_slide(copy_file(textured_slide_path, tmp_path, "<img src=x>.ndpi"))
    report = (run_to_completion(run_screening(slide, patch_model)).directory / "report.html").read_text()
    assert "&lt;img src=x&gt;" in report
    assert "<img src=x" not in report
