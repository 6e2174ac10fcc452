import shutil

import pytest

from napari_cervix import CervixError
from napari_cervix.datasets.detection.loading import load_detection_splits
from napari_cervix.datasets.readers.cric import TABLE_FILENAME, read_cric
from napari_cervix.jobs.job import run_to_completion

HEADER = "image_id,image_filename,bethesda_system,nucleus_x,nucleus_y\n"


def read_cric_rows(directory):
    return [(image.path, image.group, image.points.tolist(), image.labels) for image in read_cric(directory)]


@pytest.fixture(scope="module")
def cric_splits(data_directory, tmp_path_factory):
    """Every third training image keeps the tests quick, and still gives most groups several images."""
    source_directory = data_directory / "cric"
    directory = tmp_path_factory.mktemp("cric")
    filenames = {image.path.name for image in read_cric(source_directory / "train")[::3]}
    header, *rows = (source_directory / "train" / TABLE_FILENAME).read_text().splitlines()
    selected_rows = [row for row in rows if filenames.intersection(row.split(","))]
    (directory / "train").mkdir()
    (directory / "train" / TABLE_FILENAME).write_text("\n".join([header, *selected_rows]))
    (directory / "train" / "images").symlink_to(source_directory / "train" / "images")
    (directory / "test").symlink_to(source_directory / "test")
    return run_to_completion(load_detection_splits([directory], None, 0, None))


@pytest.mark.realdata
def test_train_and_test_directories_share_no_group(data_directory):
    train_images = read_cric(data_directory / "cric" / "train")
    test_images = read_cric(data_directory / "cric" / "test")
    assert len(train_images) == 239
    assert {image.group for image in train_images}.isdisjoint(image.group for image in test_images)


@pytest.mark.realdata
def test_detection_splits_share_no_group(cric_splits):
    groups = [{sample.group for sample in split} for split in (cric_splits.train, cric_splits.val, cric_splits.test)]
    assert sum(map(len, groups)) == len(set.union(*groups))


@pytest.mark.realdata
def test_test_directory_becomes_the_test_split(cric_splits):
    assert len(cric_splits.test) == 83


@pytest.mark.realdata
@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,,,,,\r\n",
        lambda text: text.replace(",", ";"),
        lambda text: "My cells\n\n" + text.replace(",", "\t").replace("bethesda_system", " Bethesda_System"),
    ],
    ids=["bom-and-crlf", "semicolons", "title-and-tabs"],
)
def test_table_reads_the_same_in_any_csv_dialect(data_directory, tmp_path, reformat):
    table_path = tmp_path / TABLE_FILENAME
    shutil.copy(data_directory / "cric" / "train" / TABLE_FILENAME, table_path)
    expected_rows = read_cric_rows(tmp_path)
    table_path.write_text(reformat(table_path.read_text()), newline="")
    assert read_cric_rows(tmp_path) == expected_rows


def test_unknown_class_is_named_with_its_line(tmp_path):
    (tmp_path / TABLE_FILENAME).write_text(HEADER + "1,a.png,HSLI,1,2\n")
    with pytest.raises(CervixError, match="line 2: 'HSLI'"):
        read_cric(tmp_path)


def test_thousands_separator_is_not_read_as_a_decimal_comma(tmp_path):
    (tmp_path / TABLE_FILENAME).write_text(HEADER.replace(",", ";") + "1;a.png;HSIL;1,113;2\n")
    with pytest.raises(CervixError, match=r"on line 2.*thousands separator"):
        read_cric(tmp_path)
