"""The undo and redo stacks of a slide's annotations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from napari_cervix.annotations.annotation import Annotation


@dataclass(frozen=True)
class Change:
    annotations: Mapping[str, Annotation | None] = field(default_factory=dict)
    """New values by id. None deletes."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """New values by `MetadataKey.name`."""


class HistoryEntry(NamedTuple):
    change: Change
    base_annotations: Mapping[str, Annotation | None]
    """The annotations that ``change`` is relative to, for merging with the edits of another window."""


type CommitFunction = Callable[[HistoryEntry], HistoryEntry]
"""Writes an entry and returns its inverse. If it raises, the history is unchanged."""


class UndoHistory:
    def __init__(self) -> None:
        self._undo_stack: list[HistoryEntry] = []
        self._redo_stack: list[HistoryEntry] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def record_edit(self, inverse: HistoryEntry) -> None:
        """Push the ``inverse`` of a new edit, which discards what could be redone."""
        self._undo_stack.append(inverse)
        self._redo_stack.clear()

    def undo_edit(self, commit: CommitFunction) -> None:
        """Revert the last edit through ``commit``. Requires `can_undo`."""
        self._redo_stack.append(commit(self._undo_stack[-1]))
        self._undo_stack.pop()

    def redo_edit(self, commit: CommitFunction) -> None:
        """Repeat the last undone edit through ``commit``. Requires `can_redo`."""
        self._undo_stack.append(commit(self._redo_stack[-1]))
        self._redo_stack.pop()
