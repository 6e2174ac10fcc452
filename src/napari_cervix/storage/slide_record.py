"""The fingerprint that identifies a slide, and ``slide.json``, which stores it in the slide's work directory."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from napari_cervix.errors import translate_os_errors
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.records import read_record, write_record

FORMAT_VERSION = 1
RECORD_FILENAME = "slide.json"
SAMPLE_COUNT = 64
SAMPLE_BYTES = 65536


@dataclass(frozen=True)
class SlideRecord:
    format: int
    fingerprint: str
    mpp: float | None = None
    """The scale that the user gave for a file that states none."""


def compute_fingerprint(path: Path) -> str:
    """Hash the size of the file ``path`` and 4 MiB sampled evenly from it. Stored work depends on the result."""
    with translate_os_errors(path, "read"), path.open("rb") as file:
        file_size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(str(file_size).encode())
        for index in range(SAMPLE_COUNT):
            file.seek(max(0, file_size - SAMPLE_BYTES) * index // (SAMPLE_COUNT - 1))
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


def read_slide_record(directory: Path) -> SlideRecord:
    """Read the record of the work ``directory``."""
    return read_record(directory / RECORD_FILENAME, SlideRecord, FORMAT_VERSION)


def write_slide_record(directory: Path, fingerprint: str, mpp: float | None) -> None:
    """Atomically write the record of the work ``directory``, with the slide's ``fingerprint`` and saved ``mpp``."""
    with write_atomically(directory / RECORD_FILENAME) as temporary_path:
        write_record(temporary_path, SlideRecord(FORMAT_VERSION, fingerprint, mpp))
