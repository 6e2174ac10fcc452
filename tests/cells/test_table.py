import numpy as np
import pandas as pd
import shapely

from napari_cervix.cells.export import export_detected_cells
from napari_cervix.cells.measurements import MEASUREMENT_NAMES
from napari_cervix.cells.table import read_cell_table
from napari_cervix.jobs.job import run_to_completion

EXPECTED_COLUMNS = ["x", "y", *MEASUREMENT_NAMES, "outline", "nucleus"]


def test_table_has_the_values_of_the_csv_export(detected_slide, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_cervix.cells.store.PAGE_SIZE", 4)
    table = run_to_completion(read_cell_table(detected_slide))
    run_to_completion(export_detected_cells(detected_slide, tmp_path / "cells.csv"))
    expected = pd.read_csv(tmp_path / "cells.csv").drop(columns="label")
    assert list(table) == EXPECTED_COLUMNS
    assert len(table) == 6
    pd.testing.assert_frame_equal(table[expected.columns], expected, atol=0.006, check_dtype=False)


def test_geometry_columns_match_the_measurements(detected_slide):
    table = run_to_completion(read_cell_table(detected_slide))
    np.testing.assert_allclose(shapely.area(table["outline"]) * detected_slide.mpp**2, table["cell_area_um2"])
    assert shapely.contains_xy(table["nucleus"], table["x"], table["y"]).all()


def test_table_is_limited_to_an_area(detected_slide):
    assert len(run_to_completion(read_cell_table(detected_slide, shapely.box(0, 0, 700, 700)))) == 1


def test_slide_without_stored_cells_gives_an_empty_table(six_cell_slide):
    table = run_to_completion(read_cell_table(six_cell_slide))
    assert table.empty
    assert list(table) == EXPECTED_COLUMNS
