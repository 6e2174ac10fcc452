"""Choosing a run's directory and writing it, without replacing a more complete run or a user's file."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.paths import find_backup_path, find_unique_path
from napari_cervix.models.directory import compute_file_digest
from napari_cervix.screening.checksums import find_modified_files, read_checksums, write_checksums
from napari_cervix.screening.report import write_reports
from napari_cervix.screening.run_record import RunRecord
from napari_cervix.screening.runs import FINDINGS_FILENAME, RECORD_FILENAME, Run, read_run_record
from napari_cervix.slide.slide import Slide


def choose_run_directory(
    slide: Slide, output_directory: Path | None, record: RunRecord | None, has_stem_collision: bool = False
) -> Path:
    """Return a new directory for the run ``record`` of ``slide``, or the one in ``output_directory`` it supersedes.

    For ``record=None`` the directory is always new. With ``has_stem_collision``, the directory named by the stem alone
    is left to another slide, which may be screened at the same time.
    """
    if output_directory is None:
        name = datetime.now().strftime("%Y-%m-%d_%H%M%S")
        return find_unique_path(slide.work_directory.ensure_writable() / "runs" / name)

    def is_available(directory: Path) -> bool:
        return not directory.exists() or (record is not None and _can_supersede(record, _find_record(directory)))

    stem_directory, id_directory = _get_base_directories(output_directory, slide)
    for directory in [id_directory] if has_stem_collision else [stem_directory, id_directory]:
        if is_available(directory):
            return directory
        existing_record = _find_record(directory)
        if existing_record and existing_record.slide_id == slide.id:
            return next(filter(is_available, _generate_partial_directories(directory)))
    return find_unique_path(id_directory)


def find_run_directories(output_directory: Path, slide: Slide) -> Iterator[Path]:
    """Yield the directories in ``output_directory`` that may contain a run of ``slide``."""
    for directory in _get_base_directories(output_directory, slide):
        yield directory
        yield from takewhile(Path.exists, _generate_partial_directories(directory))


def save_run(run: Run, slide: Slide, is_replaceable: bool) -> Run:
    """Write ``run`` of ``slide`` and its reports, and return it with a notice for each file that was backed up.

    ``is_replaceable`` records checksums, with which the next run in this directory finds the user's edits.
    """
    notices = []
    with write_atomically(run.directory, marker_filename=RECORD_FILENAME) as temporary_directory:
        temporary_directory.mkdir()
        run.write(temporary_directory, slide)
        write_reports(temporary_directory, slide, run)
        filenames = sorted(path.name for path in temporary_directory.iterdir())
        # A run without checksums is from an older release. Only its table is likely to have been edited.
        checked_filenames = filenames if read_checksums(run.directory).sha256 else [FINDINGS_FILENAME]
        for path in find_modified_files(run.directory, checked_filenames):
            if compute_file_digest(path) != compute_file_digest(temporary_directory / path.name):
                # A copy, committed with the new files, leaves the old run complete if the update fails.
                backup_path = find_backup_path(path)
                shutil.copyfile(path, temporary_directory / backup_path.name)
                notices.append(f"{path} may have been edited, and is kept as {backup_path.name}.")
        if is_replaceable:
            write_checksums(temporary_directory, filenames)
    return replace(run, notices=tuple(notices))


def has_modified_findings(run_directory: Path) -> bool:
    """Return whether findings.csv in ``run_directory`` differs from a recorded checksum."""
    return bool(read_checksums(run_directory).sha256 and find_modified_files(run_directory, [FINDINGS_FILENAME]))


def _get_base_directories(output_directory: Path, slide: Slide) -> tuple[Path, Path]:
    return output_directory / slide.path.stem, output_directory / f"{slide.path.stem}-{slide.id[:8]}"


def _can_supersede(record: RunRecord, existing_record: RunRecord | None) -> bool:
    """Return whether ``record`` is of the same slide as ``existing_record``, and covers all that it covers."""
    if existing_record is None or existing_record.slide_id != record.slide_id or record.is_cancelled:
        return False
    if record.is_partial_area:
        has_same_region = record.region == existing_record.region
        return has_same_region and record.options["within"] == existing_record.options.get("within")
    return record.status == "complete" or existing_record.status == "partial" or existing_record.is_partial_area


def _generate_partial_directories(directory: Path) -> Iterator[Path]:
    yield directory.with_name(f"{directory.name}-partial")
    for number in count(2):
        yield directory.with_name(f"{directory.name}-partial-{number}")


def _find_record(run_directory: Path) -> RunRecord | None:
    try:
        return read_run_record(run_directory)
    except CervixError:
        return None
