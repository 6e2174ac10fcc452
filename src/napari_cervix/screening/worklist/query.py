"""Filtering and sorting the worklist."""

from collections.abc import Sequence
from dataclasses import dataclass

from napari_cervix.screening.worklist.columns import ANNOTATIONS, MODEL, PROBLEM, SCORE, SIGNED_AT, Column
from napari_cervix.screening.worklist.entries import WorklistEntry

_UNSEARCHED_COLUMNS = (SCORE, SIGNED_AT, ANNOTATIONS, MODEL, PROBLEM)
"""Their digits would match most searches for a patient id."""


@dataclass(frozen=True)
class WorklistQuery:
    text: str = ""
    """Each word must occur in some cell of a row, in upper or lower case."""
    status: str = ""
    """A `ReviewStatus`, or "" for all rows."""
    sort_title: str = ""
    """The title of the column to sort by. The order is unchanged if there is no such column."""
    is_descending: bool = False

    def select_entries(self, entries: Sequence[WorklistEntry], columns: Sequence[Column]) -> list[WorklistEntry]:
        """Return the matching ``entries`` in order, by the values of ``columns`` alone. Empty cells sort last."""
        selected = [entry for entry in entries if not self.status or entry.status == self.status]
        if words := self.text.casefold().split():
            searched_columns = [column for column in columns if column not in _UNSEARCHED_COLUMNS]
            selected = [entry for entry in selected if _contains_words(entry, searched_columns, words)]
        column = next((column for column in columns if column.title == self.sort_title), None)
        if column is None:
            return selected
        filled = [entry for entry in selected if column.get_value(entry) is not None]
        empty = [entry for entry in selected if column.get_value(entry) is None]
        return sorted(filled, key=column.compute_sort_key, reverse=self.is_descending) + empty


def _contains_words(entry: WorklistEntry, columns: Sequence[Column], words: Sequence[str]) -> bool:
    row_text = " ".join(str(column.get_value(entry) or "") for column in columns).casefold()
    return all(word in row_text for word in words)
