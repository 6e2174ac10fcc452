import numpy as np
import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.cells.point_segmentation import (
    apply_outlines,
    create_segmenter_at,
    get_cell_points,
    outline_points,
    segment_clicked_cell,
)
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.decisions import create_decision, find_decision
from napari_cervix.screening.findings import Finding
from tests.support.synthetic_cells import compute_dice

POSITIONS = {
    "intermediate": (400, 400),
    "high grade": (1600, 400),
    "background": (1600, 1100),
    "off slide": (-50, 9),
    "low grade": (1024, 400),
}
POINTS = {
    name: Annotation(shapely.Point(position), "HSIL", origin="model", note="own note")
    for name, position in POSITIONS.items()
}


def click_cell(slide, x, y):
    point = np.array([x, y], float)
    return segment_clicked_cell(create_segmenter_at(slide, point), point)


@pytest.fixture
def point_document(six_cell_slide):
    document = Document(six_cell_slide)
    document.put(list(POINTS.values()))
    return document


@pytest.fixture
def pending_pairs(point_document):
    return run_to_completion(outline_points(point_document.slide, get_cell_points(point_document)))


def test_click_on_cytoplasm_outlines_the_cell(six_cell_slide, six_cell_annotations):
    assert compute_dice(click_cell(six_cell_slide, 460, 420).outlines[0], six_cell_annotations[0]) > 0.9


def test_clicks_on_nucleus_and_cytoplasm_give_the_same_nucleus(six_cell_slide):
    from_cytoplasm = click_cell(six_cell_slide, 460, 420)
    from_nucleus = click_cell(six_cell_slide, *from_cytoplasm.centers[0])
    assert compute_dice(from_nucleus.nuclei[0], from_cytoplasm.nuclei[0]) > 0.99


def test_click_on_background_gives_no_cell(six_cell_slide):
    assert not click_cell(six_cell_slide, *POSITIONS["background"])


def test_point_becomes_an_outline_with_its_attributes(point_document, pending_pairs, six_cell_annotations):
    apply_outlines(point_document, pending_pairs)
    cell = point_document[POINTS["high grade"].id]
    assert (cell.label, cell.note, cell.origin) == ("HSIL", "own note", "model")
    assert compute_dice(cell.geometry, six_cell_annotations[2]) > 0.8


def test_points_without_a_nucleus_or_edited_meanwhile_are_skipped(point_document, pending_pairs):
    edited_point = POINTS["low grade"].replace_label("LSIL")
    point_document.put([edited_point])
    result = apply_outlines(point_document, pending_pairs)
    assert result.format_summary().startswith("Points outlined: 2. Left as points")
    assert list(point_document)[2:] == [POINTS["background"], POINTS["off slide"], edited_point]


def test_outlining_is_one_undo_step(point_document, pending_pairs):
    assert apply_outlines(point_document, pending_pairs).outlined_count == 3
    point_document.undo()
    assert list(point_document) == list(POINTS.values())


def test_outlined_cell_decides_only_the_finding_on_its_own_nucleus(textured_document):
    center = shapely.Point(500, 500)
    cell = Annotation(center.buffer(120), "NILM", nucleus=center.buffer(16))
    textured_document.put([cell])
    on_nucleus = Finding(505, 500, 0.9, "High grade")
    on_cytoplasm = Finding(580, 500, 0.9, "High grade")
    assert find_decision(on_nucleus, textured_document) == cell
    assert find_decision(on_cytoplasm, textured_document) is None
    assert create_decision(on_nucleus, "HSIL", textured_document).id == cell.id
