"""The ``worklist`` command."""

import csv

import openpyxl
import pytest

from tests.support.worklist import apply_case_list, write_worklist_directory

SPECIAL_CASE_LIST = "slide,patient,=Note,Status\nd,Müller,=1+1,#N/A\nc,,a\x07b,\n"


@pytest.fixture
def directory(tmp_path):
    write_worklist_directory(tmp_path)
    return tmp_path


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_the_columns_in_worklist_order(directory, run_cli):
    assert run_cli("worklist", directory, "--out", directory / "list.csv")[0] == 0
    rows = read_csv_rows(directory / "list.csv")
    titles = "Slide", "Patient", "Reference", "Score", "Interpretation", "Status", "Age", "Reader"
    assert [[row[title] for title in titles] for row in rows] == [
        ["b.ndpi", "P9", "HSIL", "0.9", "HSIL", "signed", "41", "Lee"],
        ["c.ndpi", "007", "LSIL", "0.4", "", "in review", "100", ""],
        ["a.ndpi", "P10", "NILM", "0.2", "NILM", "signed", "9", "Rao"],
        ["d.ndpi", "", "", "", "", "new", "", ""],
    ]


def test_csv_escapes_formulas_in_cells_and_headings(directory, run_cli):
    apply_case_list(directory, SPECIAL_CASE_LIST)
    run_cli("worklist", directory, "--out", directory / "list.csv")
    row = read_csv_rows(directory / "list.csv")[-1]
    assert (row["'=Note"], row["Patient"]) == ("'=1+1", "Müller")


def test_xlsx_stores_text_as_text_and_the_score_as_a_number(directory, run_cli):
    apply_case_list(directory, SPECIAL_CASE_LIST)
    run_cli("worklist", directory, "--out", directory / "list.xlsx")
    header, *rows = openpyxl.load_workbook(directory / "list.xlsx").active.iter_rows()
    _, c, _, d = ({title.value: cell.value for title, cell in zip(header, row, strict=True)} for row in rows)
    assert (c["Patient"], c["Score"], c["=Note"]) == ("007", 0.4, "a\N{REPLACEMENT CHARACTER}b")
    assert (d["=Note"], d["Status (case list)"], d["Status"]) == ("=1+1", "#N/A", "new")
    assert {cell.data_type for row in (header, *rows) for cell in row} == {"s", "n"}


def test_existing_file_is_never_replaced(directory, run_cli):
    content = (directory / "cases.csv").read_bytes()
    _, stdout, _ = run_cli("worklist", directory, "--out", directory / "cases.csv")
    assert (directory / "cases.csv").read_bytes() == content
    assert str(directory / "cases-2.csv") in stdout
    assert len(read_csv_rows(directory / "cases-2.csv")) == 4


def test_blind_export_has_only_the_readers_own_work_in_name_order(directory, run_cli):
    run_cli("worklist", directory, "--out", directory / "list.csv", "--blind-reader", "Rao")
    rows = read_csv_rows(directory / "list.csv")
    assert [[value for title, value in row.items() if value and title != "Signed"] for row in rows] == [
        ["a.ndpi", "P10", "NILM", "signed", "Rao"],
        ["b.ndpi", "P9", "new"],
        ["c.ndpi", "007", "new"],
        ["d.ndpi", "new"],
    ]


def test_unreadable_slide_is_listed_and_fails_the_command(directory, run_cli):
    (directory / "e.ndpi").touch()
    status, _, stderr = run_cli("worklist", directory, "--out", directory / "list.csv")
    assert status == 1
    assert "e.ndpi" in stderr
    assert ("e.ndpi", "unreadable") in [(row["Slide"], row["Status"]) for row in read_csv_rows(directory / "list.csv")]


def test_unknown_suffix_is_refused(tmp_path, run_cli):
    status, _, stderr = run_cli("worklist", tmp_path, "--out", tmp_path / "list.xls")
    assert status == 1
    assert ".xlsx or .csv" in stderr
