import resource
import sqlite3
from contextlib import closing, contextmanager

import pytest

from napari_cervix import CervixError, open_slide
from tests.support.annotation_factories import create_point, open_document
from tests.support.slide_factories import create_texture, write_slide

ANNOTATION = create_point()


@pytest.fixture
def store_path(textured_document):
    """A store with one annotation and a backup."""
    textured_document.put([ANNOTATION])
    return textured_document.slide.work_directory.find_path() / "annotations.sqlite"


@contextmanager
def limit_file_size(max_bytes):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def execute_statement(store_path, statement):
    with closing(sqlite3.connect(store_path)) as connection, connection:
        connection.execute(statement)


def test_edit_that_does_not_fit_on_the_disk_changes_nothing(textured_document, textured_slide_path, store_path):
    with limit_file_size(50_000), pytest.raises(CervixError, match=r"annotations\.sqlite could not be written"):
        textured_document.put([create_point(index, index) for index in range(5000)])
    assert list(textured_document) == list(open_document(textured_slide_path)) == [ANNOTATION]


def test_store_of_a_newer_version_is_rejected_and_unchanged(textured_slide_path, store_path):
    execute_statement(store_path, "PRAGMA user_version = 999")
    content = store_path.read_bytes()
    with pytest.raises(CervixError, match="newer"):
        open_document(textured_slide_path)
    assert store_path.read_bytes() == content


def test_corrupt_store_is_rejected_and_unchanged(textured_slide_path, store_path):
    content = b"corrupt" * 999
    store_path.write_bytes(content)
    with pytest.raises(CervixError, match="could not be read"):
        open_document(textured_slide_path)
    assert store_path.read_bytes() == content


def test_store_without_a_revision_opens_and_accepts_edits(textured_slide_path, store_path):
    execute_statement(store_path, "DELETE FROM facts")
    added = create_point(9)
    open_document(textured_slide_path).put([added])
    assert list(open_document(textured_slide_path)) == [ANNOTATION, added]


def test_valid_store_is_not_restored(textured_slide_path, store_path, run_cli):
    _, _, stderr = run_cli("annotations", "restore", textured_slide_path)
    assert "not damaged" in stderr


@pytest.mark.parametrize("content", [b"", b"corrupt" * 999], ids=["emptied", "overwritten"])
class TestCorruptStore:
    def test_error_mentions_the_backup(self, textured_slide_path, store_path, tmp_path, run_cli, content):
        store_path.write_bytes(content)
        _, _, stderr = run_cli("annotations", "export", textured_slide_path, tmp_path / "a.geojson")
        assert "backup" in stderr

    def test_restore_uses_the_backup_and_keeps_the_corrupt_file(
        self, textured_slide_path, store_path, run_cli, content
    ):
        store_path.write_bytes(content)
        assert run_cli("annotations", "restore", textured_slide_path)[0] == 0
        assert list(open_document(textured_slide_path)) == [ANNOTATION]
        assert store_path.with_name("annotations.damaged.sqlite").read_bytes() == content


def test_annotations_are_not_shown_on_another_slide_of_the_same_name(textured_slide_path, store_path):
    original_content = textured_slide_path.read_bytes()
    write_slide(textured_slide_path, create_texture(2048, 1536, seed=1))
    other_document = open_document(textured_slide_path)
    assert list(other_document) == []
    other_document.put([create_point(9, 9)])
    textured_slide_path.write_bytes(original_content)
    assert list(open_document(textured_slide_path)) == [ANNOTATION]


@pytest.mark.parametrize("new_name", ["renamed.ndpi", "archive/textured.ndpi"])
def test_work_directory_follows_a_renamed_or_moved_slide(textured_slide_path, store_path, tmp_path, new_name):
    (tmp_path / "archive").mkdir()
    new_path = textured_slide_path.rename(tmp_path / new_name)
    document = open_document(new_path)
    assert list(document) == [ANNOTATION]
    document.put([create_point(9)])
    assert list(tmp_path.rglob("*.cervix")) == [tmp_path / f"{new_name}.cervix"]
    assert len(open_document(new_path)) == 2


def test_work_directory_follows_a_slide_to_another_drive_and_back(
    textured_slide_path, store_path, tmp_path, monkeypatch
):
    def rename_within_directory(source, target):
        if source.parent != target.parent:
            raise OSError("another drive")
        return source.replace(target)

    (tmp_path / "usb").mkdir()
    monkeypatch.setattr("pathlib.Path.rename", rename_within_directory)
    usb_path = textured_slide_path.replace(tmp_path / "usb" / "a.ndpi")
    document = open_document(usb_path)
    # Another window moves the work directory while the document is open.
    open_slide(usb_path).work_directory.ensure_writable()
    document.put([create_point(2)])
    assert not document.slide.work_directory.is_unreachable
    assert len(open_document(usb_path.replace(textured_slide_path))) == 2
