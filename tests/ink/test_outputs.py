"""What the ``ink`` command writes."""

import csv
import json

import numpy as np
import pytest
import shapely
import tifffile
from shapely.geometry import shape

from napari_cervix import open_slide
from napari_cervix.annotations.regions import get_regions
from tests.support.annotation_factories import open_document
from tests.support.slide_factories import SENTINEL_NAME, copy_file, corrupt_level
from tests.support.synthetic_scans import (
    CLEAN_SCAN,
    PEN_MARKS,
    ROTATED_SCAN,
    map_to_scan,
    measure_max_error_um,
    render_specimen,
    write_specimen_scan,
)


@pytest.fixture(scope="module")
def completed_runs():
    return []


@pytest.fixture
def run_directory(completed_runs, scan_pair_templates, tmp_path_factory, run_cli):
    """The directory of one run with every output, shared by the tests. `run_cli` has function scope."""
    if not completed_runs:
        directory = tmp_path_factory.mktemp("ink_run")
        inked_template, clean_template = scan_pair_templates
        inked_path = copy_file(inked_template, directory, f"{SENTINEL_NAME} é.ndpi")
        clean_path = copy_file(clean_template, directory)
        output_arguments = "--out", directory / "out", "--crops", directory / "crops", "--crop-mpp", 5.8
        exit_code, stdout, _ = run_cli("ink", inked_path, "--clean", clean_path, *output_arguments)
        assert exit_code == 0
        assert "Marks found: 5" in stdout
        completed_runs.append(directory)
    return completed_runs[0]


def test_alignment_file_has_the_matrix_and_its_residual(run_directory):
    record = json.loads((run_directory / "out" / "alignment.json").read_text())
    assert measure_max_error_um(record["matrix"], ROTATED_SCAN) < 1
    assert record["residual_um"] < 1


def test_regions_file_has_a_region_for_each_pen_mark(run_directory):
    features = json.loads((run_directory / "out" / "regions.geojson").read_text())["features"]
    for feature, mark in zip(features, PEN_MARKS, strict=True):
        assert shape(feature["geometry"]).contains(shapely.Point(map_to_scan(CLEAN_SCAN, (mark.x, mark.y))))
        assert feature["properties"]["classification"]["name"] == "Region"


def test_outputs_do_not_contain_the_slide_name(run_directory):
    for path in (*(run_directory / "out").iterdir(), *(run_directory / "crops").iterdir()):
        assert SENTINEL_NAME.encode() not in path.read_bytes()


def test_crops_have_the_pixels_of_the_clean_scan(run_directory):
    rows = list(csv.DictReader((run_directory / "crops" / "crops.csv").read_text().splitlines()))
    assert len(rows) == 5
    level1_rectangle = [round(float(rows[0][column]) / 2) for column in ("x", "y", "width", "height")]
    expected_rgb = open_slide(run_directory / "clean.ndpi").pyramid.read_region(1, *level1_rectangle).rgb
    assert np.array_equal(tifffile.imread(run_directory / "crops" / rows[0]["path"]), expected_rgb)


def test_second_run_does_not_duplicate_regions(run_cli, inked_scan_path, clean_scan_path, tmp_path):
    arguments = "ink", inked_scan_path, "--clean", clean_scan_path, "--out", tmp_path / "out"
    assert run_cli(*arguments)[0] == 0
    assert run_cli(*arguments, "--field-um", 1000)[0] == 0
    assert len(get_regions(open_document(clean_scan_path))) == 5


def test_regions_are_stored_with_the_inked_scan_without_a_clean_scan(run_cli, inked_scan_path):
    assert run_cli("ink", inked_scan_path)[0] == 0
    document = open_document(inked_scan_path)
    assert len(get_regions(document)) == 5
    assert (document.slide.work_directory.find_path() / "ink/regions.geojson").is_file()


def test_rejected_pair_prints_one_line_and_writes_nothing(run_cli, inked_scan_path, tmp_path):
    other_path = write_specimen_scan(tmp_path / "other.ndpi", CLEAN_SCAN, (), render_specimen(1))
    exit_code, _, stderr = run_cli("ink", inked_scan_path, "--clean", other_path, "--out", tmp_path / "out")
    assert exit_code == 1
    assert stderr.count("\n") == 1
    assert "other.ndpi" in stderr
    assert {path.suffix for path in tmp_path.iterdir()} == {".ndpi"}


def test_corrupt_scan_gives_partial_results_and_an_error(run_cli, inked_scan_path, clean_scan_path):
    exit_code, _, stderr = run_cli("ink", corrupt_level(inked_scan_path, fraction=0.1), "--clean", clean_scan_path)
    assert exit_code == 1
    assert "inked.ndpi is damaged" in stderr
    assert get_regions(open_document(clean_scan_path))
