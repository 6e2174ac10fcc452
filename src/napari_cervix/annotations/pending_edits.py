"""Edits made while a slide's drive is unreachable, kept in a local file with the schema of the store."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_cervix.annotations.annotation import Annotation, merge_three_way
from napari_cervix.annotations.schema import REVISION_KEY, open_store, read_revision, read_rows, write_rows
from napari_cervix.errors import CervixError, CorruptFileError, translate_os_errors
from napari_cervix.io.sqlite import read_metadata

BASE_ID_PREFIX = "seen "
"""Marks the row that holds an annotation as it was before its first pending edit."""
CHANGED_IDS_KEY = "changed"


@dataclass(frozen=True)
class PendingEdits:
    base_annotations: dict[str, Annotation]
    annotations: dict[str, Annotation | None]
    """By id. None is a deletion."""
    metadata: dict[str, Any]


def append_pending_edits(
    path: Path,
    annotations: Collection[Annotation],
    deleted_ids: Collection[str],
    metadata: Mapping[str, Any],
    base_annotations: Iterable[Annotation],
) -> None:
    """Add an edit to the file ``path``. ``base_annotations`` are the versions that the edit replaces."""
    with translate_os_errors(path, "written"):
        path.parent.mkdir(parents=True, exist_ok=True)
    with open_store(path, writable=True) as connection:
        changed_ids = set(read_metadata(connection).get(CHANGED_IDS_KEY, ()))
        bases = [replace(base, id=BASE_ID_PREFIX + base.id) for base in base_annotations if base.id not in changed_ids]
        changed_ids.update(deleted_ids, (annotation.id for annotation in annotations))
        write_rows(connection, [*bases, *annotations], deleted_ids, {**metadata, CHANGED_IDS_KEY: sorted(changed_ids)})


def read_pending_edits(path: Path) -> PendingEdits:
    try:
        with open_store(path) as connection:
            rows = {annotation.id: annotation for annotation in read_rows(connection)}
            metadata = read_metadata(connection)
    except CorruptFileError as error:
        raise CervixError(
            f"{error} It contains edits made while a drive was unreachable: move it to continue."
        ) from error
    changed_ids = set(metadata.pop(CHANGED_IDS_KEY, ()))
    # Row order first, so that new annotations are stored in the order in which they were drawn.
    annotations = {row_id: rows.get(row_id) for row_id in (*rows, *changed_ids) if row_id in changed_ids}
    base_annotations = {
        changed_id: replace(rows[BASE_ID_PREFIX + changed_id], id=changed_id)
        for changed_id in changed_ids
        if BASE_ID_PREFIX + changed_id in rows
    }
    return PendingEdits(base_annotations, annotations, metadata)


def apply_pending_edits(edits: PendingEdits, store_path: Path) -> None:
    """Merge ``edits`` into ``store_path`` as if another window had made them. This is idempotent, for crash safety."""
    with open_store(store_path, writable=True) as connection:
        stored = {annotation.id: annotation for annotation in read_rows(connection)}
        merged = {
            annotation_id: merge_three_way(edits.base_annotations.get(annotation_id), local, stored.get(annotation_id))
            for annotation_id, local in edits.annotations.items()
        }
        annotations = [annotation for annotation in merged.values() if annotation]
        deleted_ids = [annotation_id for annotation_id, annotation in merged.items() if annotation is None]
        metadata = {**edits.metadata, REVISION_KEY: read_revision(connection) + 1}
        write_rows(connection, annotations, deleted_ids, metadata)
