import shutil

import numpy as np
import pytest
import shapely

from napari_cervix import CervixError
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.ink.outputs import save_ink_results
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.registration.scan_pairs import add_transferred_annotations, get_paired_scan, transfer_annotations
from tests.support.annotation_factories import open_document
from tests.support.slide_factories import copy_file
from tests.support.synthetic_scans import CLEAN_SCAN, ROTATED_SCAN, detect_ink, map_to_scan

CELL = Annotation(shapely.Point(map_to_scan(ROTATED_SCAN, (3000, 2000))), "HSIL", note="small")
REVIEWED_AREA = Annotation(shapely.box(0, 0, 2048, 2048), "Reviewed", "box")


@pytest.fixture(scope="module")
def pair_template_directory(scan_pair_templates, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pair")
    inked_path, clean_path = (copy_file(path, directory) for path in scan_pair_templates)
    save_ink_results(detect_ink(inked_path, clean_path), open_document(clean_path))
    return directory


@pytest.fixture
def pair_directory(pair_template_directory, tmp_path):
    """The paired scans, which are not where their records say they are."""
    moved_directory = shutil.move(pair_template_directory, tmp_path / "original")
    yield shutil.copytree(moved_directory, tmp_path / "pair")
    shutil.move(moved_directory, pair_template_directory)


@pytest.fixture
def inked_document(pair_directory):
    document = open_document(pair_directory / "inked.ndpi")
    document.put([CELL, REVIEWED_AREA])
    return document


@pytest.fixture
def clean_document(pair_directory):
    return open_document(pair_directory / "clean.ndpi")


def transfer_all(source, target):
    matrix = np.array(get_paired_scan(target).matrix)
    annotations = transfer_annotations(source, source.slide, matrix, target.slide, detect_ink_area)
    return add_transferred_annotations(target, annotations).format_summary()


def test_transferred_cell_keeps_its_position_label_and_note(inked_document, clean_document):
    assert transfer_all(inked_document, clean_document).endswith(": 2.")
    cell = clean_document[CELL.id]
    assert cell.geometry.distance(shapely.Point(map_to_scan(CLEAN_SCAN, (3000, 2000)))) < 0.5
    assert (cell.label, cell.note) == ("HSIL", "small")


def test_transferred_reviewed_area_excludes_what_ink_hid(inked_document, clean_document):
    transfer_all(inked_document, clean_document)
    area = clean_document[REVIEWED_AREA.id].geometry
    assert area.contains(shapely.Point(map_to_scan(CLEAN_SCAN, (3000, 2800))))
    assert not area.contains(shapely.Point(map_to_scan(CLEAN_SCAN, (3700, 3200))))


def test_annotation_is_transferred_only_once_in_either_direction(inked_document, clean_document):
    transfer_all(inked_document, clean_document)
    assert "Already there: 2" in transfer_all(inked_document, clean_document)
    assert "Already there: 2" in transfer_all(clean_document, inked_document)
    assert len(inked_document) == 2


def test_paired_scan_is_found_after_the_directory_moves(clean_document, pair_directory):
    assert get_paired_scan(clean_document).open_slide(clean_document.slide).path == pair_directory / "inked.ndpi"


def test_replaced_paired_scan_is_rejected(clean_document, pair_directory):
    shutil.copyfile(pair_directory / "clean.ndpi", pair_directory / "inked.ndpi")
    with pytest.raises(CervixError, match="moved or replaced"):
        get_paired_scan(clean_document).open_slide(clean_document.slide)
