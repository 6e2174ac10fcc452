"""Edits made while a slide's drive is disconnected."""

from dataclasses import replace

import pytest
import shapely

from napari_cervix import CervixError
from napari_cervix.annotations.document import Document
from tests.support.annotation_factories import create_point, open_document
from tests.support.slide_factories import copy_file

FIRST = create_point(1)
SECOND = create_point(2)


@pytest.fixture
def mount_directory(tmp_path):
    return tmp_path / "drive"


@pytest.fixture
def unmounted_directory(tmp_path):
    return tmp_path / "unmounted"


@pytest.fixture
def document(textured_slide_path, mount_directory):
    return open_document(copy_file(textured_slide_path, mount_directory))


@pytest.mark.parametrize("is_still_open", [True, False])
def test_pending_edits_are_merged_when_the_drive_returns(document, mount_directory, unmounted_directory, is_still_open):
    document.put([FIRST, SECOND])
    mount_directory.rename(unmounted_directory)
    mount_directory.mkdir()
    added = create_point(3)
    document.put([added], [SECOND.id])
    document.set_patient_id("7")
    mount_directory.rmdir()
    unmounted_directory.rename(mount_directory)
    if is_still_open:
        document.refresh()
        assert not document.slide.work_directory.requires_local_execution(will_write=False)
    reopened = open_document(document.slide.path)
    assert list(reopened) == [FIRST, added]
    assert reopened.patient_id == "7"


def test_first_edit_of_a_slide_can_be_pending(document, mount_directory, unmounted_directory):
    mount_directory.rename(unmounted_directory)
    document.put([FIRST])
    unmounted_directory.rename(mount_directory)
    assert list(open_document(document.slide.path)) == [FIRST]
    assert (mount_directory / "textured.ndpi.cervix").is_dir()


class TestDisconnectedDrive:
    @pytest.fixture(autouse=True)
    def _pending_edits(self, document, textured_slide_path, mount_directory, unmounted_directory):
        """A pending move and deletion, while a copy of the slide has one annotation of its own."""
        document.put([FIRST, SECOND])
        open_document(textured_slide_path).put([create_point(9)])
        mount_directory.rename(unmounted_directory)
        document.put([replace(FIRST, geometry=shapely.Point(7, 5))], [SECOND.id])

    def test_annotations_cannot_be_loaded(self, document):
        with pytest.raises(CervixError, match="cannot be reached"):
            Document(document.slide)

    def test_copy_of_the_slide_does_not_receive_the_pending_edits(self, textured_slide_path):
        assert len(open_document(textured_slide_path)) == 1

    def test_pending_edits_merge_with_those_of_another_user(
        self, document, mount_directory, unmounted_directory, tmp_path, monkeypatch
    ):
        with monkeypatch.context() as patch:
            patch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "other_user")
            other_document = open_document(unmounted_directory / document.slide.path.name)
            other_document.put([FIRST.replace_label("HSIL"), SECOND.replace_label("SCC")])
        unmounted_directory.rename(mount_directory)
        reopened = open_document(document.slide.path)
        assert [(annotation.geometry.x, annotation.label) for annotation in reopened] == [(7, "HSIL"), (2, "SCC")]
