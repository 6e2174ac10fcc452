import openpyxl
import pytest

from napari_cervix import open_slide
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.readers.image_folder import read_image_folder
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys, find_rescans
from tests.support.slide_factories import create_texture, write_slide
from tests.support.synthetic_datasets import write_class_directories


@pytest.fixture
def slide_paths(tmp_path):
    return [write_slide(tmp_path / f"slide{seed}.ndpi", create_texture(512, 512, seed)) for seed in range(2)]


def count_groups(slide_paths):
    origins = [SlideOrigin.from_document(Document(open_slide(path))) for path in slide_paths]
    return len(set(compute_group_keys(origins)))


@pytest.mark.parametrize(
    ("patient_ids", "expected_count"),
    [(("0", "0"), 1), (("000", "0"), 1), (("12.0", "012"), 1), (("0", "10"), 2), (("-", "-"), 2)],
)
def test_slides_are_grouped_by_patient_id(slide_paths, patient_ids, expected_count):
    for path, patient_id in zip(slide_paths, patient_ids, strict=True):
        Document(open_slide(path)).set_patient_id(patient_id)
    assert count_groups(slide_paths) == expected_count


def test_number_zero_in_a_workbook_is_a_patient_id(slide_paths, tmp_path, run_cli):
    workbook = openpyxl.Workbook()
    for row in (("slide", "patient"), ("slide0", 0), ("slide1", "000")):
        workbook.active.append(row)
    workbook.save(tmp_path / "cases.xlsx")
    status, _, _ = run_cli("cases", tmp_path / "cases.xlsx", *slide_paths, "--apply")
    assert status == 0
    assert count_groups(slide_paths) == 1


def test_patient_directories_that_differ_in_leading_zeros_are_one_group(tmp_path):
    write_class_directories(tmp_path, patient_count=1)
    (tmp_path / "normal" / "patient0").rename(tmp_path / "normal" / "0")
    (tmp_path / "abnormal" / "patient0").rename(tmp_path / "abnormal" / "000")
    assert len({sample.group for sample in read_image_folder(tmp_path, None).samples}) == 1


def test_no_slides_give_no_groups():
    assert compute_group_keys([]) == []
    assert len(find_rescans([], [])) == 0
