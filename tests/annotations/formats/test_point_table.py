import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import open_slide
from napari_cervix.annotations.formats.registry import read_annotation_file


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("x,y,label\n1200.5,34,ASCUS\n7,8.25,Zoë\n", "utf-8"),
        ("Marks of Monday\r\n\r\nLabel ; X ; Y\r\nasc us;1.200,5;34\r\n;;\r\nZoë;7;8,25\r\n", "utf-8-sig"),
        ('Centroid X px\tCentroid Y px\tClass\r"1,200.5"\t34\tAsc-Us\r7\t8.25\tZoë', "utf-16"),
        ("sep=;\nX (px);Y (px);Label\n1 200,5;34;ASC_US\n7;8,25;Zoë\n", "utf-8"),
    ],
)
def test_table_reads_the_same_in_any_dialect(tmp_path, content, encoding):
    path = tmp_path / "a.CSV"
    path.write_bytes(content.encode(encoding))
    points = [(point.geometry.x, point.geometry.y, point.label) for point in read_annotation_file(path)]
    assert points == [(1200.5, 34, "ASC-US"), (7, 8.25, "Zoë")]


def test_table_of_several_images_gives_only_the_points_of_this_slide(textured_slide_path, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Image,x,y\nb.ndpi,1,1\nTextured.ndpi,2,2\n")
    assert [point.geometry.x for point in read_annotation_file(path, open_slide(textured_slide_path))] == [2]


def test_any_utf8_label_is_read_unchanged(tmp_path):
    path = tmp_path / "a.csv"

    @given(st.text("ëöéçô宫颈Жñ🙂ab", min_size=1, max_size=20))
    def check_label(label):
        path.write_text(f"x,y,label,note\n1,2,{label},Zoë\n", "utf-8")
        assert [(point.label, point.note) for point in read_annotation_file(path)] == [(label, "Zoë")]

    check_label()
