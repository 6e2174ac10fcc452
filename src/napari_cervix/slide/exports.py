"""Writing a file whose name the user chose, which never replaces an input or destroys an existing file."""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.atomic import preserve_existing_file, write_atomically
from napari_cervix.slide.discovery import SCANNER_SUFFIXES
from napari_cervix.slide.slide import Slide
from napari_cervix.storage.slide_record import RECORD_FILENAME
from napari_cervix.storage.work_directory import WORK_DIRECTORY_SUFFIX


@dataclass
class Export:
    path: Path
    temporary_path: Path
    backup_path: Path | None = None
    """Where the previous content of ``path`` is, once the export is complete."""
    item_count: int = 0

    @property
    def notice(self) -> str:
        """The message for the user. Empty if no file was renamed."""
        if self.backup_path is None:
            return ""
        return f"The existing {self.path.name} is kept as {self.backup_path.name}."


@contextmanager
def write_export(path: Path, slide: Slide | None) -> Iterator[Export]:
    """Write ``temporary_path``, which then becomes ``path``. An existing file with other content is renamed first."""
    validate_export_path(path, slide)
    destination = path.resolve()
    backup_path = None
    try:
        with write_atomically(path) as temporary_path:
            export = Export(path, temporary_path)
            yield export
            if destination.is_file() and not filecmp.cmp(temporary_path, destination, shallow=False):
                backup_path = preserve_existing_file(destination)
    except BaseException:
        if backup_path and not destination.exists():
            with translate_os_errors(backup_path, f"renamed back to {destination.name}"):
                backup_path.rename(destination)
        raise
    export.backup_path = backup_path


def validate_export_path(path: Path, slide: Slide | None) -> None:
    """Raise `CervixError` if ``path`` resolves to a directory, to ``slide`` or another slide, or to stored work."""
    destination = path.resolve()
    with translate_os_errors(path, "written"):
        if not destination.exists():
            return
        if destination.is_dir():
            conflict = "a directory"
        elif slide and slide.path.exists() and destination.samefile(slide.path):
            conflict = "the input slide"
        elif destination.suffix.lower() in SCANNER_SUFFIXES or Path(f"{destination}{WORK_DIRECTORY_SUFFIX}").is_dir():
            conflict = "a slide"
        elif any(map(_is_work_directory, destination.parents)):
            conflict = "a file in a slide's work directory"
        else:
            return
    raise CervixError(f"{path} is {conflict}, which an output may not replace: choose another name.")


def _is_work_directory(directory: Path) -> bool:
    return directory.suffix == WORK_DIRECTORY_SUFFIX and (directory / RECORD_FILENAME).is_file()
