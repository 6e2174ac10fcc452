import pandas as pd
import pytest
import shapely

from napari_cervix import CervixError, add_annotations, read_annotations

POINTS = pd.DataFrame({"x": [10.5, 200], "y": [20, 300], "label": ["HSIL", "nilm"]})


def test_points_are_stored_with_canonical_labels(textured_slide_path):
    assert add_annotations(textured_slide_path, POINTS) == 2
    rows = read_annotations(textured_slide_path)[["x", "y", "label"]].to_numpy().tolist()
    assert rows == [[10.5, 20, "HSIL"], [200, 300, "NILM"]]


def test_geometries_and_optional_columns_are_stored(textured_slide_path):
    columns = {
        "geometry": [shapely.box(0, 0, 90, 90), shapely.Point(5, 5)],
        "nucleus": [shapely.box(30, 30, 50, 50), None],
        "label": ["LSIL", "NILM"],
        "note": ["A note", None],
    }
    add_annotations(textured_slide_path, pd.DataFrame(columns))
    stored = read_annotations(textured_slide_path)
    assert {name: stored[name].tolist() for name in columns} == columns | {"note": ["A note", ""]}


def test_duplicates_are_not_added(textured_slide_path):
    add_annotations(textured_slide_path, POINTS)
    assert add_annotations(textured_slide_path, read_annotations(textured_slide_path)) == 0


def test_file_is_imported(textured_slide_path, tmp_path):
    POINTS.to_csv(tmp_path / "points.csv", index=False)
    assert add_annotations(textured_slide_path, tmp_path / "points.csv") == 2


def test_slide_without_annotations_gives_the_columns(textured_slide_path):
    assert {"x", "y", "label", "geometry"} <= set(read_annotations(textured_slide_path).columns)


@pytest.mark.parametrize(
    ("table", "expected_cause"),
    [
        (POINTS.drop(columns="label"), "no column 'label'"),
        (POINTS.drop(columns="y"), "neither a column 'geometry' nor"),
        (POINTS.assign(x=[1, float("nan")]), "coordinate"),
        (POINTS.assign(x=[1, "left"]), "coordinate"),
        (POINTS.assign(geometry=["POINT (1 2)", None]), "not a shapely geometry"),
        (POINTS.assign(plane=[0.5, 0]), "not an integer"),
    ],
)
def test_invalid_table_adds_nothing(textured_slide_path, table, expected_cause):
    with pytest.raises(CervixError, match=expected_cause):
        add_annotations(textured_slide_path, table)
    assert read_annotations(textured_slide_path).empty
