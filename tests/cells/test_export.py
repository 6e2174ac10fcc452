import csv
import json

import cv2
import numpy as np
import pytest
import shapely
from shapely.geometry import shape

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from tests.support.slide_factories import MPP, create_background, write_slide


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def measured_rows(tmp_path, run_cli):
    """The rows of a square cell with a nucleus of optical density 1, and of a point."""
    rgb = cv2.circle(create_background(1024, 512), (300, 200), 60, (24, 24, 24), -1)
    slide = open_slide(write_slide(tmp_path / "disk.ndpi", rgb))
    cell = Annotation(shapely.box(200, 100, 400, 300), "=LSIL", nucleus=shapely.box(280, 180, 320, 220))
    Document(slide).put([cell, Annotation(shapely.Point(9, 9), "NILM"), Annotation(cell.geometry, "Reviewed")])
    status, _, _ = run_cli("annotations", "measure", slide.path, tmp_path / "cells.csv")
    assert status == 0
    return read_rows(tmp_path / "cells.csv")


def test_geojson_has_qupath_cells_with_measurements_in_microns(six_cell_slide, run_cli, tmp_path):
    output_path = tmp_path / "cells.geojson"
    status, _, _ = run_cli("cells", six_cell_slide.path, "--region", "0,0,700,700", "--out", output_path)
    assert status == 0
    (feature,) = json.loads(output_path.read_bytes())["features"]
    cell_area_px = shape(feature["geometry"]).area
    nucleus_area_px = shape(feature["nucleusGeometry"]).area
    measurements = feature["properties"]["measurements"]
    assert feature["properties"]["objectType"] == "cell"
    assert measurements["Cell: Area µm^2"] == pytest.approx(cell_area_px * six_cell_slide.mpp**2, abs=0.01)
    assert measurements["Nucleus/Cell area ratio"] == pytest.approx(nucleus_area_px / cell_area_px, abs=0.001)
    assert not len(Document(six_cell_slide))


def test_table_of_too_few_cells_has_no_relative_area(six_cell_slide, run_cli, tmp_path):
    status, _, _ = run_cli("cells", six_cell_slide.path, "--out", tmp_path / "cells.CSV")
    assert status == 0
    assert [row["relative_nucleus_area"] for row in read_rows(tmp_path / "cells.CSV")] == [""] * 6


def test_known_cell_has_the_expected_measurements(measured_rows):
    cell_row, _ = measured_rows
    expected = {
        "x": 300,
        "nucleus_area_um2": 1600 * MPP**2,
        "nc_ratio": 0.04,
        "roundness": np.pi / 4,
        "optical_density": 1,
    }
    assert {name: float(cell_row[name]) for name in expected} == pytest.approx(expected, rel=0.02)


def test_label_is_not_a_spreadsheet_formula(measured_rows):
    cell_row, _ = measured_rows
    assert cell_row["label"] == "'=LSIL"


def test_point_has_no_measurements(measured_rows):
    _, point_row = measured_rows
    assert point_row["cell_area_um2"] == ""
