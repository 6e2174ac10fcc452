"""What must hold before a result without an abnormality is signed."""

import pytest

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import list_interpretations
from napari_cervix.errors import CervixError
from napari_cervix.screening.sign_out.run_evidence import RunEvidence
from tests.support.sign_out import HSIL, NILM, UNSATISFACTORY, add_cell, sign_result


@pytest.mark.parametrize("flag", ["partial", "unfocused", "scanty", "unfamiliar"])
def test_nilm_requires_acknowledged_flags(textured_document, flag):
    evidence = RunEvidence(flags=(flag,))
    with pytest.raises(CervixError, match=f"acknowledge.*{flag.capitalize()}"):
        sign_result(textured_document, NILM, evidence=evidence)
    assert sign_result(textured_document, NILM, evidence=evidence, acknowledged_flags=(flag,)).flags == (flag,)


def test_abnormal_result_requires_no_acknowledgement(textured_document):
    assert sign_result(textured_document, HSIL, evidence=RunEvidence(flags=("scanty",))).version == 1


@pytest.mark.parametrize("result", [NILM, UNSATISFACTORY])
@pytest.mark.parametrize("author", [{}, {"author": "a. rao"}], ids=["login name", "signer's name"])
def test_own_abnormal_cell_cannot_be_overruled(textured_document, result, author):
    cell = add_cell(textured_document, "ASC-US", **author)
    with pytest.raises(CervixError, match="You labelled a cell ASC-US"):
        sign_result(textured_document, result, confirmed_annotation_ids=frozenset([cell.id]))
    assert list_interpretations(textured_document.metadata) == []


@pytest.mark.parametrize("author", ["B", ""])
def test_other_readers_abnormal_cell_requires_confirmation(textured_document, author):
    cell = add_cell(textured_document, "HSIL", author=author)
    with pytest.raises(CervixError, match="Confirm NILM"):
        sign_result(textured_document, NILM)
    assert sign_result(textured_document, NILM, confirmed_annotation_ids=frozenset([cell.id])).overruled_cell_count == 1


def test_cell_labeled_in_another_window_is_considered(textured_document):
    add_cell(Document(textured_document.slide), "HSIL")
    with pytest.raises(CervixError, match="You labelled"):
        sign_result(textured_document, NILM)


def test_blind_reader_is_not_told_of_other_cells(textured_document):
    add_cell(textured_document, "HSIL")
    signed = sign_result(Document(textured_document.slide, "B"), NILM, reader="B")
    assert (signed.is_blind, signed.overruled_cell_count) == (True, 0)


def test_name_is_required(textured_document):
    with pytest.raises(CervixError, match="name"):
        sign_result(textured_document, NILM, reader=" ")
