"""Versioned JSON records, stored from dataclasses.

A field whose stored key differs from its name declares it as ``Annotated[T, pydantic.Field(alias="key")]``.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_cervix.errors import CervixError, NewerFormatError, translate_os_errors
from napari_cervix.io.staging import roll_back_interrupted_update

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def write_json(path: Path, value: Any) -> None:
    """Write ``value`` to ``path`` as strict JSON in UTF-8. The write is not atomic."""
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")


def write_record(path: Path, record: Any) -> None:
    """Write the dataclass ``record`` to ``path`` under its stored keys. The write is not atomic."""
    write_json(path, dump_record(record))


def dump_record(record: Any) -> dict[str, Any]:
    """Return the dataclass ``record`` as JSON-compatible values under their stored keys."""
    record_type: type = type(record)
    return _get_adapter(record_type).dump_python(record, mode="json", by_alias=True)


def parse_record[T](values: Mapping[str, Any], record_type: type[T]) -> T:
    """Validate ``values``, which have the stored keys, as the dataclass ``record_type``."""
    dataclass_type: type = record_type
    return _get_adapter(dataclass_type).validate_python(values)


def read_record[T](path: Path, record_type: type[T], max_format_version: int) -> T:
    """Read ``path`` as the dataclass ``record_type``, and reject a ``format`` key above ``max_format_version``."""
    from pydantic import ValidationError

    with translate_os_errors(path, "read"):
        if not path.exists():
            roll_back_interrupted_update(path.parent)
        content = path.read_bytes()
    try:
        values = json.loads(content)
        if values["format"] > max_format_version:
            raise NewerFormatError(f"{path} was written by a newer napari-cervix: update to open it.")
        return parse_record(values, record_type)
    except ValidationError as error:
        key_path = ".".join(map(str, error.errors()[0]["loc"]))
        raise CervixError(f"{path} is damaged: its entry '{key_path}' is missing or wrong.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise CervixError(f"{path} is damaged: it is not the JSON record that napari-cervix wrote.") from error


def get_package_versions(*packages: str) -> dict[str, str]:
    """Return the installed versions of napari-cervix and ``packages``, to record with a result."""
    from importlib.metadata import version

    return {name: version(name) for name in ("napari-cervix", *packages)}


@cache
def _get_adapter(record_type: type) -> TypeAdapter[Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(record_type)
