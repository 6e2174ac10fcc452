"""The directory that stores the work done on a slide. The slide file itself is never written to.

It is a sibling of the slide or, where that is read-only, private: in the user data directory. A directory is orphaned
if its slide has been moved or renamed without it.
"""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.atomic import is_directory_writable, write_atomically
from napari_cervix.io.paths import find_unique_path, get_sibling_path, get_user_data_directory
from napari_cervix.storage.location_index import LocationIndex
from napari_cervix.storage.slide_record import (
    RECORD_FILENAME,
    compute_fingerprint,
    read_slide_record,
    write_slide_record,
)

WORK_DIRECTORY_SUFFIX = ".cervix"
MTIME_RESOLUTION_S = 2
"""That of FAT, which is the coarsest. Two changes within this time may leave the same modification time."""


class WorkDirectory:
    """Is matched to its slide by fingerprint, and created only when there is something to store."""

    def __init__(self, slide_path: Path) -> None:
        self.fingerprint = compute_fingerprint(slide_path)
        self._slide_path = slide_path.absolute()
        self._private_path = get_user_data_directory() / f"{self.fingerprint}{WORK_DIRECTORY_SUFFIX}"
        self._fingerprint_suffix = f".{self.fingerprint[:8]}"
        self._sibling_paths = [
            self._slide_path.with_name(f"{slide_path.name}{WORK_DIRECTORY_SUFFIX}"),
            # For a slide that has the former name of another.
            self._slide_path.with_name(f"{slide_path.name}{self._fingerprint_suffix}{WORK_DIRECTORY_SUFFIX}"),
        ]
        self._location_index = LocationIndex(self.fingerprint)
        self._is_location_recorded = False
        self._path: Path | None = None

    def find_path(self) -> Path | None:
        """Return the directory, which may be orphaned, read-only or unreachable, or None if there is none yet."""
        # A job may have moved an orphaned directory to its slide since the last call.
        if self._path is None or not os.path.isdir(self._path):  # noqa: PTH112 - Path raises on a disconnected drive
            own_path = next(filter(self._has_matching_record, (self._private_path, *self._sibling_paths)), None)
            self._path = own_path or self._path or next(self._iter_orphaned_directories(), None)
        return self._path

    @property
    def is_unreachable(self) -> bool:
        """Whether the directory, or the slide that has none yet, cannot be accessed now."""
        return not os.path.exists(self.find_path() or self._slide_path)  # noqa: PTH110

    @property
    def is_read_only(self) -> bool:
        path = self.find_path()
        return path is not None and not self.is_unreachable and not is_directory_writable(path)

    def requires_local_execution(self, will_write: bool) -> bool:
        """Return whether another host would miss stored work or, if it ``will_write``, would store it privately."""
        has_pending_edits = any(self.get_pending_edits_path().parent.glob(f"{self.fingerprint}*"))
        if has_pending_edits or self._private_path.exists():
            return True
        return will_write and not is_directory_writable(self.find_path() or self._slide_path.parent)

    def get_pending_edits_path(self, store_id: str = "") -> Path:
        """Return the local file for the edits that are made to the store ``store_id`` while it is unreachable."""
        return self._private_path.parent / "waiting" / f"{self.fingerprint}{store_id}.sqlite"

    def ensure_writable(self) -> Path:
        """Return a writable directory. A missing one is created, an orphaned one moved, and a read-only one copied."""
        existing_path = self.find_path()
        if self.is_unreachable:
            raise CervixError(f"{existing_path or self._slide_path} cannot be reached: reconnect its drive.")
        path = existing_path
        if path is None or path not in (self._private_path, *self._sibling_paths) or self.is_read_only:
            path = self._choose_new_path(existing_path)
            self._create_directory(path, existing_path)
            self._path = path
        if not self._is_location_recorded:
            self._is_location_recorded = True
            self._location_index.record_directory(path, existing_path)
        return path

    def load_mpp(self) -> float | None:
        """Return the scale that `save_mpp` stored, if any."""
        path = self.find_path()
        return read_slide_record(path).mpp if path else None

    def save_mpp(self, mpp: float) -> None:
        """Store ``mpp``, in µm per pixel, as the scale of a slide whose file states none."""
        write_slide_record(self.ensure_writable(), self.fingerprint, mpp)

    def find_copy_directories(self) -> list[Path]:
        """Return the work directories that this computer has recorded for copies of the slide."""
        own_path = self.find_path()
        return [directory for directory in self._location_index.list_directories() if directory != own_path]

    def find_other_scan_directories(self) -> list[Path]:
        """Return the work directories of the other files that have had the slide's path."""
        slide_name = re.escape(self._slide_path.name)
        name_pattern = re.compile(rf"{slide_name}(\.[0-9a-f]{{8}})?{re.escape(WORK_DIRECTORY_SUFFIX)}")
        with suppress(OSError):
            directories = [path for path in self._slide_path.parent.iterdir() if name_pattern.fullmatch(path.name)]
            return sorted(directory for directory in directories if not self._has_matching_record(directory))
        return []

    def describe_shadowed_directory(self) -> str:
        """Return a warning if the private directory shadows a sibling directory that has changed since, or else ""."""
        with suppress(CervixError, OSError):
            if self.find_path() != self._private_path:
                return ""
            for shared_path in filter(self._has_matching_record, self._sibling_paths):
                if shared_path.stat().st_mtime > (self._private_path / RECORD_FILENAME).stat().st_mtime:
                    return (
                        f"Your work is in {self._private_path}. "
                        f"Others have since worked in {shared_path}, which is not shown."
                    )
        return ""

    def _choose_new_path(self, existing_path: Path | None) -> Path:
        if existing_path in self._sibling_paths or not is_directory_writable(self._slide_path.parent):
            return self._private_path
        return next((path for path in self._sibling_paths if not path.exists()), self._private_path)

    def _create_directory(self, path: Path, existing_path: Path | None) -> None:
        """Create ``path`` with the content of ``existing_path``, which is moved unless it is a sibling of the slide."""
        orphaned_path = None if existing_path in self._sibling_paths else existing_path
        if orphaned_path:
            with suppress(OSError):
                orphaned_path.rename(path)
                return
        try:
            with write_atomically(path) as temporary_path:
                if existing_path:
                    _copy_as_writable(existing_path, temporary_path)
                else:
                    temporary_path.mkdir()
                    write_slide_record(temporary_path, self.fingerprint, None)
        except CervixError:
            # Another process may have created it first.
            if not self._has_matching_record(path):
                raise
        if orphaned_path:
            # Otherwise the slide would find this outdated copy if it were moved back.
            with suppress(OSError):
                orphaned_path.rename(find_unique_path(get_sibling_path(orphaned_path, ".moved")))

    def _iter_orphaned_directories(self) -> Iterator[Path]:
        """Yield the slide's orphaned directories. The directory of a copy that still exists is not orphaned."""
        candidates = self._location_index.list_directories()
        with suppress(OSError):
            candidates += _list_unpaired_directories(self._slide_path.parent)
        for directory in candidates:
            with suppress(CervixError, OSError):
                if self._has_matching_record(directory) and not self._has_sibling_slide(directory):
                    yield directory

    def _has_sibling_slide(self, directory: Path) -> bool:
        slide_name = directory.name.removesuffix(WORK_DIRECTORY_SUFFIX).removesuffix(self._fingerprint_suffix)
        slide_path = directory.with_name(slide_name)
        return slide_path.is_file() and compute_fingerprint(slide_path) == self.fingerprint

    def _has_matching_record(self, directory: Path) -> bool:
        with translate_os_errors(directory, "read"):
            if not directory.is_dir() or not any(directory.iterdir()):
                return False
            return read_slide_record(directory).fingerprint == self.fingerprint


def _list_unpaired_directories(parent: Path) -> tuple[Path, ...]:
    """Return the work directories in ``parent`` for which there is no file of the same name.

    The listing is cached, since it would otherwise be repeated for each slide that has no work directory.
    """
    modified_time = parent.stat().st_mtime
    now = time.time()
    if abs(now - modified_time) < MTIME_RESOLUTION_S:
        return _scan_unpaired_directories.__wrapped__(parent, None)
    # The entry also expires, because some file systems do not update the modification time of a directory.
    return _scan_unpaired_directories(parent, (modified_time, now // MTIME_RESOLUTION_S))


@lru_cache(1)
def _scan_unpaired_directories(parent: Path, _cache_key: object) -> tuple[Path, ...]:
    names = {path.name for path in parent.iterdir()}
    return tuple(
        parent / name
        for name in sorted(names)
        if name.endswith(WORK_DIRECTORY_SUFFIX) and name.removesuffix(WORK_DIRECTORY_SUFFIX) not in names
    )


def _copy_as_writable(source_directory: Path, target_directory: Path) -> None:
    shutil.copytree(source_directory, target_directory, copy_function=shutil.copyfile)
    for directory in (target_directory, *target_directory.rglob("*/")):
        directory.chmod(directory.stat().st_mode | stat.S_IRWXU)


def requires_local_execution(slide_path: Path, will_write: bool = False) -> bool:
    """Apply `WorkDirectory.requires_local_execution` to ``slide_path``. An unreadable slide may fail on any host."""
    with suppress(CervixError):
        return WorkDirectory(slide_path).requires_local_execution(will_write)
    return False
