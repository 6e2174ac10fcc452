"""A slide's work directory in format 1 opens with every value."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import read_annotation_file
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.annotations.regions import is_region_done
from napari_cervix.cells.store import CellStore
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.outputs import save_ink_results
from napari_cervix.ink.pipeline import InkDetectionResult
from napari_cervix.ink.region_merge import merge_regions
from napari_cervix.registration.alignment import Alignment
from napari_cervix.registration.scan_pairs import PairedScan, get_paired_scan
from tests.stored_formats import format_1


def test_slide_record_supplies_the_scale(clean_slide, fixture_directory):
    assert clean_slide.id == format_1.CLEAN_ID
    assert clean_slide.work_directory.find_path() == fixture_directory / "slides" / "clean.png.cervix"
    assert clean_slide.mpp == format_1.MPP


def test_annotations_keep_every_field_and_their_order(clean_slide):
    assert list(Document(clean_slide)) == format_1.ANNOTATIONS


def test_metadata_keeps_its_values(clean_slide):
    document = Document(clean_slide)
    assert {name: document.get_metadata(MetadataKey(name, None)) for name in format_1.METADATA} == format_1.METADATA
    assert (document.patient_id, document.diagnosis) == ("P-0042", "HSIL")
    assert document.same_slide_ids == {format_1.CLEAN_ID, format_1.INKED_ID}
    assert is_region_done(document, format_1.REGION)


def test_negative_slide_stays_negative(inked_slide):
    assert Document(inked_slide).is_negative


def test_backup_restores_every_annotation(clean_slide, run_cli):
    (clean_slide.work_directory.find_path() / "annotations.sqlite").write_bytes(b"corrupt" * 100)
    assert run_cli("annotations", "restore", clean_slide.path)[0] == 0
    assert list(Document(clean_slide)) == format_1.ANNOTATIONS


def test_pending_edits_merge_with_a_later_edit(clean_slide, fixture_directory, user_data_directory):
    """They change a note, add a cell, delete one and set the patient. The store has since changed the cell's name."""
    shutil.copytree(fixture_directory / "user" / "waiting", user_data_directory / "waiting")
    document = Document(clean_slide)
    assert list(document) == [
        replace(format_1.OUTLINED_CELL, note="Pending note"),
        format_1.SECOND_READER_POINT,
        format_1.REVIEWED_AREA,
        format_1.REGION,
        format_1.PENDING_CELL,
    ]
    assert document.patient_id == "P-0043"


def test_cells_keep_their_geometry_and_measurements(clean_slide):
    store = CellStore(clean_slide)
    listing = store.list_cells()
    assert listing.centers.tolist() == [[60, 70], [245, 255]]
    assert listing.nucleus_areas_um2 == pytest.approx(np.array([400, 900]) * format_1.MPP**2)
    assert listing.cell_areas_um2 == pytest.approx(np.array([10_000, 5600]) * format_1.MPP**2)
    cells = store.read_cells(listing.ids)
    assert cells.outlines.tolist() == format_1.CELL_OUTLINES
    assert cells.nuclei.tolist() == format_1.CELL_NUCLEI
    assert cells.optical_densities.tolist() == format_1.CELL_DENSITIES


@pytest.mark.parametrize("method", ["default", "paper"])
def test_cell_store_keeps_its_options(clean_slide, method):
    expected = {"method": method, "cut": 31, "within": "regions"} | format_1.VERSIONS
    assert CellStore(clean_slide).read_metadata()[f"options of {method}"] == expected


def test_cell_store_keeps_its_reference_area(clean_slide):
    """Format 1 does not record the scale of this area, so `measure_reference_area` may measure it again."""
    assert CellStore(clean_slide).read_metadata()["reference"] == format_1.REFERENCE_AREA_PX


def test_paired_scan_keeps_every_field(clean_slide):
    description = "Cells match within 0.8 µm at 42 places, turned 0.0°."
    expected = PairedScan(
        format_1.INKED_ID, "/scans/inked.png", format_1.MPP, True, format_1.INKED_TO_CLEAN, description
    )
    assert get_paired_scan(Document(clean_slide)) == expected


def test_stored_pen_mark_is_recognized_when_ink_is_read_again(clean_slide):
    document = Document(clean_slide)
    moved_area = shapely.box(0, 0, 50, 50)
    merge_regions(document, format_1.INKED_ID, [replace(format_1.PEN_MARK, target_geometry=moved_area)])
    assert list(document) == [*format_1.ANNOTATIONS[:-1], replace(format_1.REGION, geometry=moved_area)]


def test_regions_file_is_imported(clean_slide):
    (region,) = read_annotation_file(clean_slide.work_directory.find_path() / "ink" / "regions.geojson", clean_slide)
    assert (region.label, region.name) == ("Region", "ring")
    assert region.geometry.equals(format_1.PEN_MARK.target_geometry)


def test_alignment_is_written_with_the_same_keys(clean_slide, inked_slide, tmp_path):
    """Only users' own programs read this file."""
    alignment = Alignment(np.array(format_1.INKED_TO_CLEAN), 0.75, 42, "points")
    options = InkOptions(1500, "paper", 0.9)
    result = InkDetectionResult(inked_slide, clean_slide, alignment, [format_1.PEN_MARK], 0, None, options)
    save_ink_results(result, Document(clean_slide), tmp_path / "ink")
    fixture_path = clean_slide.work_directory.find_path() / "ink" / "alignment.json"
    format_1.assert_json_preserved(tmp_path / "ink" / "alignment.json", fixture_path)
