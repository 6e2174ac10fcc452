"""What the worklist knows about each slide, and the part of that which a blind reader may see."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_cervix.annotations.interpretation import Interpretation, list_current_interpretations, normalize_reader_name
from napari_cervix.annotations.metadata import CASE_COLUMNS, DIAGNOSIS, PATIENT_ID, SAME_SLIDE_IDS
from napari_cervix.annotations.review_progress import VIEWED_TILES_KEY_PREFIX, ReviewStatus, get_review_status
from napari_cervix.annotations.store import AnnotationStore
from napari_cervix.errors import CervixError
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.screening.slide_status import SlideStatus, rank_slides, read_slide_status
from napari_cervix.slide.slide import Slide

READING_MESSAGE = "Reading the slides"


@dataclass(frozen=True)
class CaseSummary:
    """The part of a slide's annotation store that the worklist uses."""

    slide_id: str
    patient_id: str = ""
    diagnosis: str = ""
    """The reference, as given by a case list."""
    further_columns: Mapping[str, str] = field(default_factory=dict)
    interpretations: tuple[Interpretation, ...] = ()
    """The current version of each reader, oldest first."""
    annotation_counts: Mapping[str, int] = field(default_factory=dict)
    """By author."""
    progress_keys: tuple[str, ...] = ()
    """The metadata keys under which readers' viewed tiles are stored."""
    aligned_scan_ids: tuple[str, ...] = ()
    blind_reader: str = ""
    """The reader to whom this summary is restricted, if any."""

    @classmethod
    def from_metadata(
        cls, slide_id: str, annotation_counts: Mapping[str, int], metadata: Mapping[str, Any]
    ) -> CaseSummary:
        return cls(
            slide_id,
            patient_id=metadata.get(PATIENT_ID.name) or "",
            diagnosis=metadata.get(DIAGNOSIS.name) or "",
            further_columns=metadata.get(CASE_COLUMNS.name) or {},
            interpretations=tuple(list_current_interpretations(metadata)),
            annotation_counts=annotation_counts,
            progress_keys=tuple(key for key in metadata if key.startswith(VIEWED_TILES_KEY_PREFIX)),
            aligned_scan_ids=tuple(metadata.get(SAME_SLIDE_IDS.name) or ()),
        )

    @property
    def annotation_count(self) -> int:
        return sum(self.annotation_counts.values())

    @property
    def review_status(self) -> ReviewStatus:
        if self.interpretations:
            return "signed"
        return get_review_status(dict.fromkeys(self.progress_keys), self.blind_reader, self.annotation_count > 0)

    def restrict_to_reader(self, reader: str) -> CaseSummary:
        """Return only the patient id and the own work of ``reader``. A further column may be a biopsy's result."""
        name = normalize_reader_name(reader)
        return CaseSummary(
            self.slide_id,
            self.patient_id,
            interpretations=tuple(
                signed for signed in self.interpretations if normalize_reader_name(signed.reader) == name
            ),
            annotation_counts={
                author: count
                for author, count in self.annotation_counts.items()
                if normalize_reader_name(author) == name
            },
            progress_keys=self.progress_keys,
            blind_reader=reader,
        )


@dataclass(frozen=True)
class WorklistEntry:
    """One row of the worklist."""

    screening: SlideStatus
    case: CaseSummary | None = None
    """None for an excluded path, for a slide that has not been read yet, and after ``case_error``."""
    case_error: CervixError | None = None
    """Why the slide or its annotation store could not be read."""

    @property
    def path(self) -> Path:
        return self.screening.path

    @property
    def file_name(self) -> str:
        """Bytes that are not UTF-8 are replaced, so that the name can be written to a file."""
        return os.fsencode(self.path.name).decode(errors="replace")

    @property
    def is_excluded(self) -> bool:
        return self.screening.status == "excluded"

    @property
    def is_pending(self) -> bool:
        return self.case is None and self.case_error is None and not self.is_excluded

    @property
    def status(self) -> str:
        """A `ReviewStatus`, or the reason why there is none."""
        if self.case is not None:
            return self.case.review_status
        if self.is_excluded:
            return "excluded"
        return "not loaded" if self.is_pending else "unreadable"

    @property
    def error(self) -> CervixError | None:
        return self.case_error or self.screening.error


def read_worklist_entry(slide_path: Path) -> WorklistEntry:
    """Read the entry of ``slide_path``. An error is returned in the entry."""
    try:
        with Slide(slide_path) as slide:
            return _read_open_slide(slide)
    except CervixError as error:
        return WorklistEntry(SlideStatus.from_error(slide_path, error), case_error=error)


def read_worklist_entries(slide_paths: Sequence[Path]) -> Job[list[WorklistEntry]]:
    entries: list[WorklistEntry] = []
    for slide_path in slide_paths:
        yield Progress(READING_MESSAGE, len(entries), len(slide_paths))
        entries.append(read_worklist_entry(slide_path))
    return entries


def arrange_entries(entries: Iterable[WorklistEntry], blind_reader: str = "") -> list[WorklistEntry]:
    """Return ``entries`` by priority or, for a ``blind_reader``, by name and with only what that reader may see.

    Every table, filter and export starts from this list, so none of them can reveal what it omits.
    """
    by_name = sorted(entries, key=lambda entry: str(entry.path))
    if blind_reader:
        return [_restrict_entry(entry, blind_reader) for entry in by_name]
    by_path = {entry.path: entry for entry in by_name}
    arranged = []
    for screening in rank_slides(entry.screening for entry in by_name):
        entry = by_path[screening.path]
        arranged.append(WorklistEntry(screening, entry.case, entry.case_error))
    return arranged


def _restrict_entry(entry: WorklistEntry, reader: str) -> WorklistEntry:
    case = None if entry.case is None else entry.case.restrict_to_reader(reader)
    return replace(entry, screening=SlideStatus(entry.path), case=case)


def _read_open_slide(slide: Slide) -> WorklistEntry:
    """A corrupt run does not hide the case, nor a corrupt store the run."""
    try:
        screening = read_slide_status(slide)
    except CervixError as error:
        screening = SlideStatus.from_error(slide.path, error)
    try:
        annotation_counts, metadata = AnnotationStore(slide.work_directory).read_summary()
        return WorklistEntry(screening, CaseSummary.from_metadata(slide.id, annotation_counts, metadata))
    except CervixError as error:
        return WorklistEntry(screening, case_error=error)
