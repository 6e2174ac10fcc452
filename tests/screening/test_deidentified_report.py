"""Free text in annotations does not reach the de-identified report."""

from dataclasses import replace

import numpy as np
import shapely

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.report import write_reports
from tests.support.slide_factories import SENTINEL_NAME, create_texture, write_slide


def test_ndpa_title_is_redacted_from_counts_and_captions(tmp_path, run_cli):
    slide = open_slide(write_slide(tmp_path / "a.ndpi", create_texture(512, 512)))
    pins = [
        Annotation(shapely.Point(100, 100), SENTINEL_NAME),
        Annotation(shapely.Point(400, 400), "HSIL", note=SENTINEL_NAME),
    ]
    write_annotation_file(tmp_path / "pins.ndpa", pins, slide)
    assert run_cli("annotations", "import", slide.path, tmp_path / "pins.ndpa")[0] == 0
    run = run_to_completion(run_screening(slide))
    finding_table = FindingTable.from_findings([Finding(100, 100, 0.9, "High grade")], np.ones((1, 4), np.float16))
    write_reports(run.directory, slide, replace(run, finding_table=finding_table))
    deidentified_report = (run.directory / "report-deidentified.html").read_text()
    assert SENTINEL_NAME not in deidentified_report
    assert "Reviewer: <b>Other label</b>" in deidentified_report
    assert "HSIL: 1" in deidentified_report
    assert (run.directory / "report.html").read_text().count(SENTINEL_NAME) == 2
