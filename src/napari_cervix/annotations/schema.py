"""The tables of ``annotations.sqlite``, and the conversion between rows and annotations."""

import sqlite3
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from operator import attrgetter
from pathlib import Path
from types import UnionType
from typing import Any

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.io.sqlite import (
    CorruptRowError,
    decode_geometries,
    open_transaction,
    require_column_type,
    write_metadata,
)

FORMAT_VERSION = 1
STORE_FILENAME = "annotations.sqlite"
REVISION_KEY = "revision"
STORE_ID_KEY = "store"

_SCHEMA = (
    """CREATE TABLE annotations (
        id TEXT PRIMARY KEY, geometry BLOB NOT NULL, nucleus BLOB, label TEXT NOT NULL, form TEXT NOT NULL,
        kind TEXT NOT NULL, plane INTEGER NOT NULL, origin TEXT NOT NULL, colour TEXT, name TEXT NOT NULL,
        note TEXT NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL)""",
)
_FIELDS_BY_COLUMN = {
    "id": "id",
    "label": "label",
    "form": "shape_type",
    "kind": "kind",
    "plane": "plane",
    "origin": "origin",
    "colour": "color",
    "name": "name",
    "note": "note",
    "author": "author",
    "time": "timestamp",
}
"""The `Annotation` field that each column stores, apart from the two geometries."""
_COLUMN_TYPES: dict[str, type | UnionType] = dict.fromkeys(_FIELDS_BY_COLUMN, str)
_COLUMN_TYPES |= {"plane": int, "colour": str | None}
_COLUMNS = ("geometry", "nucleus", *_FIELDS_BY_COLUMN)
_UPSERT_SQL = (
    f"INSERT INTO annotations ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' for _ in _COLUMNS)}) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _COLUMNS)}"
)
_get_scalar_values = attrgetter(*_FIELDS_BY_COLUMN.values())


def open_store(path: Path | None, writable: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    """Open a transaction on the store at ``path``. A missing file reads as empty."""
    return open_transaction(path, FORMAT_VERSION, _SCHEMA, writable)


def count_stored_annotations(path: Path | None) -> int:
    with open_store(path) as connection:
        return connection.execute("SELECT count(*) FROM annotations").fetchone()[0]


def count_annotations_by_author(connection: sqlite3.Connection) -> dict[str, int]:
    counts = dict(connection.execute("SELECT author, count(*) FROM annotations GROUP BY author"))
    require_column_type("author", counts, str)
    return counts


def read_revision(connection: sqlite3.Connection) -> int:
    """Return the store's write counter, which is 0 if it has none."""
    revision = connection.execute("SELECT max(value) FROM facts WHERE name = ?", [REVISION_KEY]).fetchone()[0] or "0"
    if not (isinstance(revision, str) and revision.isdecimal()):
        raise CorruptRowError(f"the revision is {revision!r}, expected an integer")
    return int(revision)


def read_rows(connection: sqlite3.Connection) -> list[Annotation]:
    """Return all annotations in insertion order."""
    rows = connection.execute(f"SELECT {', '.join(_COLUMNS)} FROM annotations ORDER BY rowid").fetchall()
    columns = {column: [row[index] for row in rows] for index, column in enumerate(_COLUMNS)}
    for column, expected_type in _COLUMN_TYPES.items():
        require_column_type(column, columns[column], expected_type)
    geometries = decode_geometries("geometry", columns["geometry"])
    nuclei = decode_geometries("nucleus", columns["nucleus"], nullable=True)
    scalar_rows = zip(*(columns[column] for column in _FIELDS_BY_COLUMN), strict=True)
    field_names = tuple(_FIELDS_BY_COLUMN.values())
    return [
        Annotation(geometry, nucleus=nucleus, **dict(zip(field_names, values, strict=True)))
        for geometry, nucleus, values in zip(geometries, nuclei, scalar_rows, strict=True)
    ]


def write_rows(
    connection: sqlite3.Connection,
    annotations: Collection[Annotation],
    deleted_ids: Collection[str],
    metadata: Mapping[str, Any],
) -> None:
    """Delete ``deleted_ids``, then insert or update ``annotations`` and ``metadata``."""
    geometries = shapely.to_wkb([annotation.geometry for annotation in annotations])
    nuclei = shapely.to_wkb([annotation.nucleus for annotation in annotations])
    rows = (
        (geometry, nucleus, *_get_scalar_values(annotation))
        for geometry, nucleus, annotation in zip(geometries, nuclei, annotations, strict=True)
    )
    connection.executemany("DELETE FROM annotations WHERE id = ?", ((deleted_id,) for deleted_id in deleted_ids))
    connection.executemany(_UPSERT_SQL, rows)
    write_metadata(connection, metadata)
