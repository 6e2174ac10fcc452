"""Screening runs in format 1 open with every value."""

import numpy as np

from napari_cervix.screening.runs import list_stored_runs, load_run
from tests.stored_formats import format_1


def test_run_keeps_every_value(clean_slide):
    (run_directory,) = list_stored_runs(clean_slide)
    run = load_run(run_directory)
    assert run.record == format_1.PARTIAL_RUN
    assert list(run.finding_table) == format_1.FINDINGS
    np.testing.assert_array_equal(run.heatmap, format_1.HEATMAP, strict=True)
    np.testing.assert_array_equal(run.finding_table.features, format_1.FEATURE_VECTORS, strict=True)


def test_run_opens_without_the_results_of_a_second_stage(clean_slide):
    (run_directory,) = list_stored_runs(clean_slide)
    run = load_run(run_directory)
    assert run.embeddings is None
    assert run.record.slide_score is None
    assert not run.crowded_groups
    assert not run.record.model.is_grade_validated


def test_run_is_written_with_the_same_keys(clean_slide, tmp_path):
    (run_directory,) = list_stored_runs(clean_slide)
    load_run(run_directory).write(tmp_path, clean_slide)
    format_1.assert_json_preserved(tmp_path / "run.json", run_directory / "run.json")
    assert (tmp_path / "findings.csv").read_text().splitlines()[0] == "x,y,score,label"


def test_finished_batch_is_not_screened_again(fixture_directory, run_cli):
    model_directory = format_1.unpack_model(fixture_directory / "screener")
    output_directory = fixture_directory / "batch_results"
    expected_records = {path: path.read_bytes() for path in output_directory.rglob("run.json")}
    flags = "--out", output_directory, "--model", model_directory, *format_1.BATCH_SCREEN_FLAGS
    assert run_cli("screen", fixture_directory / "batch", *flags)[0] == 0
    assert len(expected_records) == 2
    assert {path: path.read_bytes() for path in output_directory.rglob("run.json")} == expected_records
