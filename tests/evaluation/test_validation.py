"""The validation study. Expected values are computed from the definitions."""

from pathlib import Path

import pytest

from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.annotations.interpretation import Interpretation
from napari_cervix.evaluation.validation.agreement import Proportion
from napari_cervix.evaluation.validation.cases import StudyCase
from napari_cervix.evaluation.validation.models import compare_models
from napari_cervix.evaluation.validation.readers import compare_readers
from napari_cervix.screening.slide_status import SlideStatus
from napari_cervix.screening.worklist.entries import CaseSummary
from napari_cervix.slide.slide import Slide
from tests.support.sign_out import HSIL, NILM, UNSATISFACTORY
from tests.support.worklist import apply_case_list, write_small_slides, write_stored_run, write_worklist_directory

LSIL = BethesdaResult(adequacy="zone-present", squamous="LSIL")


def create_case(name, reference, result=None, score=None, reader="Rao", slide_id=None, **status_fields):
    interpretations = ()
    if result is not None:
        interpretations = (Interpretation(reader=reader, signed_at="2027-01-01T00:00+00:00", version=1, result=result),)
    status_fields = {"status": "complete", "model_id": "m", "slide_score": score} | status_fields
    summary = CaseSummary(slide_id or name, interpretations=interpretations)
    return StudyCase(name, reference, summary, SlideStatus(Path(name), **status_fields), threshold=0.5)


@pytest.fixture(scope="module")
def reader_comparison():
    pairs = [("NILM", NILM)] * 3 + [("NILM", LSIL), ("LSIL", LSIL), ("HSIL", LSIL), ("HSIL", HSIL), ("LSIL", NILM)]
    pairs.append(("HSIL", UNSATISFACTORY))
    (comparison,) = compare_readers([create_case(str(index), *pair) for index, pair in enumerate(pairs)])
    return comparison


def test_reader_confusion_has_the_reference_in_rows(reader_comparison):
    assert reader_comparison.categories == ["NILM", "LSIL", "HSIL", "Unsatisfactory"]
    assert reader_comparison.confusion == [[3, 1, 0, 0], [1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]]


def test_reader_sensitivity_counts_an_unsatisfactory_reading_as_missed(reader_comparison):
    abnormal = reader_comparison.abnormal
    high_grade = reader_comparison.high_grade
    assert (abnormal.sensitivity, abnormal.specificity) == (Proportion(3, 5), Proportion(3, 4))
    assert (high_grade.sensitivity, high_grade.specificity) == (Proportion(1, 3), Proportion(6, 6))


def test_unsatisfactory_reading_of_a_nilm_slide_is_no_true_negative():
    (comparison,) = compare_readers([create_case("a", "NILM", UNSATISFACTORY)])
    assert (comparison.abnormal.specificity.value, comparison.unsatisfactory_count) == (None, 1)


def test_reader_kappa(reader_comparison):
    assert reader_comparison.abnormal.kappa == pytest.approx((6 / 9 - 40 / 81) / (1 - 40 / 81))
    assert reader_comparison.category_kappa == pytest.approx((5 / 9 - 25 / 81) / (1 - 25 / 81))


def test_missed_cases_are_listed_first(reader_comparison):
    discordant = [(reading.case.name, reading.discordance) for reading in reader_comparison.discordant]
    assert discordant == [("7", "Missed"), ("8", "Missed"), ("5", "Undercalled"), ("3", "Overcalled")]


def test_readers_are_not_pooled():
    cases = [create_case("a", "HSIL", HSIL, reader="Lee"), create_case("b", "HSIL", NILM)]
    assert [(one.reader, one.abnormal.sensitivity.value) for one in compare_readers(cases)] == [("Lee", 1), ("Rao", 0)]


def test_perfect_sensitivity_has_an_interval_of_nonzero_width():
    assert Proportion(10, 10).compute_interval() == pytest.approx((0.025**0.1, 1))


def test_model_metrics():
    rows = [("a", "NILM", 0.1), ("b", "NILM", 0.6), ("c", "LSIL", 0.3), ("d", "HSIL", 0.5), ("e", "HSIL", 0.9)]
    (model,) = compare_models([create_case(name, reference, score=score) for name, reference, score in rows])
    assert model.confusion == [("NILM", 1, 1), ("LSIL", 1, 0), ("HSIL", 0, 2)]
    assert (model.agreement.sensitivity, model.agreement.specificity) == (Proportion(2, 3), Proportion(1, 2))
    assert model.roc_metrics.auc == pytest.approx(4 / 6)
    assert [case.name for case in model.discordant] == ["c", "b"]


def test_models_and_kinds_of_score_are_not_pooled():
    cases = [
        create_case("a", "NILM", score=0.1),
        create_case("b", "HSIL", score=0.9, model_id="other"),
        create_case("c", "HSIL", top_score=0.9),
    ]
    assert [(model.slide_count, model.roc_metrics) for model in compare_models(cases)] == [(1, None)] * 3


def test_incomplete_runs_are_omitted_and_counted():
    (model,) = compare_models([create_case("a", "HSIL", score=0.1, status="partial")])
    assert model.omitted_counts == {"not screened in full": 1}
    assert (model.agreement.sensitivity.value, model.agreement.kappa) == (None, None)


def test_copies_of_a_slide_count_once():
    cases = [create_case(name, "HSIL", HSIL, 0.9, slide_id="same") for name in "ab"]
    assert [one.slide_count for one in (*compare_readers(cases), *compare_models(cases))] == [1, 1]


def read_page_text(path):
    return " ".join(path.read_text(encoding="utf-8").split())


def test_command_writes_the_page_and_escapes_text(tmp_path, run_cli):
    write_worklist_directory(tmp_path)
    apply_case_list(tmp_path, "slide,patient,diagnosis\nc,<b>P,\nd,,<i>benign\n")
    status, stdout, stderr = run_cli("validate", tmp_path, "--out", tmp_path / "study.html")
    page = read_page_text(tmp_path / "study.html")
    assert status == 0
    assert "3 of 4. Readers: 2. Models: 1." in stdout
    assert "not a Bethesda category: 1" in stderr
    assert "c.ndpi<td>&lt;b&gt;P<td>LSIL <td>0.400<td>Missed" in page
    assert "“&lt;i&gt;benign” is not a Bethesda category" in page
    assert "<td>not measurable" in page.replace("<td> ", "<td>")


def test_threshold_flag_sets_the_operating_point_and_no_page_is_replaced(tmp_path, run_cli):
    write_worklist_directory(tmp_path)
    (tmp_path / "study.html").write_text("notes")
    run_cli("validate", tmp_path, "--out", tmp_path / "study.html", "--threshold", 0.3)
    assert (tmp_path / "study.html").read_text() == "notes"
    assert "Missed" not in read_page_text(tmp_path / "study-2.html")


def test_slide_to_which_the_model_was_adapted_is_omitted(tmp_path, run_cli):
    path, *_ = write_worklist_directory(tmp_path)
    slide = Slide(path)
    write_stored_run(slide, 0.2, negative_slide_scores={slide.id: 0.2})
    run_cli("validate", tmp_path, "--out", tmp_path / "study.html")
    page = read_page_text(tmp_path / "study.html")
    assert "Omitted as used to adapt this model: 1" in page
    assert "ROC: not measurable" in page


def test_directory_without_a_reference_is_refused(tmp_path, run_cli):
    write_small_slides(tmp_path, "a")
    status, _, stderr = run_cli("validate", tmp_path, "--out", tmp_path / "study.html")
    assert status == 1
    assert "apply a case list" in stderr
    assert not (tmp_path / "study.html").exists()
