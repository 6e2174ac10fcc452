"""Versioned SQLite files. No connection outlives a transaction, so any thread may open one and no lock is left held."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import UnionType
from typing import Any

import numpy as np
import shapely

from napari_cervix.errors import CervixError, CorruptFileError, NewerFormatError
from napari_cervix.io.atomic import write_atomically

BUSY_TIMEOUT_S = 30
"""How long to wait for another process's write."""
_CREATE_METADATA_TABLE = "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)"
_CORRUPTION_CODES = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
"""SQLite reports a missing table or column as SQLITE_ERROR."""
_PRIMARY_CODE_MASK = 0xFF


class CorruptRowError(Exception):
    """A stored value is not one that napari-cervix writes. `open_transaction` adds the file's path."""


@contextmanager
def open_transaction(
    path: Path | None, format_version: int, schema: Sequence[str], writable: bool
) -> Iterator[sqlite3.Connection]:
    """Yield a connection to ``path``, whose writes are all on disk when the block exits, or none of them is.

    A new database gets the ``schema`` statements and ``format_version``, and a later version is rejected. Unless
    ``writable``, a missing file is not created and reads as empty, as a ``path`` of None does.
    """
    try:
        database: Path | str = ":memory:"
        if path is not None and (writable or path.exists()):
            database = path
        # The default rollback journal stays, since WAL is unsafe on network shares.
        with closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_S, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("BEGIN IMMEDIATE" if writable else "BEGIN")
            (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
            if stored_version > format_version:
                raise NewerFormatError(f"{path} was written by a newer napari-cervix: update to open it.")
            if stored_version == 0:
                _create_tables(connection, format_version, schema, writable)
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.Error, CorruptRowError, UnicodeError) as error:
        if writable:
            raise CervixError(f"{path} could not be written ({error}), so this edit was not made.") from error
        error_type = CorruptFileError if _is_corruption(error) else CervixError
        raise error_type(f"{path} could not be read ({error}), and has been left as it is.") from error


def _create_tables(connection: sqlite3.Connection, format_version: int, schema: Sequence[str], writable: bool) -> None:
    statements = [*schema, _CREATE_METADATA_TABLE]
    if writable:
        statements.append(f"PRAGMA user_version = {format_version}")
    else:
        statements = [statement.replace("CREATE TABLE", "CREATE TEMP TABLE") for statement in statements]
    for statement in statements:
        connection.execute(statement)


def _is_corruption(error: Exception) -> bool:
    if hasattr(error, "sqlite_errorcode"):
        return error.sqlite_errorcode & _PRIMARY_CODE_MASK in _CORRUPTION_CODES
    # Without an error code, the sqlite3 module raises the last two for a value or a schema that is not UTF-8.
    return isinstance(error, CorruptRowError | sqlite3.OperationalError | UnicodeDecodeError)


def require_column_type(column_name: str, values: Iterable[object], expected_type: type | UnionType) -> None:
    """Raise `CorruptRowError` unless all ``values`` have ``expected_type``. SQLite does not enforce column types."""
    for value in values:
        if not isinstance(value, expected_type):
            raise CorruptRowError(f"column {column_name} contains a value of type {type(value).__name__}")


def decode_geometries(column_name: str, values: Sequence[object], nullable: bool = False) -> np.ndarray:
    """Return the geometries of a column of WKB ``values``, or raise `CorruptRowError`."""
    require_column_type(column_name, values, bytes | None if nullable else bytes)
    try:
        return shapely.from_wkb(np.array(values, object))
    # Shapely raises NotImplementedError for the type code of a curved geometry.
    except (shapely.errors.GEOSException, NotImplementedError) as error:
        raise CorruptRowError(f"column {column_name} contains invalid WKB: {str(error).strip()}") from error


def read_metadata(connection: sqlite3.Connection) -> dict[str, Any]:
    """Return the key-value table of ``connection``, which is stored as ``facts`` with JSON values."""
    encoded_values = dict(connection.execute("SELECT name, value FROM facts"))
    require_column_type("value", encoded_values.values(), str)
    try:
        return {name: json.loads(value) for name, value in encoded_values.items()}
    except json.JSONDecodeError as error:
        raise CorruptRowError(f"table facts contains invalid JSON: {error}") from error


def write_metadata(connection: sqlite3.Connection, metadata: Mapping[str, Any]) -> None:
    """Insert or replace the entries of ``metadata`` in the key-value table of ``connection``."""
    rows = ((name, json.dumps(value)) for name, value in metadata.items())
    connection.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


def copy_database(source_path: Path, target_path: Path) -> None:
    """Copy ``source_path`` row by row, so that a corrupt database never replaces a valid ``target_path``."""
    try:
        with (
            write_atomically(target_path) as temporary_path,
            closing(sqlite3.connect(source_path, timeout=BUSY_TIMEOUT_S)) as connection,
        ):
            connection.execute("VACUUM INTO ?", [str(temporary_path)])
    except sqlite3.Error as error:
        raise CervixError(f"{source_path} could not be copied ({error}).") from error
