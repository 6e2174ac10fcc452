"""The screening status of each slide, and the order of the worklist."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from napari_cervix.annotations.store import AnnotationStore
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.screening.errors import DamagedSlideError
from napari_cervix.screening.findings import read_findings
from napari_cervix.screening.quality_control import MIN_SQUAMOUS_CELL_COUNTS
from napari_cervix.screening.run_record import RunRecord
from napari_cervix.screening.runs import FINDINGS_FILENAME, list_stored_runs, read_run_record
from napari_cervix.slide.discovery import ExcludedPath
from napari_cervix.slide.slide import Slide

MIN_SCREENED_FRACTION = 0.9
"""A slide of which less was screened, because ink hides it, is flagged as partial."""
OTHER_MODEL_FLAG = "other-model"


@dataclass(frozen=True)
class SlideStatus:
    """One row of the worklist, or of a batch's summary."""

    path: Path
    status: Literal["complete", "partial", "failed", "not screened", "excluded"] = "not screened"
    top_score: float | None = None
    finding_count: int | None = None
    """At or above the threshold."""
    flags: tuple[str, ...] = ()
    annotation_count: int | None = None
    run_directory: Path | None = None
    error: CervixError | None = None
    """Why the slide failed, was excluded, or was only partly read."""
    warnings: tuple[str, ...] = ()
    is_reused: bool = False
    """Whether a batch found an equivalent run, and did not screen the slide again."""
    model_id: str = ""
    model_network: str = ""
    started_at: str = ""
    """The run's start time, in ISO 8601 and UTC."""
    slide_score: float | None = None
    """None unless the run was made by a two-stage screener."""

    @classmethod
    def from_error(cls, path: Path, error: CervixError) -> SlideStatus:
        """Return the status of the slide ``path``, which failed with ``error``."""
        return cls(path, "failed", flags=("failed",), error=error)

    @classmethod
    def from_exclusion(cls, entry: ExcludedPath) -> SlideStatus:
        """Return the status of the directory ``entry``, which is not a supported slide."""
        return cls(entry.path, "excluded", error=CervixError(str(entry)))

    @property
    def error_message(self) -> str:
        return str(self.error) if self.error else ""

    @property
    def ranking_score(self) -> float | None:
        """The score that orders the slides of one model: the slide score, or the top score if the run has none."""
        return self.top_score if self.slide_score is None else self.slide_score

    @property
    def priority_key(self) -> tuple[bool, bool, float, int]:
        """Highest first, among the slides of one model. A flagged slide's low score is unreliable, so it is first."""
        return bool(self.flags), self.status != "not screened", self.ranking_score or 0, self.finding_count or 0

    def format_summary(self) -> str:
        """Return the finding count and the flags as sentences."""
        sentences = [f"Findings at or above the threshold: {self.finding_count or 0:,}."]
        if self.is_reused:
            sentences.insert(0, "Done already.")
        if self.flags:
            sentences.append(f"Flagged as {', '.join(self.flags)}.")
        return " ".join(sentences)


def read_slide_status(slide: Slide, run_directory: Path | None = None) -> SlideStatus:
    """Return the status of ``slide`` by the run in ``run_directory``, or else by that of `select_worklist_run`."""
    annotation_count = None
    with suppress(CervixError):
        annotation_count = AnnotationStore(slide.work_directory).count_annotations()
    run_directory = run_directory or select_worklist_run(list_stored_runs(slide))
    if run_directory is None:
        return SlideStatus(slide.path, annotation_count=annotation_count)
    record = read_run_record(run_directory)
    top_score, finding_count = _summarize_findings(run_directory, record.threshold)
    error = None
    if record.unreadable_fraction:
        error = DamagedSlideError(f"{slide.path} is damaged: part of it could not be read, so its run is partial.")
    return SlideStatus(
        slide.path,
        status="partial" if record.is_partial_area else record.status,
        top_score=top_score,
        finding_count=finding_count,
        flags=_list_flags(record, slide),
        annotation_count=annotation_count,
        run_directory=run_directory,
        error=error,
        warnings=(*record.describe_gaps(), *record.warnings),
        model_id=record.model.id,
        model_network=record.model.network,
        started_at=record.started_at,
        slide_score=record.slide_score,
    )


def rank_slides(statuses: Iterable[SlideStatus]) -> list[SlideStatus]:
    """Sort ``statuses`` into worklist order, which compares only the scores of one model.

    The main model is the one that screened the most slides, or in a tie the one used first. The slides of each other
    model are flagged, and form a group before those of the main model. Runs with and without a slide score are in
    different groups too.
    """
    statuses = list(statuses)
    screened = sorted((status for status in statuses if status.model_id), key=lambda status: status.started_at)
    group_sizes = Counter(map(_get_group_key, screened))
    group_indices = {key: index for index, (key, _) in enumerate(group_sizes.most_common())}

    def get_group_index(status: SlideStatus) -> int:
        return group_indices.get(_get_group_key(status), 0)

    ranked = sorted(statuses, key=lambda status: (get_group_index(status), status.priority_key), reverse=True)
    return [
        replace(status, flags=(OTHER_MODEL_FLAG, *status.flags)) if get_group_index(status) else status
        for status in ranked
    ]


def select_worklist_run(run_directories: list[Path]) -> Path | None:
    """Return the first whole-slide run of ``run_directories``, which are newest first, or else the newest.

    A corrupt record is an error only in the newest run.
    """
    if not run_directories:
        return None
    newest_directory, *older_directories = run_directories
    if read_run_record(newest_directory).is_partial_area:
        for directory in older_directories:
            with suppress(CervixError):
                if not read_run_record(directory).is_partial_area:
                    return directory
    return newest_directory


def _get_group_key(status: SlideStatus) -> tuple[str, bool]:
    """Return a value that is equal for slides whose ranking scores are comparable."""
    return status.model_id, status.slide_score is None


def _summarize_findings(run_directory: Path, threshold: float) -> tuple[float, int]:
    """Return the top score and the count at or above ``threshold``, reading no further than the first row below."""
    path = run_directory / FINDINGS_FILENAME
    top_score = 0.0
    finding_count = 0
    try:
        with translate_os_errors(path, "read"):
            for finding in read_findings(path):
                top_score = max(top_score, finding.score)
                if finding.score < threshold:
                    break
                finding_count += 1
    except (ValueError, TypeError) as error:
        raise CervixError(f"{run_directory} has a corrupt table of findings: screen the slide again.") from error
    return top_score, finding_count


def _list_flags(record: RunRecord, slide: Slide) -> tuple[str, ...]:
    """The flags are values in summary.csv."""
    quality = record.quality
    min_cell_count = MIN_SQUAMOUS_CELL_COUNTS[record.options.get("preparation", "unknown")]
    flags = []
    if record.is_rescaled(slide):
        flags.append("rescaled")
    if record.status == "partial" or record.is_partial_area or record.screened_fraction < MIN_SCREENED_FRACTION:
        flags.append("partial")
    if (quality and quality.is_unfocused) or record.plane_count < len(slide.planes):
        flags.append("unfocused")
    if quality and quality.squamous_cell_count < min_cell_count and not record.is_partial_area:
        flags.append("scanty")
    if quality and quality.is_out_of_distribution:
        flags.append("unfamiliar")
    if quality is None:
        flags.append("unchecked")
    return tuple(flags)
