"""The worklist's columns, sorting and filter, with and without blind reading."""

import pytest

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.review_progress import record_viewed_tiles
from napari_cervix.screening.worklist.columns import INTERPRETATION, READER, list_columns
from napari_cervix.screening.worklist.entries import arrange_entries, read_worklist_entry
from napari_cervix.screening.worklist.query import WorklistQuery
from napari_cervix.slide.slide import Slide
from tests.support.sign_out import HSIL, sign_result
from tests.support.worklist import write_stored_run, write_worklist_directory


@pytest.fixture(scope="module")
def shared_paths(tmp_path_factory):
    return write_worklist_directory(tmp_path_factory.mktemp("slides"))


def select_names(paths, blind_reader="", **query_fields):
    entries = arrange_entries(map(read_worklist_entry, paths), blind_reader)
    selected = WorklistQuery(**query_fields).select_entries(entries, list_columns(entries, bool(blind_reader)))
    return "".join(entry.path.stem for entry in selected)


def test_highest_score_is_first_by_default(shared_paths):
    assert select_names(shared_paths) == "bcad"


@pytest.mark.parametrize(
    ("title", "ascending", "descending"),
    [
        ("Patient", "cbad", "abcd"),
        ("Reference", "acbd", "bcad"),
        ("Score", "acbd", "bcad"),
        ("Interpretation", "abcd", "bacd"),
        ("Status", "dcba", "bacd"),
        ("Age", "abcd", "cbad"),
    ],
)
def test_column_sorts_by_meaning_with_empty_cells_last(shared_paths, title, ascending, descending):
    assert select_names(shared_paths, sort_title=title) == ascending
    assert select_names(shared_paths, sort_title=title, is_descending=True) == descending


@pytest.mark.parametrize(("text", "expected"), [("p9", "b"), ("sil", "bc"), ("sil 41", "b"), ("negative", "a")])
def test_filter_matches_every_word(shared_paths, text, expected):
    assert select_names(shared_paths, text=text) == expected


@pytest.mark.parametrize(("status", "expected"), [("new", "d"), ("in review", "c"), ("signed", "ba")])
def test_filter_by_status(shared_paths, status, expected):
    assert select_names(shared_paths, status=status) == expected


@pytest.mark.parametrize("title", ["", "Reference", "Score", "Screening", "Age"])
def test_blind_order_is_by_name_whatever_hidden_column_is_sorted(shared_paths, title):
    assert select_names(shared_paths, "Rao", sort_title=title, is_descending=True) == "abcd"


@pytest.mark.parametrize("text", ["HSIL", "LSIL", "0.9", "41", "Lee", "unchecked"])
def test_blind_filter_matches_no_hidden_value(shared_paths, text):
    assert select_names(shared_paths, "Rao", text=text) == ""


def test_blind_status_counts_only_own_work(shared_paths):
    assert select_names(shared_paths, "rao", status="new") == "bcd"
    assert select_names(shared_paths, "Lee", status="in review") == "c"


def test_viewed_tiles_put_a_slide_in_review(tmp_path):
    *_, path = write_worklist_directory(tmp_path)
    record_viewed_tiles(Document(Slide(path), "Rao"), [(1, 1)])
    assert [select_names([path], reader, status="in review") for reader in ("", "Rao", "Lee")] == ["d", "d", ""]


def test_score_sort_keeps_models_apart(tmp_path):
    paths = write_worklist_directory(tmp_path)
    write_stored_run(Slide(paths[3]), 0.3, model_id="z")
    assert select_names(paths, sort_title="Score") == "acbd"


def test_differing_interpretations_are_all_shown(tmp_path):
    path, *_ = write_worklist_directory(tmp_path)
    sign_result(Document(Slide(path)), HSIL, "Lee")
    entry = read_worklist_entry(path)
    pairs = zip(READER.get_value(entry).split(" / "), INTERPRETATION.get_value(entry).split(" / "), strict=True)
    assert dict(pairs) == {"Rao": "NILM", "Lee": "HSIL"}


def test_corrupt_store_is_not_shown_as_new(tmp_path):
    path, *_ = write_worklist_directory(tmp_path)
    (tmp_path / "a.ndpi.cervix" / "annotations.sqlite").write_bytes(b"x" * 4096)
    entry = read_worklist_entry(path)
    assert (entry.status, entry.screening.slide_score) == ("unreadable", 0.2)
    assert "annotations.sqlite" in str(entry.error)
