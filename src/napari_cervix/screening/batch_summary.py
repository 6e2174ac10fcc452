"""The summary of a batch: summary.csv and index.html."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import preserve_existing_file, write_atomically
from napari_cervix.io.html import write_html
from napari_cervix.io.tables import write_csv
from napari_cervix.screening.checksums import find_modified_files, read_checksums, write_checksums
from napari_cervix.screening.runs import REPORT_FILENAME
from napari_cervix.screening.slide_status import SlideStatus, rank_slides
from napari_cervix.slide.discovery import ExcludedPath

SUMMARY_FILENAME = "summary.csv"
INDEX_FILENAME = "index.html"
FILENAMES = (SUMMARY_FILENAME, INDEX_FILENAME)


class SummaryRow(NamedTuple):
    """The field names are the header of summary.csv."""

    slide: str
    status: str
    top_score: float | None
    findings: int | None
    flags: str
    annotations: int | None
    run: str
    problem: str
    slide_score: float | None


def write_summary(
    directory: Path,
    statuses: Sequence[SlideStatus],
    excluded: Sequence[ExcludedPath] = (),
    is_partial: bool = False,
    format_error: Callable[[CervixError], str] = str,
) -> dict[Path, Path]:
    """Write ``statuses`` in worklist order, then ``excluded``, to ``directory``. ``format_error`` words each error.

    ``is_partial`` is whether the batch was cancelled or restricted to regions. Return the backup path, by original
    path, of each existing file that had to be preserved.
    """
    ranked = rank_slides(statuses)
    rows = [_create_row(status, format_error) for status in [*ranked, *map(SlideStatus.from_exclusion, excluded)]]
    report_links = [_create_report_link(status, directory) for status in ranked]
    backup_paths = _preserve_summary_files(directory, is_partial)
    with (
        write_atomically(directory / INDEX_FILENAME) as index_path,
        write_atomically(directory / SUMMARY_FILENAME) as summary_path,
    ):
        write_csv(summary_path, SummaryRow._fields, rows)
        write_html(
            index_path,
            "index.html",
            statuses=ranked,
            report_links=report_links,
            excluded=excluded,
            format_error=format_error,
        )
    write_checksums(directory, FILENAMES, is_partial)
    return backup_paths


def _create_row(status: SlideStatus, format_error: Callable[[CervixError], str]) -> SummaryRow:
    return SummaryRow(
        slide=str(status.path),
        status=status.status,
        top_score=status.top_score,
        findings=status.finding_count,
        flags=" ".join(status.flags),
        annotations=status.annotation_count,
        run=str(status.run_directory or ""),
        problem=format_error(status.error) if status.error else "",
        slide_score=status.slide_score,
    )


def _preserve_summary_files(directory: Path, is_partial: bool) -> dict[Path, Path]:
    """Rename the files that a new summary must not replace, and return each backup path by its original path.

    Those are the user's own or edited files and, if the new summary ``is_partial``, that of a whole batch.
    """
    if is_partial and not read_checksums(directory).is_partial:
        paths = [directory / filename for filename in FILENAMES]
    else:
        paths = find_modified_files(directory, FILENAMES)
    backup_paths = {}
    for path in paths:
        if backup_path := preserve_existing_file(path):
            backup_paths[path] = backup_path
    return backup_paths


def _create_report_link(status: SlideStatus, directory: Path) -> str | None:
    """The link is relative to ``directory``, so that both can be moved together, unless they are on two drives."""
    if status.run_directory is None:
        return None
    report_path = status.run_directory / REPORT_FILENAME
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(report_path, directory)).as_posix()))
    except ValueError:
        return report_path.as_uri()
