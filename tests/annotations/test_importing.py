"""An import takes only this slide's rows, and only cells that are not stored yet."""

import pytest
import shapely

from napari_cervix import CervixError
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import read_annotation_file, write_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.cells.point_segmentation import apply_outlines, get_cell_points, outline_points
from napari_cervix.jobs.job import run_to_completion
from tests.support.fault_injection import ANNOTATION_SUFFIXES

CELL = Annotation(shapely.box(0, 0, 200, 200), "HSIL", nucleus=shapely.box(80, 80, 120, 120))


def read_rows(slide, column, names):
    path = slide.path.with_name("points.csv")
    path.write_text(f"x,y,{column}\n" + "".join(f"{index},5,{name}\n" for index, name in enumerate(names)))
    return read_annotation_file(path, slide)


def create_point(x, y, label="HSIL"):
    return Annotation(shapely.Point(x, y), label)


@pytest.mark.parametrize("column", ["slide", "Image", "Slide ID", "filename"])
def test_table_of_another_slide_is_refused(textured_document, column):
    with pytest.raises(CervixError, match=r"points.csv .* is 'other.ndpi', expected 'textured.ndpi'"):
        read_rows(textured_document.slide, column, ["other.ndpi"] * 2)


@pytest.mark.parametrize("name", ["", "TEXTURED", r"D:\scans\textured.ndpi", "textured.ndpi - Series 1"])
def test_table_of_this_slide_is_imported(textured_document, name):
    assert len(read_rows(textured_document.slide, "slide", [name] * 2)) == 2


def test_slide_named_only_on_first_row_applies_to_all_rows(textured_document):
    assert len(read_rows(textured_document.slide, "slide", ["textured", "", ""])) == 3


def test_row_without_slide_among_several_slides_is_refused(textured_document):
    with pytest.raises(CervixError, match="no slide on line 3"):
        read_rows(textured_document.slide, "slide", ["textured", "", "other"])


def test_outlined_points_are_not_imported_again_in_any_format(six_cell_slide, six_cell_annotations, tmp_path):
    centers = [cell.centroid for cell in six_cell_annotations[:3]]
    points = [create_point(center.x + 4, center.y - 3) for center in centers]
    document = Document(six_cell_slide)
    import_annotations(document, points)
    apply_outlines(document, run_to_completion(outline_points(six_cell_slide, get_cell_points(document))))
    assert get_cell_points(document) == []
    for suffix in ANNOTATION_SUFFIXES:
        path = tmp_path / f"points{suffix}"
        write_annotation_file(path, points, six_cell_slide)
        assert import_annotations(document, read_annotation_file(path, six_cell_slide)).added_count == 0, suffix


def test_point_just_outside_its_nucleus_is_a_duplicate(textured_document):
    textured_document.put([CELL])
    assert import_annotations(textured_document, [create_point(126, 100)]).added_count == 0


@pytest.mark.parametrize("own_point", [create_point(100, 100), create_point(110, 95)])
def test_point_of_touching_nucleus_is_added(textured_document, own_point):
    textured_document.put([CELL])
    neighbor = create_point(126, 100)
    import_annotations(textured_document, [neighbor, own_point])
    assert {annotation.id for annotation in textured_document} == {CELL.id, neighbor.id}


@pytest.mark.parametrize("point", [create_point(160, 160), create_point(110, 95, "LSIL")])
def test_point_in_cytoplasm_or_with_another_label_is_added(textured_document, point):
    textured_document.put([CELL])
    assert import_annotations(textured_document, [point]).added_count == 1


def test_import_reports_annotations_off_the_slide(textured_document):
    result = import_annotations(textured_document, [CELL, create_point(9e4, 0)])
    assert "Off the slide, but kept: 1" in result.format_summary()


def test_import_is_one_undo_step(textured_document):
    import_annotations(textured_document, [CELL, create_point(9e4, 0)])
    textured_document.undo()
    assert len(textured_document) == 0
