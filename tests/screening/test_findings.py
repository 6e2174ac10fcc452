"""The table of findings, and its CSV file."""

import numpy as np
import pytest

from napari_cervix.screening.findings import Finding, FindingTable, read_findings, write_findings

FINDINGS = [Finding(5, 9, 0.25, "Low grade"), Finding(7, 2, 0.75, "High grade", -1), Finding(1, 3, 0.25, "Low grade")]


@pytest.fixture
def table():
    return FindingTable.from_findings(FINDINGS, np.arange(3)[:, None])


def test_highest_findings_are_ordered_by_score_then_position(table):
    assert list(table.select_highest(2)) == [FINDINGS[1], FINDINGS[2]]


def test_features_follow_their_rows(table):
    assert table.select_highest().features.ravel().tolist() == [1, 2, 0]


def test_index_finds_a_row(table):
    assert table.index(FINDINGS[2]) == 2


def test_finding_with_another_score_is_not_contained(table):
    assert FINDINGS[0]._replace(score=0.5) not in table


def test_features_must_have_a_row_per_finding():
    with pytest.raises(ValueError, match="2 rows, expected 3"):
        FindingTable.from_findings(FINDINGS, np.zeros((2, 1)))


def test_empty_data_frame_has_the_same_column_types(table):
    assert FindingTable.create_empty().to_data_frame().dtypes.equals(table.to_data_frame().dtypes)


def test_csv_round_trip_preserves_planes(table, tmp_path):
    write_findings(tmp_path / "findings.csv", table, has_planes=True)
    assert list(read_findings(tmp_path / "findings.csv")) == FINDINGS
