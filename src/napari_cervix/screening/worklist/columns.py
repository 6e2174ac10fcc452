"""The columns of the worklist: the value of each for an entry, and the order in which it sorts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from napari_cervix.annotations.case_list import list_further_headings, parse_reference_label
from napari_cervix.annotations.review_progress import ReviewStatus
from napari_cervix.labels import get_severity
from napari_cervix.screening.worklist.entries import CaseSummary, WorklistEntry

REVIEW_STATUSES: tuple[str, ...] = get_args(ReviewStatus)
READER_SEPARATOR = " / "
_NUMBER = re.compile(r"(\d{1,15}(?:[.,]\d{1,15})?)")

type CellValue = str | float | None
"""None is an empty cell."""


@dataclass(frozen=True)
class Column:
    title: str
    """Unique among the columns, and the heading of an export."""
    get_value: Callable[[WorklistEntry], CellValue]
    get_sort_key: Callable[[WorklistEntry], Any] | None = None
    """Called only for entries that have a value. By default, values sort as text with embedded numbers."""
    is_shown_when_blind: bool = False

    def compute_sort_key(self, entry: WorklistEntry) -> Any:
        if self.get_sort_key is not None:
            return self.get_sort_key(entry)
        parts = _NUMBER.split(str(self.get_value(entry)).casefold())
        return [float(part.replace(",", ".")) if index % 2 else part for index, part in enumerate(parts)]


def _wrap_case_getter[T](get_value: Callable[[CaseSummary], T]) -> Callable[[WorklistEntry], T | None]:
    """Return a getter for entries, which gives None for an entry without a case and for an empty value."""
    return lambda entry: None if entry.case is None else (get_value(entry.case) or None)


def _format_interpretations(case: CaseSummary) -> str:
    summaries = [signed.result.summary for signed in case.interpretations]
    return summaries[0] if len(set(summaries)) == 1 else READER_SEPARATOR.join(summaries)


def _get_interpretation_severity(case: CaseSummary) -> tuple[int, int]:
    return max(get_severity(signed.result.label) for signed in case.interpretations)


def _get_reference_severity(case: CaseSummary) -> tuple[tuple[int, int], str]:
    label = parse_reference_label(case.diagnosis, case.further_columns)
    return get_severity(label or ""), case.diagnosis.casefold()


def _get_score_key(entry: WorklistEntry) -> tuple[str, bool, float | None]:
    """The scores of different models, and slide scores and top scores, stay in separate groups."""
    screening = entry.screening
    return screening.model_id, screening.slide_score is None, screening.ranking_score


def _get_status_rank(entry: WorklistEntry) -> int:
    return REVIEW_STATUSES.index(entry.status) if entry.status in REVIEW_STATUSES else -1


def _format_screening_state(entry: WorklistEntry) -> str | None:
    screening = entry.screening
    if entry.is_pending or entry.is_excluded:
        return None
    return ", ".join(screening.flags) or ("screened" if screening.status == "complete" else screening.status)


def _format_model(entry: WorklistEntry) -> str | None:
    screening = entry.screening
    if not screening.model_id:
        return None
    score_kind = "top score" if screening.slide_score is None else "slide score"
    return f"{screening.model_network}, {screening.model_id} ({score_kind})"


SLIDE = Column("Slide", lambda entry: entry.file_name, is_shown_when_blind=True)
PATIENT = Column("Patient", _wrap_case_getter(lambda case: case.patient_id), is_shown_when_blind=True)
REFERENCE = Column(
    "Reference", _wrap_case_getter(lambda case: case.diagnosis), _wrap_case_getter(_get_reference_severity)
)
SCORE = Column("Score", lambda entry: entry.screening.ranking_score, _get_score_key)
INTERPRETATION = Column(
    "Interpretation",
    _wrap_case_getter(_format_interpretations),
    _wrap_case_getter(_get_interpretation_severity),
    is_shown_when_blind=True,
)
STATUS = Column("Status", lambda entry: entry.status, _get_status_rank, is_shown_when_blind=True)
SCREENING = Column("Screening", _format_screening_state)
MAIN_COLUMNS = (SLIDE, PATIENT, REFERENCE, SCORE, INTERPRETATION, STATUS)
READER = Column(
    "Reader",
    _wrap_case_getter(lambda case: READER_SEPARATOR.join(signed.reader for signed in case.interpretations)),
    is_shown_when_blind=True,
)
SIGNED_AT = Column(
    "Signed",
    _wrap_case_getter(
        lambda case: READER_SEPARATOR.join(signed.format_signed_time() for signed in case.interpretations)
    ),
    _wrap_case_getter(lambda case: case.interpretations[-1].signed_time),
    is_shown_when_blind=True,
)
ANNOTATIONS = Column("Annotations", _wrap_case_getter(lambda case: case.annotation_count), is_shown_when_blind=True)
MODEL = Column("Model", _format_model)
PROBLEM = Column("Problem", lambda entry: str(entry.error) if entry.error else None, is_shown_when_blind=True)
DETAIL_COLUMNS = (SCREENING, READER, SIGNED_AT, ANNOTATIONS, MODEL, PROBLEM)


def list_columns(entries: Sequence[WorklistEntry], is_blind: bool = False) -> list[Column]:
    """Return the main columns, the further case list columns of ``entries``, and the details."""
    headings = list_further_headings(entry.case.further_columns for entry in entries if entry.case)
    columns = [*MAIN_COLUMNS, *map(_create_further_column, headings), *DETAIL_COLUMNS]
    return [column for column in columns if column.is_shown_when_blind or not is_blind]


def _create_further_column(heading: str) -> Column:
    title = heading
    if any(heading.casefold() == column.title.casefold() for column in (*MAIN_COLUMNS, *DETAIL_COLUMNS)):
        title = f"{heading} (case list)"
    return Column(title, _wrap_case_getter(lambda case: case.further_columns.get(heading)))
