import json

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import read_annotation_file, write_annotation_file
from tests.support.annotation_factories import open_document

POLYGON_WITH_HOLE = shapely.box(10, 10, 90.25, 90).difference(shapely.box(30, 30, 50, 50))


def create_feature(geometry=POLYGON_WITH_HOLE, label="LSIL", **classification):
    properties = {"objectType": "annotation", "classification": {"name": label, **classification}}
    return {"type": "Feature", "geometry": shapely.geometry.mapping(geometry), "properties": properties}


@pytest.fixture
def input_path(tmp_path):
    features = [create_feature(label="Koilocyte <b>é", color=[1, 2, 3]), create_feature(shapely.Point(5.5, 7), "hsil ")]
    path = tmp_path / "in.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_import_command_reports_added_and_duplicate_counts(textured_slide_path, input_path, run_cli):
    assert "added: 2" in run_cli("annotations", "import", textured_slide_path, input_path)[1]
    assert "added: 0. Already there: 2" in run_cli("annotations", "import", textured_slide_path, input_path)[1]
    assert [annotation.category for annotation in open_document(textured_slide_path)] == ["excluded", "abnormal"]


def test_import_and_export_preserve_holes_labels_and_colors(textured_slide_path, input_path, tmp_path, run_cli):
    output_path = tmp_path / "out.GeoJSON"
    run_cli("annotations", "import", textured_slide_path, input_path)
    assert run_cli("annotations", "export", textured_slide_path, output_path)[0] == 0
    polygon, point = json.loads(output_path.read_bytes())["features"]
    assert shapely.geometry.shape(polygon["geometry"]).equals_exact(POLYGON_WITH_HOLE, 0)
    assert polygon["properties"]["classification"] == {"name": "Koilocyte <b>é", "color": [1, 2, 3]}
    assert point["geometry"]["coordinates"] == [5.5, 7]
    assert point["properties"]["classification"]["name"] == "HSIL"


def test_any_polygon_is_exported_valid_and_imported_unchanged(tmp_path):
    path = tmp_path / "a.geojson"
    coordinates = st.integers(0, 10**7).map(lambda value: value / 97)

    @given(st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=12), st.text())
    def check_round_trip(vertices, note):
        write_annotation_file(path, [Annotation(shapely.Polygon(vertices), "LSIL", note=note)])
        exported = shapely.geometry.shape(json.loads(path.read_bytes())["features"][0]["geometry"])
        assert exported.is_valid
        for imported in read_annotation_file(path):
            assert (imported.geometry.area, imported.note) == (exported.area, note)

    check_round_trip()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_in_another_encoding_reads_the_same(tmp_path, encoding):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([create_feature()], indent=1), encoding, newline="\r\n")
    assert read_annotation_file(path)[0].geometry == POLYGON_WITH_HOLE


@pytest.mark.parametrize(
    "content",
    ["", "{", "[" * 10**5, '{"a": 1}', json.dumps([create_feature(), {"type": "Point", "coordinates": [1e999, 0]}])],
    ids=["empty", "truncated", "deeply nested", "other JSON", "one invalid shape"],
)
def test_invalid_file_is_named_and_adds_nothing(textured_slide_path, tmp_path, run_cli, content):
    path = tmp_path / "invalid.geojson"
    path.write_text(content)
    exit_code, _, stderr = run_cli("annotations", "import", textured_slide_path, path)
    assert exit_code == 1
    assert stderr.startswith(str(path))
    assert stderr.count("\n") == 1
    assert len(open_document(textured_slide_path)) == 0


def test_any_json_gives_valid_annotations_or_a_cervix_error(tmp_path):
    path = tmp_path / "a.json"
    keywords = st.sampled_from(
        ["type", "Feature", "Polygon", "Point", "geometry", "coordinates", "properties", "color"]
    )
    values = st.recursive(
        st.none() | st.floats() | keywords,
        lambda children: st.lists(children, max_size=3) | st.dictionaries(keywords, children),
    )

    @given(values, st.sampled_from(["geometry", "properties", "nucleusGeometry"]))
    def check_value(value, key):
        path.write_text(json.dumps(create_feature() | {key: value}))
        try:
            assert all(annotation.geometry.is_valid for annotation in read_annotation_file(path))
        except CervixError as error:
            assert str(path) in str(error)

    check_value()


def test_measurement_export_preserves_focal_planes(focal_stack_path, tmp_path, run_cli):
    document = open_document(focal_stack_path)
    document.put(Annotation(shapely.Point(9, 9), "LSIL", plane=plane) for plane in (0, 1))
    assert run_cli("annotations", "measure", focal_stack_path, tmp_path / "a.geojson")[0] == 0
    assert [annotation.plane for annotation in read_annotation_file(tmp_path / "a.geojson", document.slide)] == [0, 1]


@pytest.mark.realdata
def test_files_of_other_tools_keep_their_areas_and_labels(data_directory, tmp_path):
    paths = sorted((data_directory / "annotations").rglob("*.geojson"))
    assert paths
    for path in paths:
        originals = read_annotation_file(path)
        assert originals, path
        write_annotation_file(tmp_path / "a.geojson", originals)
        imported = read_annotation_file(tmp_path / "a.geojson")
        expected = [(annotation.geometry.area, annotation.label) for annotation in originals]
        assert [(annotation.geometry.area, annotation.label) for annotation in imported] == expected
