"""The reference area, and that a run at one scale affects neither it nor the stored cells at another."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.cells.reference_area import measure_reference_area
from napari_cervix.cells.store import STORE_FILENAME, CellStore
from napari_cervix.demo.synthetic.cells import INTERMEDIATE
from napari_cervix.errors import CorruptFileError
from napari_cervix.jobs.job import run_to_completion
from tests.support.slide_factories import MPP, copy_file
from tests.support.synthetic_cells import write_cell_slide


@pytest.fixture(scope="module")
def template_slide(tmp_path_factory):
    """Sixteen intermediate cells."""
    placements = [(INTERMEDIATE, (200 + 370 * column, 200 + 370 * row)) for row, column in np.ndindex(4, 4)]
    slide, _ = write_cell_slide(tmp_path_factory.mktemp("reference") / "cells.ndpi", placements, size_px=1536)
    return slide


@pytest.fixture(scope="module")
def expected_area_um2(template_slide):
    area_um2 = measure_reference(template_slide)
    assert 35 < area_um2 < 70
    return area_um2


@pytest.fixture
def slide_path(template_slide, tmp_path):
    return copy_file(template_slide.path, tmp_path)


def measure_reference(slide):
    return run_to_completion(measure_reference_area(CellStore(slide)))


def execute_statement(slide, statement):
    with closing(sqlite3.connect(slide.work_directory.find_path() / STORE_FILENAME)) as connection, connection:
        connection.execute(statement)


def test_reference_is_sampled_from_the_whole_slide_after_detecting_a_region(synthetic_slide_path):
    slide = open_slide(synthetic_slide_path)
    run_to_completion(run_cell_detection(slide, region=shapely.box(0, 0, 64, 64)))
    sampled_area_um2 = measure_reference(slide)
    run_to_completion(run_cell_detection(slide))
    assert 35 < sampled_area_um2 < 70
    assert measure_reference(slide) == pytest.approx(sampled_area_um2, rel=0.1)


def test_override_does_not_change_the_reference_area(slide_path, expected_area_um2, run_cli):
    status, _, _ = run_cli("cells", slide_path, "--mpp", 0.5)
    assert status == 0
    assert measure_reference(open_slide(slide_path)) == pytest.approx(expected_area_um2)


def test_override_does_not_replace_the_detected_cells(six_cell_slide, run_cli):
    run_to_completion(run_cell_detection(six_cell_slide))
    expected_centers = CellStore(six_cell_slide).list_cells().centers
    status, _, _ = run_cli("cells", six_cell_slide.path, "--mpp", 0.5)
    assert status == 0
    np.testing.assert_array_equal(CellStore(six_cell_slide).list_cells().centers, expected_centers)


def test_reference_is_measured_again_when_a_supplied_scale_is_corrected(template_slide, expected_area_um2, tmp_path):
    image_path = tmp_path / "field.png"
    Image.fromarray(template_slide.levels[0].compute()).save(image_path, compress_level=1)
    run_to_completion(run_cell_detection(open_slide(image_path, 0.5)))
    assert measure_reference(open_slide(image_path, MPP)) == pytest.approx(expected_area_um2, rel=0.01)


def test_wrong_reference_without_a_recorded_scale_is_measured_again(slide_path, expected_area_um2):
    slide = open_slide(slide_path)
    CellStore(slide).write_metadata({"reference": 400.0})
    assert measure_reference(slide) == pytest.approx(expected_area_um2)


def test_valid_reference_without_a_recorded_scale_is_used_as_stored(slide_path):
    slide = open_slide(slide_path)
    run_to_completion(run_cell_detection(slide))
    execute_statement(slide, "DELETE FROM facts WHERE name = 'reference_mpp'")
    expected_metadata = CellStore(slide).read_metadata()
    assert measure_reference(slide) == pytest.approx(expected_metadata["reference"] * slide.mpp**2)
    assert CellStore(slide).read_metadata() == expected_metadata


@pytest.mark.parametrize("assignment", ["outline = x'01'", "cell_area = 'text'", "density = 'text'"])
def test_corrupt_cell_row_is_reported_as_corruption(six_cell_slide, assignment):
    run_to_completion(run_cell_detection(six_cell_slide, region=shapely.box(0, 0, 700, 700)))
    execute_statement(six_cell_slide, f"UPDATE cells SET {assignment}")
    store = CellStore(six_cell_slide)
    with pytest.raises(CorruptFileError, match=r"cells\.sqlite could not be read"):
        store.read_cells(store.list_cells().ids)
