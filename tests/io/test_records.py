import json
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import Field

from napari_cervix.errors import CervixError, NewerFormatError
from napari_cervix.io.records import read_record, write_json, write_record


@dataclass(frozen=True)
class Metrics:
    screened_fraction: Annotated[float, Field(alias="share")] = 0.0


@dataclass(frozen=True)
class Record:
    format: int
    metrics: Annotated[list[Metrics], Field(alias="scores")]


def test_record_is_written_under_its_stored_keys(tmp_path):
    write_record(tmp_path / "record.json", Record(1, [Metrics(0.5)]))
    assert json.loads((tmp_path / "record.json").read_text()) == {"format": 1, "scores": [{"share": 0.5}]}


def test_record_is_read_from_its_stored_keys(tmp_path):
    write_json(tmp_path / "record.json", {"format": 1, "scores": [{"share": 0.5}]})
    assert read_record(tmp_path / "record.json", Record, 1) == Record(1, [Metrics(0.5)])


def test_invalid_entry_is_reported_by_its_stored_key(tmp_path):
    write_json(tmp_path / "record.json", {"format": 1, "scores": [{"share": "half"}]})
    with pytest.raises(CervixError, match=r"record\.json .*'scores\.0\.share'"):
        read_record(tmp_path / "record.json", Record, 1)


def test_newer_format_is_rejected(tmp_path):
    write_record(tmp_path / "record.json", Record(2, []))
    with pytest.raises(NewerFormatError, match=r"record\.json"):
        read_record(tmp_path / "record.json", Record, 1)
