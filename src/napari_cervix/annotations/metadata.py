"""Typed keys for the per-slide values that are stored with the annotations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MetadataKey[T]:
    """Identifies a JSON-serializable value of type ``T``. A feature defines its own keys next to their use."""

    name: str
    """The stored name, which is part of the file format."""
    default: T
    """Returned for a missing or null value. It is shared, so callers must not mutate it."""


PATIENT_ID = MetadataKey("patient", "")
DIAGNOSIS = MetadataKey("diagnosis", "")
CASE_COLUMNS = MetadataKey[dict[str, str]]("case columns", {})
"""The further columns of a case list, such as age and HPV, by heading."""
IS_NEGATIVE = MetadataKey("negative", False)
SAME_SLIDE_IDS = MetadataKey[list[str]]("same_glass", [])
