"""``annotations.sqlite``: a slide's annotations and metadata, with one transaction for each edit."""

import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_cervix.annotations import backup
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.errors import RestorableStoreError
from napari_cervix.annotations.pending_edits import append_pending_edits, apply_pending_edits, read_pending_edits
from napari_cervix.annotations.schema import (
    REVISION_KEY,
    STORE_FILENAME,
    STORE_ID_KEY,
    count_annotations_by_author,
    count_stored_annotations,
    open_store,
    read_revision,
    read_rows,
    write_rows,
)
from napari_cervix.errors import CervixError, CorruptFileError
from napari_cervix.io.sqlite import read_metadata
from napari_cervix.storage.work_directory import WorkDirectory


class AnnotationStore:
    """Each write increments a revision number, by which one window detects the edits of another."""

    def __init__(self, work_directory: WorkDirectory) -> None:
        self._work_directory = work_directory
        self._loaded_revision = 0
        self._store_id = ""

    def load(self) -> tuple[list[Annotation], dict[str, Any]]:
        """Return the annotations and the metadata, after merging any pending edits."""
        if self._work_directory.is_unreachable:
            location = self._work_directory.find_path() or "The slide"
            raise CervixError(f"{location} cannot be reached: reconnect its drive.")
        path = self._find_path()
        try:
            if path:
                backup.require_store_if_backed_up(path)
            content = self._read()
        except CorruptFileError as error:
            backup_time = backup.format_backup_time(path) if path else None
            if backup_time:
                raise RestorableStoreError(f"{error} It has a backup of {backup_time}.", backup_time) from error
            raise
        if self._list_pending_paths():
            self._merge_pending_edits()
            return self._read()
        return content

    def count_annotations(self) -> int:
        return count_stored_annotations(self._find_path())

    def read_summary(self) -> tuple[dict[str, int], dict[str, Any]]:
        """Return the annotation count of each author, and the metadata, without decoding any geometry."""
        path = self._find_path()
        if path:
            backup.require_store_if_backed_up(path)
        with open_store(path) as connection:
            return count_annotations_by_author(connection), read_metadata(connection)

    def is_stale(self) -> bool:
        """Return whether `load` would return something new."""
        if self._work_directory.is_unreachable:
            return False
        with open_store(self._find_path()) as connection:
            return read_revision(connection) != self._loaded_revision or bool(self._list_pending_paths())

    def write(
        self,
        annotations: Collection[Annotation],
        deleted_ids: Collection[str],
        metadata: Mapping[str, Any],
        base_annotations: Iterable[Annotation] = (),
    ) -> None:
        """Store ``annotations`` and ``metadata`` and delete ``deleted_ids``, atomically and durably.

        ``base_annotations`` are the versions being replaced, for a later merge if the drive is unreachable.
        """
        if self._work_directory.is_unreachable:
            pending_path = self._work_directory.get_pending_edits_path(self._store_id)
            append_pending_edits(pending_path, annotations, deleted_ids, metadata, base_annotations)
            return
        self._merge_pending_edits()
        path = self._ensure_writable_path()
        backup.require_store_if_backed_up(path)
        with open_store(path, writable=True) as connection:
            revision = read_revision(connection)
            store_id = self._store_id or read_metadata(connection).get(STORE_ID_KEY) or uuid.uuid4().hex
            all_metadata = {**metadata, REVISION_KEY: revision + 1, STORE_ID_KEY: store_id}
            write_rows(connection, annotations, deleted_ids, all_metadata)
        self._store_id = store_id
        # If another window wrote in between, this store stays stale until the next load.
        if revision == self._loaded_revision:
            self._loaded_revision += 1
        if (annotations or deleted_ids) and backup.is_backup_due(path, len(annotations)):
            self.create_backup()

    def create_backup(self) -> None:
        """Update the backup if the store has changed since. A failure is ignored: the edits are already stored."""
        with suppress(CervixError, OSError):
            path = self._find_path()
            if path:
                backup.update_backup(path)

    def restore_backup(self) -> Path:
        """Replace a corrupt store with its backup, and return the path that the corrupt file is moved to."""
        try:
            self.load()
        except RestorableStoreError:
            return backup.replace_with_backup(self._ensure_writable_path())
        raise CervixError(f"{self._find_path() or 'The slide'} is not damaged, so nothing was restored.")

    def _read(self) -> tuple[list[Annotation], dict[str, Any]]:
        with open_store(self._find_path()) as connection:
            annotations = read_rows(connection)
            metadata = read_metadata(connection)
            self._loaded_revision = read_revision(connection)
        self._store_id = metadata.get(STORE_ID_KEY, "")
        return annotations, metadata

    def _find_path(self) -> Path | None:
        directory = self._work_directory.find_path()
        return directory / STORE_FILENAME if directory else None

    def _ensure_writable_path(self) -> Path:
        return self._work_directory.ensure_writable() / STORE_FILENAME

    def _list_pending_paths(self) -> list[Path]:
        """A copy of the slide has a store with another id, so it receives none of this store's pending edits."""
        store_ids = dict.fromkeys(["", self._store_id])
        return [path for path in map(self._work_directory.get_pending_edits_path, store_ids) if path.exists()]

    def _merge_pending_edits(self) -> None:
        for pending_path in self._list_pending_paths():
            apply_pending_edits(read_pending_edits(pending_path), self._ensure_writable_path())
            pending_path.unlink(missing_ok=True)
