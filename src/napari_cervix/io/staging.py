"""Hidden temporary paths for atomic writes, and recovery from a writer that was killed.

A write uses up to three siblings of its target that share a random token: ``.TOKEN.part`` is the new output,
``.TOKEN.undo`` has the files that a directory update replaces, and ``.TOKEN.lock`` is locked while the writer runs.
"""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{12}\.(part|undo|lock)")
JOURNAL_NAME = "journal.json"
REPLACED_FILES_NAME = "replaced"
IDLE_TIMEOUT_S = 3600
PROGRAM_NAMES = {"napari", "napari-cervix", "napari_cervix"}


def generate_temporary_path(directory: Path) -> Path:
    """Return a hidden path with a random name in ``directory``."""
    return directory / f".{uuid.uuid4().hex[:12]}.part"


@contextmanager
def reserve_temporary_path(directory: Path) -> Iterator[Path]:
    """Yield a path in ``directory`` that no other process removes. Whatever is left there is removed on exit."""
    temporary_path = generate_temporary_path(directory)
    temporary_path.with_suffix(".lock").touch()
    # On a file system without locks the write proceeds. No other process can lock it either, so none removes it.
    try:
        with _try_lock(temporary_path):
            try:
                yield temporary_path
            finally:
                with suppress(OSError):
                    _discard_write(temporary_path)
    finally:
        _remove_lock_file(temporary_path)


def sync_file(path: Path) -> None:
    """Flush the content of the file ``path`` to its drive."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def update_directory(temporary_path: Path, directory: Path, marker_name: str) -> None:
    """Move the files of ``temporary_path`` into its sibling ``directory``, whose other files stay.

    The file ``marker_name`` is moved out first and in last, so ``directory`` is complete whenever it has one.
    Without one, the journal lets `reserve_temporary_path` or `remove_abandoned_writes` roll the update back.
    """
    names = sorted((path.name for path in temporary_path.iterdir()), key=lambda name: name == marker_name)
    for name in names:
        sync_file(temporary_path / name)
    undo_directory = temporary_path.with_suffix(".undo")
    (undo_directory / REPLACED_FILES_NAME).mkdir(parents=True)
    journal = {"directory": directory.name, "marker": marker_name, "names": names}
    (undo_directory / JOURNAL_NAME).write_text(json.dumps(journal), encoding="ascii")
    sync_file(undo_directory / JOURNAL_NAME)
    for name in reversed(names):
        if (directory / name).is_file():
            (directory / name).replace(undo_directory / REPLACED_FILES_NAME / name)
    for name in names:
        (temporary_path / name).replace(directory / name)


def remove_abandoned_writes(directory: Path) -> None:
    """Roll back and delete the temporary files in ``directory`` whose writer has exited. Later calls retry failures."""
    _discard_if_abandoned(directory, (".part", ".undo", ".lock"))


def roll_back_interrupted_update(directory: Path) -> None:
    """Restore ``directory`` if a process was killed in `update_directory`. Call this before reading its marker."""
    _discard_if_abandoned(directory.resolve().parent, (".undo",))


def _discard_if_abandoned(directory: Path, suffixes: tuple[str, ...]) -> None:
    paths = [path for path in directory.glob(".????????????.????") if TEMPORARY_NAME.fullmatch(path.name)]
    for temporary_path in {path.with_suffix(".part") for path in paths if path.suffix in suffixes}:
        with suppress(OSError):
            if temporary_path.with_suffix(".lock").exists() or temporary_path.with_suffix(".undo").exists():
                _discard_if_unlocked(temporary_path)
            elif not _may_have_lockless_writer(temporary_path):
                # After the rename a writer on another host fails, and cannot commit a partly deleted output.
                _remove_path(temporary_path.rename(generate_temporary_path(directory)))


def _discard_if_unlocked(temporary_path: Path) -> None:
    lock_path = temporary_path.with_suffix(".lock")
    # A writer creates its lock file just before it locks it.
    if not _has_content(temporary_path) and time.time() - lock_path.stat().st_mtime < IDLE_TIMEOUT_S:
        return
    with _try_lock(temporary_path) as is_locked:
        if not is_locked:
            return
        _discard_write(temporary_path)
    _remove_lock_file(temporary_path)


@contextmanager
def _try_lock(temporary_path: Path) -> Iterator[bool]:
    from filelock import FileLock

    # A job is a generator, which may be closed by another thread than the one that started it.
    lock = FileLock(temporary_path.with_suffix(".lock"), blocking=False, thread_local=False, fallback_to_soft=False)
    with suppress(OSError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _remove_lock_file(temporary_path: Path) -> None:
    """Content that could not be deleted keeps its lock file, by which a later call knows that it is abandoned."""
    with suppress(OSError):
        if not _has_content(temporary_path):
            temporary_path.with_suffix(".lock").unlink()


def _has_content(temporary_path: Path) -> bool:
    return temporary_path.exists() or temporary_path.with_suffix(".undo").exists()


def _may_have_lockless_writer(temporary_path: Path) -> bool:
    """Earlier releases took no lock: their output is in use if it is recent and an older napari process still runs."""
    import psutil

    directories = (directory for directory, _, _ in temporary_path.walk())
    modified_time = max(path.stat().st_mtime for path in (temporary_path, *directories))
    if time.time() - modified_time > IDLE_TIMEOUT_S:
        return False
    own_process = psutil.Process()
    own_pids = {process.pid for process in (own_process, *own_process.parents())}
    for process in psutil.process_iter(["cmdline", "create_time"]):
        program_names = {Path(argument).stem for argument in (process.info["cmdline"] or [])[:3]}
        is_older = (process.info["create_time"] or 0) <= modified_time
        if process.pid not in own_pids and is_older and program_names & PROGRAM_NAMES:
            return True
    return False


def _discard_write(temporary_path: Path) -> None:
    """If the rollback raises, nothing is deleted, so it can be tried again."""
    undo_directory = temporary_path.with_suffix(".undo")
    if undo_directory.exists():
        _roll_back_update(temporary_path)
        (undo_directory / JOURNAL_NAME).unlink(missing_ok=True)
        _remove_path(undo_directory)
    _remove_path(temporary_path)


def _roll_back_update(temporary_path: Path) -> None:
    """Reverse the moves of `update_directory`. This too may be interrupted and repeated."""
    undo_directory = temporary_path.with_suffix(".undo")
    try:
        journal = json.loads((undo_directory / JOURNAL_NAME).read_bytes())
    except FileNotFoundError, ValueError:
        # No file moves until the journal is complete.
        return
    directory = temporary_path.with_name(journal["directory"])
    marker_path = directory / journal["marker"]
    if marker_path.is_file() or not directory.is_dir():
        return
    for name in journal["names"]:
        path = marker_path.with_name(name)
        if temporary_path.is_dir() and path.is_file() and not (temporary_path / name).exists():
            path.replace(temporary_path / name)
        replaced_path = undo_directory / REPLACED_FILES_NAME / name
        if os.path.lexists(replaced_path):
            replaced_path.replace(path)


def _remove_path(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
