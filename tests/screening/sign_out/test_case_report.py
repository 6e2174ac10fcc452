"""The PDF report of a case, and the command that writes it."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from napari_cervix.annotations import bethesda
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import ReportedCell
from napari_cervix.annotations.review_progress import record_viewed_tiles
from napari_cervix.io.records import write_record
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.sign_out.report_pdf import write_case_report
from napari_cervix.screening.sign_out.run_evidence import (
    FLAG_DESCRIPTIONS,
    RunEvidence,
    find_run_directory,
    read_run_evidence,
)
from napari_cervix.slide.slide import Slide
from tests.support.sign_out import HSIL, NILM, add_cell, read_pdf_pages, sign_result
from tests.support.slide_factories import SENTINEL_NAME, create_texture, write_slide

pytestmark = pytest.mark.browser


@pytest.fixture
def screened_document(tmp_path):
    slide = Slide(write_slide(tmp_path / f"{SENTINEL_NAME}.ndpi", create_texture(512, 512)))
    run_to_completion(run_screening(slide))
    return Document(slide)


def render_pages(document, signed):
    return read_pdf_pages(write_case_report(document.slide.path.with_name("report.pdf"), document, signed))


def test_first_page_stands_alone(screened_document):
    screened_document.set_patient_id("P-17")
    record_viewed_tiles(screened_document, [(1, 1), (9, 9)])
    evidence = read_run_evidence(screened_document.slide)
    cells = (ReportedCell(200, 200, 0, "ASC-H"),)
    signed = sign_result(screened_document, HSIL, evidence=evidence, cells=cells)
    first_page, second_page = render_pages(screened_document, signed)
    for expected in (
        "P-17",
        screened_document.slide.path.name,
        "Satisfactory, transformation zone component present",
        "High-grade squamous intraepithelial lesion (HSIL)",
        "ASC-H",
        "Scanty",
        "Tiles viewed 2",
        f"{signed.format_signed_time()} by A. Rao",
        "An automated device",
        "For research use only",
    ):
        assert expected in first_page
    assert evidence.record.model.id in second_page


def test_longest_result_fits_on_the_first_page(textured_document):
    result = replace(
        HSIL,
        glandular="AGC",
        has_other_malignancy=True,
        has_endometrial_cells=True,
        obscuring_factors=tuple(bethesda.OBSCURING_FACTORS),
        organisms=tuple(bethesda.ORGANISMS),
        non_neoplastic_findings=tuple(bethesda.NON_NEOPLASTIC_FINDINGS),
        hpv="positive",
        other_tests="W" * bethesda.MAX_TEST_TEXT_LENGTH,
        comment="W" * bethesda.MAX_COMMENT_LENGTH,
    )
    sign_result(textured_document, NILM, reader="W" * 80)
    evidence = RunEvidence(flags=tuple(FLAG_DESCRIPTIONS))
    signed = sign_result(textured_document, result, "W" * 80, evidence, cells=(ReportedCell(9, 9, 0, "HSIL"),) * 6)
    first_page, second_page = render_pages(textured_document, signed)
    assert "AMENDED REPORT" in first_page
    assert first_page.endswith("For research use only.")
    assert "Version 1 NILM" in second_page


def test_non_latin_text_is_rendered_or_escaped(textured_document):
    textured_document.set_patient_id("王伟 김민준")
    signed = sign_result(textured_document, replace(NILM, comment="அ **a** {nb} <b>"), reader="Ольга Παππά")
    (page,) = render_pages(textured_document, signed)
    for expected in ("王伟", "김민준", "Ольга Παππά", "[U+0B85] **a** {nb} <b>"):
        assert expected in page


def test_deidentified_copy_has_no_name_date_or_free_text(screened_document, run_cli, tmp_path):
    screened_document.set_patient_id(SENTINEL_NAME)
    evidence = read_run_evidence(screened_document.slide)
    result = replace(HSIL, comment=SENTINEL_NAME, other_tests=SENTINEL_NAME)
    cells = (ReportedCell(9, 9, 0, SENTINEL_NAME),)
    for _ in range(2):
        signed = sign_result(screened_document, result, SENTINEL_NAME, evidence, cells=cells)
    assert run_cli("report", screened_document.slide.path, "--out", tmp_path / "out", "--deidentified")[0] == 0
    (path,) = (tmp_path / "out").iterdir()
    properties = subprocess.run(["pdfinfo", path], capture_output=True, text=True, check=True).stdout
    text = " ".join([path.name, properties, *read_pdf_pages(path)])
    assert "(HSIL)" in text
    assert SENTINEL_NAME not in text
    assert signed.signed_at[:10] not in text


def test_blind_report_shows_no_model_result(screened_document):
    add_cell(screened_document, "HSIL")
    blind_document = Document(screened_document.slide, "B")
    (page,) = render_pages(blind_document, sign_result(blind_document, NILM, "B"))
    assert "Read blind" in page
    assert "abnormal" not in page
    assert "Scanty" not in page


def test_report_warns_of_changes_since_signing(textured_document):
    textured_document.set_patient_id("P-1")
    signed = sign_result(textured_document, NILM)
    textured_document.set_patient_id("P-2")
    add_cell(textured_document, "HSIL")
    (page,) = render_pages(textured_document, signed)
    assert "Patient id P-1" in page
    assert "patient id has been changed" in page
    assert "labelled abnormal since" in page


def test_signed_report_outlives_its_run(screened_document):
    signed = sign_result(screened_document, HSIL, evidence=read_run_evidence(screened_document.slide))
    shutil.rmtree(screened_document.slide.work_directory.find_path() / "runs")
    first_page, second_page = render_pages(screened_document, signed)
    assert "Scanty" in first_page
    assert "No longer stored" in second_page


def test_command_writes_unsigned_report_and_replaces_no_file(textured_slide_path, run_cli, tmp_path):
    existing_path = tmp_path / "textured-report-unsigned.pdf"
    existing_path.write_text("issued")
    assert run_cli("report", textured_slide_path, "--out", tmp_path)[0] == 0
    assert existing_path.read_text() == "issued"
    assert "NOT SIGNED" in read_pdf_pages(tmp_path / "textured-report-unsigned-2.pdf")[0]


def test_command_refuses_a_reader_who_has_not_signed(textured_document, run_cli, tmp_path):
    sign_result(textured_document, NILM)
    status, _, stderr = run_cli("report", textured_document.slide.path, "--out", tmp_path / "out", "--reader", "B")
    assert status == 1
    assert "no interpretation signed by B" in " ".join(stderr.split())


def test_slide_score_is_compared_with_negative_slides(screened_document):
    evidence = read_run_evidence(screened_document.slide)
    model = replace(evidence.record.model, negative_slide_scores={"a": 0.1, "b": 0.9})
    record = replace(evidence.record, slide_score=0.5, model=model)
    write_record(find_run_directory(screened_document.slide, evidence.run_name) / "run.json", record)
    _, second_page = render_pages(screened_document, None)
    assert "Slide score 0.50" in second_page
    assert "higher than 1 of your 2 negative slides" in second_page
