"""Checksums of the files in an output directory, which distinguish unmodified results from the user's own files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.records import read_record, write_record
from napari_cervix.models.directory import compute_file_digest

FORMAT_VERSION = 1
CHECKSUMS_FILENAME = ".checksums.json"


@dataclass(frozen=True, kw_only=True)
class Checksums:
    format: int = FORMAT_VERSION
    sha256: dict[str, str] = field(default_factory=dict)
    """By filename."""
    is_partial: bool = False
    """Whether the files describe a cancelled job, or a job on regions."""


def read_checksums(directory: Path) -> Checksums:
    """Return the checksums of ``directory``: none if the record is missing or corrupt, so every file is modified."""
    try:
        return read_record(directory / CHECKSUMS_FILENAME, Checksums, FORMAT_VERSION)
    except CervixError:
        return Checksums()


def write_checksums(directory: Path, filenames: Iterable[str], is_partial: bool = False) -> None:
    """Record the checksums of ``filenames`` in ``directory``, and the flag ``is_partial``."""
    digests = {filename: compute_file_digest(directory / filename) for filename in filenames}
    with write_atomically(directory / CHECKSUMS_FILENAME) as temporary_path:
        write_record(temporary_path, Checksums(sha256=digests, is_partial=is_partial))


def find_modified_files(directory: Path, filenames: Iterable[str]) -> list[Path]:
    """Return the files among ``filenames`` that exist in ``directory`` and do not match a recorded checksum."""
    digests = read_checksums(directory).sha256
    paths = (directory / filename for filename in filenames)
    return [path for path in paths if path.is_file() and compute_file_digest(path) != digests.get(path.name)]
