"""Atomic writes: an output file or directory is either complete or absent."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.paths import find_backup_path
from napari_cervix.io.staging import (
    generate_temporary_path,
    remove_abandoned_writes,
    reserve_temporary_path,
    sync_file,
    update_directory,
)


@contextmanager
def write_atomically(target_path: Path, marker_filename: str | None = None) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, and rename it to ``target_path`` if the block succeeds.

    A directory replaces only an empty one, unless ``marker_filename`` names the file that marks it as complete: then
    its files replace those of the same names, all or none. Temporary files of killed writers are removed first.
    """
    resolved_path = target_path.resolve()
    with translate_os_errors(target_path, "written"):
        resolved_path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned_writes(resolved_path.parent)
        with reserve_temporary_path(resolved_path.parent) as temporary_path:
            yield temporary_path
            if temporary_path.is_file():
                sync_file(temporary_path)
            elif resolved_path.is_dir() and marker_filename:
                update_directory(temporary_path, resolved_path, marker_filename)
                return
            elif resolved_path.is_dir():
                resolved_path.rmdir()
            temporary_path.replace(resolved_path)


def require_empty_directory(directory: Path) -> None:
    """Raise `CervixError` if the output ``directory`` is not empty or cannot be created. Call it before long work."""
    with translate_os_errors(directory, "written"):
        parent = directory.resolve().parent
        remove_abandoned_writes(parent)
        remove_abandoned_writes(directory)
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise CervixError(f"{directory} already exists and is not empty: choose a new folder.")
        parent.mkdir(parents=True, exist_ok=True)
        if not is_directory_writable(parent):
            raise CervixError(f"{directory} could not be written: its parent folder is read-only.")


def is_directory_writable(directory: Path) -> bool:
    """Create and delete a file in ``directory``. On Windows ``os.access`` reports every directory as writable.

    ``tempfile`` is no alternative: there it retries a denied write for as long as ``os.access`` is true.
    """
    probe_path = generate_temporary_path(directory)
    try:
        probe_path.touch(exist_ok=False)
    except OSError:
        return False
    with suppress(OSError):
        probe_path.unlink()
    return True


def preserve_existing_file(path: Path) -> Path | None:
    """Rename the file ``path`` to its backup path and return that, or return None if there is no such file."""
    if not path.is_file():
        return None
    with translate_os_errors(path, "renamed"):
        return path.rename(find_backup_path(path))
