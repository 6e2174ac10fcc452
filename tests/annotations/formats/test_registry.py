import json
from operator import attrgetter

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import read_annotation_file, write_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.demo.synthetic.tiff_tags import RATIONAL, SLONG
from napari_cervix.geometry.shapes import create_polygon
from tests.support.fault_injection import ANNOTATION_SUFFIXES, NOTE, SAMPLE_ANNOTATIONS
from tests.support.slide_factories import create_background, write_slide

POLYGON_SUFFIXES = ".geojson", ".ndpa", ".asap.xml", ".xml"
SUFFIXES_WITH_HOLES = ".geojson", ".xml"
RANDOM_POLYGON = {"type": "Polygon", "coordinates": [np.random.default_rng(0).random((20_000, 2)).tolist()]}


@pytest.fixture
def slide(tmp_path):
    """A scan with pixels of 0.25 by 0.24 µm, offset from the center of the physical slide."""
    tags = {283: (RATIONAL, (10**7, 240)), 65422: (SLONG, 12_538_720), 65423: (SLONG, -96_063)}
    return open_slide(write_slide(tmp_path / "a.ndpi", create_background(1024, 512), 0.25, tags=tags))


def write_and_read(suffix, annotations, slide):
    """Return ``annotations`` after a round trip, sorted by label."""
    path = slide.path.with_suffix(suffix)
    write_annotation_file(path, annotations, slide)
    return sorted(read_annotation_file(path, slide), key=attrgetter("label"))


@pytest.mark.parametrize("suffix", POLYGON_SUFFIXES)
def test_round_trip_preserves_geometry_label_and_note(slide, suffix):
    originals = sorted(SAMPLE_ANNOTATIONS, key=attrgetter("label"))
    for original, imported in zip(originals, write_and_read(suffix, SAMPLE_ANNOTATIONS, slide), strict=True):
        expected = original.geometry
        if expected.area and suffix not in SUFFIXES_WITH_HOLES:
            expected = shapely.Polygon(expected.exterior)
        assert shapely.hausdorff_distance(expected, imported.geometry) < 0.5
        assert imported.geometry.area == pytest.approx(expected.area, 1e-3)
        assert (imported.label, imported.note) == (original.label, original.note)


@pytest.mark.parametrize("suffix", POLYGON_SUFFIXES)
def test_export_reports_lost_holes(slide, suffix):
    summary = write_annotation_file(slide.path.with_suffix(suffix), SAMPLE_ANNOTATIONS, slide).format_summary()
    assert ("holes (1)" in summary) == (suffix not in SUFFIXES_WITH_HOLES)


def test_csv_export_reports_lost_outlines(slide):
    result = write_annotation_file(slide.path.with_suffix(".csv"), SAMPLE_ANNOTATIONS, slide)
    assert "outlines (3)" in result.format_summary()


def test_csv_round_trip_preserves_text_that_resembles_a_formula(slide):
    assert NOTE in [annotation.note for annotation in write_and_read(".csv", SAMPLE_ANNOTATIONS, slide)]
    assert f"\"'{NOTE[:4]}" in slide.path.with_suffix(".csv").read_text()


@pytest.mark.parametrize("suffix", ANNOTATION_SUFFIXES)
def test_second_import_adds_nothing(slide, suffix):
    imported = write_and_read(suffix, SAMPLE_ANNOTATIONS, slide)
    document = Document(slide)
    assert import_annotations(document, imported).added_count == len(SAMPLE_ANNOTATIONS)
    assert import_annotations(document, imported).added_count == 0


@pytest.mark.parametrize("suffix", ANNOTATION_SUFFIXES)
def test_import_of_own_export_adds_nothing(slide, suffix):
    document = Document(slide)
    document.put(SAMPLE_ANNOTATIONS)
    assert import_annotations(document, write_and_read(suffix, SAMPLE_ANNOTATIONS, slide)).added_count == 0


def test_import_with_a_new_note_is_added(slide):
    document = Document(slide)
    document.put(SAMPLE_ANNOTATIONS)
    existing = SAMPLE_ANNOTATIONS[0]
    assert import_annotations(document, [Annotation(existing.geometry, existing.label, note="new")]).added_count == 1


@pytest.mark.parametrize("suffix", POLYGON_SUFFIXES)
def test_round_trip_preserves_any_polygon_and_note(slide, suffix):
    coordinates = st.integers(0, 10**4).map(lambda value: value * 3.1)
    notes = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=12)

    @given(st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=9), notes)
    def check_round_trip(vertices, note):
        polygon = create_polygon(np.array(vertices)).convex_hull
        if polygon.area > 100:
            (imported,) = write_and_read(suffix, [Annotation(polygon, "LSIL", note=note)], slide)
            assert shapely.hausdorff_distance(polygon, imported.geometry) < 0.5
            assert imported.note == note

    check_round_trip()


@pytest.mark.parametrize("suffix", [".geojson", ".ndpa", ".csv"])
def test_round_trip_preserves_focal_planes(focal_stack_path, suffix):
    annotations = [Annotation(shapely.Point(9, 9), f"cell {index}", plane=index - 1) for index in range(3)]
    imported = write_and_read(suffix, annotations, open_slide(focal_stack_path))
    assert [annotation.plane for annotation in imported] == [-1, 0, 1]


def test_ndpa_coordinates_are_relative_to_the_slide_center_and_ignore_the_camera(slide, tmp_path):
    path = tmp_path / "a.ndpa"
    path.write_text(
        """<annotations><ndpviewstate id="1"><title>view only</title><x>1</x><y>2</y></ndpviewstate>
        <ndpviewstate id="2"><title>hsil </title><x>5</x><y>5</y><annotation type="circle" color="#FF0000">
        <x>12563720</x><y>-120063</y><radius>6000</radius></annotation></ndpviewstate></annotations>"""
    )
    (circle,) = read_annotation_file(path, slide)
    assert (circle.label, circle.shape_type) == ("HSIL", "ellipse")
    assert circle.geometry.bounds == pytest.approx((612 - 24, 156 - 25, 612 + 24, 156 + 25), abs=0.01)


@pytest.mark.parametrize(
    ("filename", "content", "cause"),
    [
        ("a.csv", "x;y\n1.234;5\n", "thousands separator"),
        ("a.csv", "x,y\n1,2\n3,\n", "wrong number on line 3"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations/>', "document type"),
        ("a.xml", "<html/>", "not NDP.view's"),
        ("a.xml", "<Annotations>" + "<a>" * 10**5, "not a well-formed XML"),
        ("a.xml", '<Annotations><Annotation><Region><V X="1"/></Region></Annotation></Annotations>', "wrong number"),
        ("a.json", json.dumps(RANDOM_POLYGON), "crosses itself too often"),
    ],
    ids=["ambiguous number", "empty cell", "doctype", "other XML", "deep XML", "missing Y", "self-intersections"],
)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, filename, content, cause):
    path = tmp_path / filename
    path.write_text(content)
    with pytest.raises(CervixError, match=f"{filename}.*{cause}"):
        read_annotation_file(path)


@pytest.mark.realdata
def test_xml_files_of_other_tools_are_read(data_directory):
    aperio, boxes, splines = map(read_annotation_file, sorted(data_directory.glob("annotations/*.xml")))
    assert len(aperio) == 4
    assert aperio[0].label == "CaP"
    assert aperio[0].geometry.area == pytest.approx(29046449.6, 0.01), "the area that ImageScope states"
    assert boxes[0].shape_type == "box"
    assert boxes[0].geometry.bounds[:2] == (6513.42529, 20190.4805)
    assert (splines[0].label, splines[0].category) == ("malignant", "excluded")
