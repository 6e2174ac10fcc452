"""The layout of an export directory, and the contents of its ``dataset.json``."""

from dataclasses import dataclass
from typing import Any, Literal

from napari_cervix.datasets.splits.assignment import SplitBy

FORMAT_VERSION = 1
RECORD_FILENAME = "dataset.json"
MANIFEST_FILENAME = "manifest.csv"
MASK_DIRECTORY_NAME = "masks"
CLASS_NAMES = ("normal", "abnormal")
"""The directories within each split, indexed by whether a patch is abnormal."""

SlideDiagnosis = Literal["normal", "abnormal", ""]
"""Normal if the slide is marked negative, abnormal if it has an abnormal cell or diagnosis, and otherwise unknown."""


@dataclass(frozen=True)
class SlideEntry:
    group: int
    """Shared by the slides of one patient and the scans of one physical slide."""
    scans: list[str]
    """Its own id, and those of the scans that have been aligned with it."""
    diagnosis: SlideDiagnosis


@dataclass(frozen=True, kw_only=True)
class DatasetRecord:
    """The field names are the stored keys."""

    format: int = FORMAT_VERSION
    mpp: float
    size: int
    """The side of a patch in pixels."""
    split_by: SplitBy
    synthetic: bool
    icc_applied: list[str]
    """The ids of the slides whose color profile was converted to sRGB."""
    slides: dict[str, SlideEntry]
    counts: dict[str, dict[str, int]]
    """Of patches, by split and class."""
    options: dict[str, Any]
    versions: dict[str, str]
