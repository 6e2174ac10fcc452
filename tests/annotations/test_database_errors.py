"""Only a corrupt store is reported as corrupt, and a write reaches a writable drive."""

import os
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import shapely

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.errors import RestorableStoreError
from napari_cervix.errors import CorruptFileError
from napari_cervix.io.sqlite import open_transaction
from napari_cervix.storage.work_directory import requires_local_execution


@pytest.fixture
def store_path(textured_document):
    """A store with one annotation and a backup."""
    textured_document.put([Annotation(shapely.Point(5, 5), "HSIL")])
    return textured_document.slide.work_directory.find_path() / "annotations.sqlite"


@pytest.fixture
def read_only_slide_path(textured_slide_path, monkeypatch):
    """A slide on a read-only Windows share: ``os.access`` is true, and creating a file or a directory is denied."""

    def reject_creation(function):
        def create(path, *args, **kwargs):
            if Path(path).parent == textured_slide_path.parent and not Path(path).exists():
                raise PermissionError(13, "Access is denied")
            return function(path, *args, **kwargs)

        return create

    monkeypatch.setattr(os, "access", lambda *_, **__: True)
    monkeypatch.setattr(os, "open", reject_creation(os.open))
    monkeypatch.setattr(os, "mkdir", reject_creation(os.mkdir))
    return textured_slide_path


@pytest.mark.parametrize("error_type", [TypeError, ValueError])
@pytest.mark.parametrize("target", ["shapely.from_wkb", "napari_cervix.annotations.annotation.get_label"])
def test_programming_error_is_not_reported_as_corruption(
    textured_document, store_path, monkeypatch, target, error_type
):
    def raise_error(*_):
        raise error_type("injected")

    monkeypatch.setattr(target, raise_error)
    with pytest.raises(error_type, match="injected"):
        Document(textured_document.slide)


def test_invalid_query_parameter_is_not_reported_as_corruption(store_path):
    with pytest.raises(CervixError) as raised, open_transaction(store_path, 1, (), writable=False) as connection:
        connection.execute("SELECT ?", [object()])
    assert not isinstance(raised.value, CorruptFileError)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE annotations SET geometry = x'0101'",
        "UPDATE annotations SET geometry = x'010800000000000000'",
        "UPDATE annotations SET geometry = 7",
        "UPDATE annotations SET nucleus = 'text'",
        "UPDATE annotations SET label = x'00'",
        "UPDATE annotations SET label = CAST(x'ff' AS TEXT)",
        "UPDATE annotations SET plane = 'text'",
        "UPDATE facts SET value = '{' WHERE name = 'store'",
        "UPDATE facts SET value = x'ff' WHERE name = 'store'",
        "UPDATE facts SET value = '[]' WHERE name = 'revision'",
        "DROP TABLE annotations",
    ],
)
def test_corrupt_row_is_restorable(textured_document, store_path, statement):
    with closing(sqlite3.connect(store_path)) as connection, connection:
        connection.execute(statement)
    with pytest.raises(RestorableStoreError, match=r"annotations\.sqlite could not be read"):
        Document(textured_document.slide)


def test_write_transaction_enables_fullfsync(store_path):
    with open_transaction(store_path, 1, (), writable=True) as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_read_only_directory_falls_back_to_the_user_directory(read_only_slide_path, user_data_directory):
    annotation = Annotation(shapely.Point(5, 5), "HSIL")
    Document(open_slide(read_only_slide_path)).put([annotation])
    assert list(read_only_slide_path.parent.iterdir()) == [read_only_slide_path]
    assert len(list(user_data_directory.glob("*/annotations.sqlite"))) == 1
    assert list(Document(open_slide(read_only_slide_path))) == [annotation]


def test_writing_job_on_a_read_only_directory_runs_locally(read_only_slide_path):
    assert requires_local_execution(read_only_slide_path, will_write=True)


def test_restorable_error_keeps_its_backup_time_when_pickled():
    error = pickle.loads(pickle.dumps(RestorableStoreError("message", "2026-01-02 03:04")))
    assert (str(error), error.backup_time) == ("message", "2026-01-02 03:04")
