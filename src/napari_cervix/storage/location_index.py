"""The work directories that this computer has used for a slide, so that they are found after the slide moves."""

import os
from contextlib import suppress
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.paths import get_user_data_directory

MAX_LOCATION_COUNT = 8
INDEX_DIRECTORY_NAME = "places"


class LocationIndex:
    """A file of NUL-separated paths for one fingerprint, most recent first. It is a hint, so I/O errors are ignored."""

    def __init__(self, fingerprint: str) -> None:
        self._path = get_user_data_directory() / INDEX_DIRECTORY_NAME / fingerprint

    def list_directories(self) -> list[Path]:
        """Return the recorded directories, which may no longer exist."""
        with suppress(OSError):
            return [Path(os.fsdecode(entry)) for entry in self._path.read_bytes().split(b"\0")]
        return []

    def record_directory(self, directory: Path, replaced_directory: Path | None) -> None:
        """Record ``directory`` as the most recent location, and remove ``replaced_directory``."""
        other_directories = [path for path in self.list_directories() if path not in (directory, replaced_directory)]
        directories = [directory, *other_directories][:MAX_LOCATION_COUNT]
        with suppress(CervixError), write_atomically(self._path) as temporary_path:
            temporary_path.write_bytes(b"\0".join(map(os.fsencode, directories)))
