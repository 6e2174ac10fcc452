"""The backup copy of an annotation store, which is kept in the same directory."""

import time
from contextlib import suppress
from pathlib import Path

from napari_cervix.errors import CorruptFileError, translate_os_errors
from napari_cervix.io.paths import find_unique_path
from napari_cervix.io.sqlite import copy_database

BACKUP_FILENAME = "annotations.backup.sqlite"
CORRUPT_FILENAME = "annotations.damaged.sqlite"
BACKUP_INTERVAL_S = 60
BULK_WRITE_COUNT = 100
"""A write of more annotations than this is backed up at once."""


def is_backup_due(store_path: Path, written_count: int) -> bool:
    """Return whether a write of ``written_count`` annotations to ``store_path`` should be followed by a backup."""
    backup_age_s = time.time() - _get_modification_time(store_path.with_name(BACKUP_FILENAME))
    return backup_age_s > BACKUP_INTERVAL_S or written_count > BULK_WRITE_COUNT


def update_backup(store_path: Path) -> None:
    """Copy ``store_path`` if it has changed since its backup."""
    backup_path = store_path.with_name(BACKUP_FILENAME)
    if store_path.stat().st_size and _get_modification_time(store_path) >= _get_modification_time(backup_path):
        copy_database(store_path, backup_path)


def format_backup_time(store_path: Path) -> str | None:
    """Return the local time of the backup of ``store_path``, or None if it has no backup."""
    backup_path = store_path.with_name(BACKUP_FILENAME)
    if not backup_path.exists():
        return None
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(backup_path.stat().st_mtime))


def require_store_if_backed_up(store_path: Path) -> None:
    """Raise `CorruptFileError` if only the backup remains, since SQLite would treat a lost store as a new one."""
    if store_path.with_name(BACKUP_FILENAME).exists() and not (store_path.exists() and store_path.stat().st_size):
        raise CorruptFileError(f"{store_path} is missing or empty.")


def replace_with_backup(store_path: Path) -> Path:
    """Replace ``store_path`` with a copy of its backup, and return the path that the corrupt store is moved to."""
    corrupt_path = find_unique_path(store_path.with_name(CORRUPT_FILENAME))
    restored_path = store_path.with_name(f".{store_path.name}.restored")
    copy_database(store_path.with_name(BACKUP_FILENAME), restored_path)
    with translate_os_errors(store_path, "written"):
        for suffix in ("-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{store_path}{suffix}").rename(f"{corrupt_path}{suffix}")
        restored_path.rename(store_path)
    return corrupt_path


def _get_modification_time(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
