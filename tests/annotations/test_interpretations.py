"""Interpretations are stored per reader and version, and training uses them only without a reference."""

from dataclasses import replace

import pytest

from napari_cervix.annotations import bethesda
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import (
    encode_interpretation,
    list_current_interpretations,
    list_interpretations,
)
from napari_cervix.annotations.metadata import DIAGNOSIS
from napari_cervix.annotations.review_progress import count_viewed_tiles, get_review_status, record_viewed_tiles
from napari_cervix.errors import CervixError, NewerFormatError
from tests.support.sign_out import HSIL, NILM, UNSATISFACTORY, add_cell, sign_result

STORED_VALUE = {
    "format": 1,
    "reader": "A. Rao",
    "signed_at": "2027-01-08T13:00:00+05:30",
    "version": 2,
    "result": {
        "specimen_type": "liquid-based",
        "adequacy": "zone-absent",
        "obscuring_factors": ["blood"],
        "unsatisfactory_reason": "scanty",
        "is_nilm": True,
        "squamous": "HSIL",
        "glandular": "AIS",
        "has_other_malignancy": True,
        "has_endometrial_cells": True,
        "organisms": ["candida"],
        "non_neoplastic_findings": ["atrophy"],
        "hpv": "positive",
        "other_tests": "p16",
        "comment": "Colposcopy",
    },
    "is_blind": True,
    "patient_id": "P1",
    "cells": [{"x": 1.5, "y": 2.5, "plane": -1, "label": "HSIL"}],
    "viewed_tile_count": 30,
    "run_name": "2027-01-08_120000",
    "flags": ["scanty"],
    "overruled_cell_count": 1,
}


def test_stored_keys_are_pinned():
    (interpretation,) = list_interpretations({"interpretation 0f": STORED_VALUE})
    assert encode_interpretation(interpretation)[1] == STORED_VALUE


def test_stored_choices_are_pinned():
    tables = {name: "|".join(value) for name, value in vars(bethesda).items() if name.isupper() and type(value) is dict}
    assert tables == {
        "SPECIMEN_TYPES": "conventional|liquid-based|other",
        "ADEQUACIES": "zone-present|zone-absent|unsatisfactory",
        "OBSCURING_FACTORS": "blood|inflammation|lubricant|drying",
        "UNSATISFACTORY_REASONS": "scanty|obscured|preservation|scan|rejected",
        "SQUAMOUS_RESULTS": "ASC-US|ASC-H|LSIL|HSIL|HSIL, suspicious for invasion|SCC",
        "GLANDULAR_RESULTS": "AGC|AGC, endocervical|AGC, endometrial|AGC, favour neoplastic|"
        "AGC, endocervical, favour neoplastic|AIS|Adenocarcinoma|Adenocarcinoma, endocervical|"
        "Adenocarcinoma, endometrial|Adenocarcinoma, extrauterine",
        "ORGANISMS": "trichomonas|candida|flora|actinomyces|herpes|cytomegalovirus",
        "NON_NEOPLASTIC_FINDINGS": "metaplasia|keratosis|tubal|atrophy|pregnancy|inflammation|radiation|iud|"
        "hysterectomy",
        "HPV_RESULTS": "negative|positive|pending",
    }


def test_newer_format_is_refused():
    with pytest.raises(NewerFormatError):
        list_interpretations({"interpretation 0f": STORED_VALUE | {"format": 2}})


@pytest.mark.parametrize("value", [None, {}, STORED_VALUE | {"result": {"squamous": "CIN3"}}])
def test_corrupt_entry_is_an_error(value):
    with pytest.raises(CervixError, match="damaged"):
        list_interpretations({"interpretation 0f": value})


def test_highest_version_is_current_whatever_the_clocks_say():
    older = STORED_VALUE | {"version": 1, "signed_at": "2030-01-01T00:00:00+00:00"}
    (current,) = list_current_interpretations({"interpretation a": STORED_VALUE, "interpretation b": older})
    assert current.version == 2


def test_amendment_keeps_earlier_versions(textured_document):
    sign_result(textured_document, NILM)
    sign_result(textured_document, HSIL, reader=" a.  RAO")
    versions = list_interpretations(Document(textured_document.slide).metadata)
    assert [(version.version, version.result) for version in versions] == [(1, NILM), (2, HSIL)]


def test_two_windows_keep_both_signatures(textured_document):
    other_document = Document(textured_document.slide)
    sign_result(textured_document, NILM)
    sign_result(other_document, HSIL, reader="B")
    current = list_current_interpretations(Document(textured_document.slide).metadata)
    assert [(version.reader, version.version) for version in current] == [("A. Rao", 1), ("B", 1)]


def test_signature_cannot_be_undone(textured_document):
    sign_result(textured_document, NILM)
    assert not textured_document.can_undo


def test_reference_overrides_interpretation(textured_document):
    textured_document.set_metadata(DIAGNOSIS, "LSIL")
    sign_result(textured_document, NILM)
    document = Document(textured_document.slide)
    assert (document.diagnosis, document.training_diagnosis, document.is_negative) == ("LSIL", "LSIL", False)


def test_negative_reference_overrides_abnormal_interpretation(textured_document):
    textured_document.set_metadata(DIAGNOSIS, "NILM")
    textured_document.set_negative(True)
    sign_result(textured_document, HSIL)
    assert textured_document.is_negative


@pytest.mark.parametrize(
    ("results", "expected_diagnosis", "is_negative"),
    [
        ([NILM, NILM], "NILM", True),
        ([HSIL, NILM], "HSIL", False),
        ([NILM, UNSATISFACTORY], "Unsatisfactory", False),
        ([replace(NILM, has_endometrial_cells=True)], "NILM", False),
    ],
)
def test_training_uses_all_readers_without_a_reference(textured_document, results, expected_diagnosis, is_negative):
    for index, result in enumerate(results):
        sign_result(textured_document, result, reader=f"Reader {index}")
    assert (textured_document.training_diagnosis, textured_document.is_negative) == (expected_diagnosis, is_negative)
    assert textured_document.diagnosis == ""


def test_abnormal_interpretation_overrides_negative_checkbox(textured_document):
    textured_document.set_negative(True)
    sign_result(textured_document, HSIL)
    assert not textured_document.is_negative
    with pytest.raises(CervixError, match="signed as HSIL"):
        textured_document.set_negative(True)


def test_user_can_keep_a_signed_slide_out_of_negative_data(textured_document):
    sign_result(textured_document, NILM)
    textured_document.set_negative(False)
    assert not textured_document.is_negative


def test_other_readers_abnormal_cell_keeps_slide_out_of_negative_data(textured_document):
    add_cell(textured_document, "LSIL", author="B")
    sign_result(Document(textured_document.slide, "Blind reader"), NILM)
    assert not Document(textured_document.slide).is_negative


def test_status_advances_from_new_to_signed(textured_document):
    statuses = [get_review_status(textured_document.metadata)]
    record_viewed_tiles(textured_document, [(1, 2)])
    statuses.append(get_review_status(textured_document.metadata))
    sign_result(textured_document, NILM)
    statuses.append(get_review_status(textured_document.metadata))
    assert statuses == ["new", "in review", "signed"]
    assert get_review_status(textured_document.metadata, "Blind reader") == "new"


def test_viewed_tiles_are_counted_once_for_each_reader(textured_document):
    record_viewed_tiles(Document(textured_document.slide, "B"), [(1.2, 2), (30, 40)])
    document = Document(textured_document.slide, "B")
    record_viewed_tiles(document, [(1.2, 2), (50, 60)])
    assert document.metadata["tiles viewed b"] == [[1, 2], [30, 40], [50, 60]]
    assert count_viewed_tiles(document) == 3
    assert count_viewed_tiles(Document(textured_document.slide)) == 0
