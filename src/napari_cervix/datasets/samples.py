"""Labeled images for a classifier, independent of the format that they were read from."""

import hashlib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

ID_LENGTH = 16
"""Hexadecimal digits in a pseudonymous id."""

ImageFile = Path | zipfile.Path
SampleShape = Literal["patch", "centred", "crop"]
"""What the label refers to: anything in the image, the cell at its center, or the one cell that it is cropped to."""


@dataclass(frozen=True, slots=True)
class Sample:
    file: ImageFile
    label: str
    shape: SampleShape
    mpp: float | None
    group: str = ""
    """The samples of one group stay in one split. Empty if unknown."""
    source_id: str = ""
    """The pseudonymous id of its slide, field of view or group."""
    split: str = ""
    """Empty unless the dataset defines splits."""
    center: tuple[float, float] | None = None
    """In the pixels of its slide or field of view."""
    is_in_field: bool = False
    """Whether ``file`` is that whole field of view."""
    mask_file: ImageFile | None = None
    """In Herlev's colors."""


@dataclass(frozen=True)
class Dataset:
    """One directory or archive of samples."""

    path: Path
    kind: Literal["export", "folder", "herlev", "cric"]
    samples: list[Sample]
    split_by: str
    """The unit that separates its splits: "patient", "group", or a key of `SPLIT_WARNINGS`."""
    credit: str = ""
    is_synthetic: bool = False
    paired_scan_ids: dict[str, list[str]] = field(default_factory=dict)
    """By slide id, the ids of all scans of that physical slide."""
    diagnoses: dict[str, str] = field(default_factory=dict)
    """By source id, "normal" or "abnormal" where that is known."""
    patch_size_px: int | None = None
    """Only an export has one."""
    id: str = ""

    @property
    def scan_ids(self) -> set[str]:
        return {scan_id for scan_ids in self.paired_scan_ids.values() for scan_id in scan_ids}


def hash_content(content: bytes) -> str:
    """Return a pseudonymous id that is derived from ``content``."""
    return hashlib.sha256(content).hexdigest()[:ID_LENGTH]


def merge_diagnoses(datasets: Iterable[Dataset]) -> dict[str, str]:
    """Return the known diagnoses of all ``datasets``, by source id."""
    return {source_id: diagnosis for dataset in datasets for source_id, diagnosis in dataset.diagnoses.items()}
