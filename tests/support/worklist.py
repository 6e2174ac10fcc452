"""Slides with case data and stored runs, and access to the worklist's table."""

import json
from pathlib import Path

from napari_cervix.annotations.case_list import apply_cases, preview_cases
from napari_cervix.annotations.document import Document
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.slide.slide import Slide
from tests.support.sign_out import HSIL, NILM, add_cell, sign_result
from tests.support.slide_factories import create_texture, write_slide

CASE_LIST = "slide,patient,diagnosis,Age,HPV\na,P10,NILM,9,negative\nb,P9,HSIL,41,16\nc,007,LSIL,100,\n"


def write_stored_run(slide, slide_score, model_id="screener", negative_slide_scores=None, **record_fields):
    """Store a complete run without findings, whose threshold is 0.5."""
    model = {"id": model_id, "network": "net", "limits": "", "credits": []}
    record = {
        "format": 1,
        "status": "complete",
        "cancelled": False,
        "slide_id": slide.id,
        "mpp": slide.mpp,
        "icc_applied": False,
        "region": None,
        "screened_share": 1,
        "unreadable_share": 0,
        "ink_mm2": 0,
        "slide_score": slide_score,
        "quality": None,
        "cautions": [],
        "model": model | {"negative_slide_scores": negative_slide_scores or {}},
        "threshold": 0.5,
        "device": "cpu",
        "started": "2027-01-01T00:00:00+00:00",
        "seconds": 1,
        "options": {},
        "versions": {},
    }
    directory = slide.work_directory.ensure_writable() / "runs" / "2027-01-01_000000"
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "run.json").write_text(json.dumps(record | record_fields))
    (directory / "findings.csv").write_text("x,y,score,label\n")


def write_small_slides(directory, names):
    return [write_slide(directory / f"{name}.ndpi", create_texture(512, 64, seed)) for seed, name in enumerate(names)]


def apply_case_list(directory: Path, text):
    path = directory / "cases.csv"
    path.write_text(text, encoding="utf-8")
    cases = run_to_completion(preview_cases(path, sorted(directory.glob("*.ndpi"))))
    return run_to_completion(apply_cases(cases))


def write_worklist_directory(directory):
    """Write the slides a (signed NILM), b (signed HSIL), c (annotated) and d (untouched), with `CASE_LIST`."""
    paths = write_small_slides(directory, "abcd")
    apply_case_list(directory, CASE_LIST)
    a, b, c, _ = (Document(Slide(path)) for path in paths)
    sign_result(a, NILM, "Rao")
    sign_result(b, HSIL, "Lee")
    add_cell(c, "LSIL", author="Lee")
    for document, score in ((a, 0.2), (b, 0.9), (c, 0.4)):
        write_stored_run(document.slide, score)
    return paths


def read_cells(table, *titles):
    """Return the displayed text of the columns ``titles``, for each row of the `WorklistTable` ``table``."""
    all_titles = [column.title for column in table.columns]
    model = table.model()
    return [[model.index(row, all_titles.index(title)).data() for title in titles] for row in range(model.rowCount())]
