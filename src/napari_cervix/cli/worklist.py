"""The ``worklist`` and ``validate`` commands."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from napari_cervix.cli.arguments import OUT_FLAG, list_slide_arguments
from napari_cervix.cli.console import print_error, print_warning, run_with_progress
from napari_cervix.errors import CervixError
from napari_cervix.slide.discovery import find_slides


def run_worklist_command(
    slides: list[Path], /, *, output_path: Annotated[Path, OUT_FLAG], blind_reader: str = ""
) -> None:
    """Export the worklist: each slide's patient, reference diagnosis, score, interpretation and status.

    Parameters
    ----------
    slides
        Slides, or directories of them.
    output_path
        An .xlsx or .csv file. If it exists, a number is added to the name.
    blind_reader
        Export only what this reader may see in blind reading: no reference, score or work of other readers.
    """
    from napari_cervix.screening.slide_status import SlideStatus
    from napari_cervix.screening.worklist.columns import list_columns
    from napari_cervix.screening.worklist.entries import WorklistEntry, arrange_entries, read_worklist_entries
    from napari_cervix.screening.worklist.export import export_worklist, validate_export_path

    validate_export_path(output_path)
    listing = find_slides(slides)
    for excluded in listing.excluded:
        print_error(excluded)
    entries = arrange_entries(run_with_progress(read_worklist_entries(listing.slide_paths)), blind_reader)
    excluded_entries = [WorklistEntry(SlideStatus.from_exclusion(excluded)) for excluded in listing.excluded]
    columns = list_columns(entries, is_blind=bool(blind_reader))
    path = run_with_progress(export_worklist(output_path, entries + excluded_entries, columns))
    print(f"Slides: {len(entries):,}. Worklist: {path}")
    _exit_on_errors(entry.error for entry in entries)


def run_validate_command(
    slides: list[Path], /, *, output_path: Annotated[Path, OUT_FLAG], threshold: float | None = None
) -> None:
    """Compare the readers' interpretations and the models' scores with the reference diagnoses, on one page.

    Parameters
    ----------
    slides
        Slides, or directories of them. Their stored runs are used, and nothing is screened.
    output_path
        An .html file. If it exists, a number is added to the name.
    threshold
        The score from which a slide counts as suspicious. By default, each model's own threshold.
    """
    from napari_cervix.evaluation.validation.study import run_validation_study

    study, path = run_with_progress(run_validation_study(list_slide_arguments(slides), output_path, threshold))
    if study.unrecognized:
        print_warning(f"Slides whose reference diagnosis is not a Bethesda category: {len(study.unrecognized):,}.")
    print(study.format_summary(), f"Page: {path}")
    _exit_on_errors(entry.error for entry in study.failed)


def _exit_on_errors(slide_errors: Iterable[CervixError | None]) -> None:
    errors = [error for error in slide_errors if error is not None]
    for error in errors:
        print_error(error)
    if errors:
        sys.exit(1)
