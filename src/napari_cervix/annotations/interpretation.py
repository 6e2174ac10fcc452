"""The signed interpretations of a slide, which are entries in the metadata of its annotation store.

Each version has its own key and is never rewritten, so two windows cannot overwrite each other's signature.
Field names are stored, and must not change.
"""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.errors import CervixError, NewerFormatError
from napari_cervix.io.records import dump_record, parse_record

FORMAT_VERSION = 1
KEY_PREFIX = "interpretation "


@dataclass(frozen=True)
class ReportedCell:
    """A cell that the reader chose for the report, at a level-0 position."""

    x: float
    y: float
    plane: int
    label: str


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """One version of a reader's result, with what was known when it was signed."""

    format: int = FORMAT_VERSION
    reader: str
    signed_at: str
    """In ISO 8601, with the signer's UTC offset."""
    version: int
    """Counts from 1 for each reader."""
    result: BethesdaResult
    is_blind: bool = False
    patient_id: str = ""
    cells: tuple[ReportedCell, ...] = ()
    viewed_tile_count: int = 0
    run_name: str = ""
    """The name of the run's directory, or "" if the reader used no stored run."""
    flags: tuple[str, ...] = ()
    """The run's flags, which the reader acknowledged if the result is NILM."""
    overruled_cell_count: int = 0
    """The abnormal annotations of other readers, despite which a result without an abnormality was confirmed."""

    @property
    def signed_time(self) -> datetime:
        return datetime.fromisoformat(self.signed_at)

    def format_signed_time(self) -> str:
        return f"{self.signed_time:%Y-%m-%d %H:%M} UTC{self.signed_time:%:z}"


def normalize_reader_name(name: str) -> str:
    return " ".join(name.casefold().split())


def encode_interpretation(interpretation: Interpretation) -> tuple[str, dict[str, Any]]:
    """Return a new metadata key, and the value that stores ``interpretation`` under it."""
    return f"{KEY_PREFIX}{uuid.uuid4().hex}", dump_record(interpretation)


def list_interpretations(metadata: Mapping[str, Any], reader: str = "") -> list[Interpretation]:
    """Return all versions in ``metadata`` that ``reader`` signed, or that anybody signed, oldest first."""
    try:
        versions = [_decode_interpretation(value) for key, value in metadata.items() if key.startswith(KEY_PREFIX)]
        versions.sort(key=lambda version: (version.signed_time, version.version))
    except (ValueError, KeyError, TypeError) as error:
        raise CervixError("A signed interpretation in the slide's annotations.sqlite is damaged.") from error
    name = normalize_reader_name(reader)
    return [version for version in versions if not name or normalize_reader_name(version.reader) == name]


def list_current_interpretations(metadata: Mapping[str, Any], reader: str = "") -> list[Interpretation]:
    """Return the highest version in ``metadata`` of ``reader``, or of each reader, oldest first."""
    versions = list_interpretations(metadata, reader)
    # The version number decides, since the clocks of two computers may disagree.
    by_version = sorted(versions, key=lambda version: version.version)
    current_by_reader = {normalize_reader_name(version.reader): version for version in by_version}
    return [version for version in versions if current_by_reader[normalize_reader_name(version.reader)] is version]


def _decode_interpretation(value: Mapping[str, Any]) -> Interpretation:
    if value["format"] > FORMAT_VERSION:
        raise NewerFormatError("The slide was signed with a newer napari-cervix: update to open its interpretation.")
    return parse_record(value, Interpretation)
