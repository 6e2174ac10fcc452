"""Running a validation study on stored results, and writing its page. Nothing is screened."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from napari_cervix.annotations.case_list import parse_reference_label
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.validation.cases import StudyCase
from napari_cervix.evaluation.validation.models import ModelComparison, compare_models
from napari_cervix.evaluation.validation.readers import ReaderComparison, compare_readers
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.html import write_html
from napari_cervix.io.paths import find_unique_path
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.screening.runs import read_run_record
from napari_cervix.screening.worklist.entries import CaseSummary, WorklistEntry, read_worklist_entries

FORMAT_NAMES = {".html": "Web page"}


@dataclass(frozen=True, kw_only=True)
class ValidationStudy:
    slide_count: int
    cases: list[StudyCase]
    readers: list[ReaderComparison]
    models: list[ModelComparison]
    unrecognized: list[WorklistEntry]
    """The slides whose reference diagnosis names no Bethesda category."""
    failed: list[WorklistEntry]
    """The slides whose file, annotation store or run could not be read."""

    def format_summary(self) -> str:
        return (
            f"Slides with a usable reference diagnosis: {len(self.cases):,} of {self.slide_count:,}. "
            f"Readers: {len(self.readers)}. Models: {len(self.models)}."
        )


def run_validation_study(
    slide_paths: Sequence[Path], path: Path, threshold: float | None = None
) -> Job[tuple[ValidationStudy, Path]]:
    """Write the study of ``slide_paths`` to ``path`` or, if that exists, to a numbered sibling. Return both.

    ``threshold`` is the score from which a model counts a slide as suspicious, by default that of its runs.
    """
    if path.suffix.lower() not in FORMAT_NAMES or path.is_dir():
        raise CervixError(f"{path} cannot hold the validation page: expected a file name that ends in .html.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise CervixError(f"The threshold is {threshold}, expected a score from 0 to 1.")
    entries = yield from read_worklist_entries(slide_paths)
    yield Progress("Comparing with the reference")
    study = compute_validation_study(entries, threshold)
    output_path = find_unique_path(path)
    with write_atomically(output_path) as temporary_path:
        write_html(temporary_path, "validation.html", study=study, today=date.today())
    return study, output_path


def compute_validation_study(entries: Sequence[WorklistEntry], threshold: float | None = None) -> ValidationStudy:
    """Compare the readers and the models of ``entries`` with the reference diagnoses, which some must have."""
    cases = []
    unrecognized = []
    for entry in entries:
        if entry.case is None or not entry.case.diagnosis:
            continue
        reference = parse_reference_label(entry.case.diagnosis, entry.case.further_columns)
        if reference is None:
            unrecognized.append(entry)
        else:
            cases.append(_create_study_case(entry, entry.case, reference))
    if not cases:
        raise CervixError(
            f"None of the {len(entries):,} slides has a reference diagnosis such as NILM, LSIL or HSIL: "
            "apply a case list with a diagnosis column first."
        )
    return ValidationStudy(
        slide_count=len(entries),
        cases=cases,
        readers=compare_readers(cases),
        models=compare_models(cases, threshold),
        unrecognized=unrecognized,
        failed=[entry for entry in entries if entry.case_error or entry.screening.status == "failed"],
    )


def _create_study_case(entry: WorklistEntry, summary: CaseSummary, reference: str) -> StudyCase:
    screening = entry.screening
    if screening.run_directory is None:
        return StudyCase(entry.file_name, reference, summary, screening)
    record = read_run_record(screening.run_directory)
    is_adaptation_slide = summary.slide_id in record.model.negative_slide_scores
    return StudyCase(entry.file_name, reference, summary, screening, record.threshold, is_adaptation_slide)
