import pytest

from tests.support.annotation_factories import create_point, open_document

FIRST_LABELS = ["HSIL", "HSIL", "LSIL", "NILM", "HSIL", "NILM"]
SECOND_LABELS = ["HSIL", "LSIL", "LSIL", "NILM"]


@pytest.fixture
def blind_document(textured_document):
    textured_document.put([create_point(200 * index, label=label) for index, label in enumerate(FIRST_LABELS)])
    return open_document(textured_document.slide.path, "Second")


@pytest.fixture
def comparison_output(blind_document, run_cli):
    blind_document.put([create_point(200 * index + 9, label=label) for index, label in enumerate(SECOND_LABELS)])
    _, stdout, _ = run_cli("annotations", "compare", blind_document.slide.path, "second")
    return stdout


def test_blind_reader_does_not_see_other_annotations(blind_document):
    assert len(blind_document) == 0


def test_comparison_lists_the_disagreements(comparison_output):
    assert "LSIL / HSIL" in comparison_output
    assert "not marked / HSIL" in comparison_output
    assert "Disagreements: 2." in comparison_output


def test_comparison_reports_cohens_kappa(comparison_output):
    # The observed agreement is 4/6 where 11/36 is expected by chance, and 3/4 where 5/16 is expected.
    assert "0.52 over the 6" in comparison_output
    assert "0.64 over the 4" in comparison_output
