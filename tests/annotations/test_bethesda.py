"""A Bethesda result is complete and consistent."""

from dataclasses import replace

import pytest

from napari_cervix.annotations.bethesda import GLANDULAR_RESULTS, SQUAMOUS_RESULTS, BethesdaResult
from napari_cervix.errors import CervixError
from napari_cervix.labels import get_label
from tests.support.sign_out import HSIL, NILM, UNSATISFACTORY


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (BethesdaResult(is_nilm=True), "adequacy"),
        (BethesdaResult(adequacy="zone-absent", has_endometrial_cells=True), "Choose an interpretation"),
        (replace(NILM, glandular="AGC"), "together with AGC"),
        (replace(UNSATISFACTORY, is_nilm=True), "cannot be reported as NILM"),
        (replace(UNSATISFACTORY, squamous="LSIL"), "satisfactory by definition"),
        (replace(UNSATISFACTORY, unsatisfactory_reason=""), "reason"),
        (replace(HSIL, has_other_malignancy=True), "Specify"),
        (replace(HSIL, comment="a" * 501), "501 characters"),
    ],
)
def test_invalid_result_is_refused(result, message):
    with pytest.raises(CervixError, match=message):
        result.validate()


def test_squamous_and_glandular_results_stand_together():
    result = replace(HSIL, glandular="AIS")
    result.validate()
    assert (result.summary, result.label) == ("HSIL + AIS", "AIS")


def test_every_abnormality_has_an_abnormal_label():
    results = [replace(HSIL, squamous=key) for key in SQUAMOUS_RESULTS]
    results += [replace(HSIL, squamous="", glandular=key) for key in GLANDULAR_RESULTS]
    assert {get_label(result.label).category for result in results} == {"abnormal"}
