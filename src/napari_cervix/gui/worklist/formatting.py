"""The text of the worklist's rows, warnings and status line."""

import html
from collections.abc import Sequence

from napari_cervix.gui.widgets.hints import format_error
from napari_cervix.screening.slide_status import OTHER_MODEL_FLAG, SlideStatus
from napari_cervix.screening.worklist.columns import PROBLEM, SCORE, SLIDE, STATUS, Column
from napari_cervix.screening.worklist.entries import WorklistEntry
from napari_cervix.slide.discovery import ExcludedPath

MIXED_MODELS_WARNING = (
    f"Scores of different models cannot be compared, so slides flagged {OTHER_MODEL_FLAG} are listed apart. "
    "Press Screen the rest to rank all slides with one model."
)
MAX_EXCLUDED_NAMES = 3
MAX_LISTED_ERRORS = 3
WARNING_SIGN = "⚠"


def format_cell(entry: WorklistEntry, column: Column) -> str:
    if column is SLIDE and not entry.is_excluded:
        return entry.path.stem
    if column is SCORE:
        return _format_score(entry.screening)
    if column is PROBLEM and entry.error:
        return format_error(entry.error)
    if column is STATUS and (entry.is_excluded or entry.case_error):
        return f"{WARNING_SIGN} {entry.status}"
    value = column.get_value(entry)
    return "" if value is None else str(value)


def format_row_tooltip(entry: WorklistEntry, columns: Sequence[Column]) -> str:
    """Return all cells of ``entry`` as escaped markup, since narrow columns elide their text."""
    cells = [(column.title, format_cell(entry, column)) for column in columns]
    return "<br>".join(f"<b>{html.escape(title)}:</b> {html.escape(text)}" for title, text in cells if text)


def format_row_count(shown_count: int, total_count: int) -> str:
    return f"{total_count:,}" if shown_count == total_count else f"{shown_count:,} of {total_count:,}"


def format_warnings(statuses: list[SlideStatus], excluded_paths: list[ExcludedPath]) -> str:
    """Return a line that names ``excluded_paths``, and another if ``statuses`` come from different models."""
    warnings = []
    if excluded_paths:
        names = [excluded.path.name for excluded in excluded_paths[:MAX_EXCLUDED_NAMES]]
        if len(excluded_paths) > len(names):
            names.append(f"and {len(excluded_paths) - len(names)} more")
        warnings.append(f"Excluded from screening, and listed last: {', '.join(names)}.")
    if any(OTHER_MODEL_FLAG in status.flags for status in statuses):
        warnings.append(MIXED_MODELS_WARNING)
    return "\n".join(warnings)


def format_batch_result(statuses: list[SlideStatus]) -> str:
    """Return how many of ``statuses`` are complete, followed by the first few errors."""
    complete_count = sum(status.status == "complete" for status in statuses)
    error_messages = [format_error(status.error) for status in statuses if status.error]
    return "\n".join([f"Screened in full: {complete_count} of {len(statuses)}.", *error_messages[:MAX_LISTED_ERRORS]])


def _format_score(status: SlideStatus) -> str:
    """The score of a flagged slide is unreliable, so it is never shown without the sign."""
    parts = []
    if status.flags:
        parts.append(WARNING_SIGN)
    if status.ranking_score is not None:
        parts.append(f"{status.ranking_score:.3f}")
    elif status.status == "failed":
        parts.append("failed")
    return " ".join(parts)
