"""The further columns of a case list, and the category of a reference diagnosis."""

import pytest

from napari_cervix.annotations.case_list import format_case_counts, parse_reference_label
from tests.support.annotation_factories import open_document
from tests.support.worklist import apply_case_list, write_small_slides


@pytest.fixture
def store_columns(tmp_path):
    (path,) = write_small_slides(tmp_path, "a")

    def apply_and_read(text):
        apply_case_list(tmp_path, text)
        return open_document(path).metadata["case columns"]

    return apply_and_read


def test_further_columns_are_stored_under_their_headings(store_columns):
    text = "Slide;Patient;Cytology;Diagnosis;Âge;HPV+;HPV-;Empty\na;1;LSIL;CIN 1;041;16;18;\n"
    assert store_columns(text) == {"Diagnosis": "CIN 1", "Âge": "041", "HPV+": "16", "HPV-": "18"}


def test_later_list_adds_columns_and_an_empty_cell_keeps_its_value(store_columns):
    store_columns("slide,Age,HPV\na,41,pending\n")
    assert store_columns("slide,Age,HPV,Clinic\na,,16,East\n") == {"Age": "41", "HPV": "16", "Clinic": "East"}


def test_repeated_rows_and_headings_lose_no_value(store_columns):
    assert store_columns("slide,HPV,HPV\na,16,x\na,18,x\n") == {"HPV": "16; 18", "HPV (2)": "x"}


def test_summary_names_the_further_columns(tmp_path):
    write_small_slides(tmp_path, "a")
    assert format_case_counts(apply_case_list(tmp_path, "slide,Age,HPV\na,41,16\n")).endswith("columns: Age, HPV.")


@pytest.mark.parametrize(
    ("diagnosis", "expected"),
    [
        ("ascus", "ASC-US"),
        ("AGC + HSIL", "HSIL"),
        ("Atypical squamous cells, cannot exclude HSIL (ASC-H)", "ASC-H"),
        ("AGC, favour neoplastic", "AGC"),
        ("NILM, atrophy", "NILM"),
        ("Unsatisfactory", "Unsatisfactory"),
        ("NILM/ASC-US", None),
        ("no HSIL", None),
        ("negative", None),
        ("", None),
    ],
)
def test_reference_label(diagnosis, expected):
    assert parse_reference_label(diagnosis, {}) == expected


def test_nilm_on_an_unsatisfactory_slide_is_no_negative_reference():
    assert parse_reference_label("NILM", {"Adequacy": "inadequate"}) == "Unsatisfactory"
