from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.geometry.box import Box
from tests.support.annotation_factories import create_point, open_document

EDITS = st.tuples(st.sampled_from(["add", "relabel", "delete", "patient"]), st.floats(0, 2048), st.floats(0, 1536))


def reopen_document(document):
    return open_document(document.slide.path)


def get_state(document):
    return set(document), document.patient_id


def apply_edit(document, operation, x, y):
    annotations = list(document)
    if operation == "patient":
        document.set_patient_id(f"{document.patient_id}x")
    elif operation == "add" or not annotations:
        document.put([create_point(x, y)])
    elif operation == "relabel":
        document.put([annotations[-1].replace_label(f"{annotations[-1].label}x")])
    else:
        document.delete([annotations[-1].id])


def test_undo_and_redo_retrace_any_edits_in_memory_on_disk_and_in_the_index(textured_document):
    @given(st.lists(EDITS, max_size=6))
    def check_edits(edits):
        states = [get_state(textured_document)]
        for edit in edits:
            apply_edit(textured_document, *edit)
            states.append(get_state(textured_document))
        for step, expected_states in ((textured_document.undo, states[-2::-1]), (textured_document.redo, states[1:])):
            for expected_state in expected_states:
                step()
                assert get_state(textured_document) == get_state(reopen_document(textured_document)) == expected_state
        ids, _ = textured_document.index.query(Box(0, 0, 1000, 1536))
        assert set(ids) == {annotation.id for annotation in textured_document if annotation.geometry.x <= 1000}

    check_edits()


def test_two_windows_keep_both_their_additions(textured_document):
    other_document = reopen_document(textured_document)
    textured_document.put([create_point(1, 1)])
    other_document.put([create_point(2, 2)])
    assert len(reopen_document(textured_document)) == 2


class TestTwoWindowsEditOneAnnotation:
    @pytest.fixture
    def other_document(self, textured_document):
        annotation = create_point()
        textured_document.put([annotation])
        other_document = reopen_document(textured_document)
        other_document.put([annotation.replace_label("HSIL")])
        textured_document.put([replace(annotation, note="check")])
        return other_document

    def test_both_changes_are_merged(self, other_document):
        other_document.refresh()
        assert [(annotation.label, annotation.note) for annotation in other_document] == [("HSIL", "check")]

    def test_undo_keeps_the_change_of_the_other_window(self, textured_document, other_document):
        textured_document.undo()
        textured_document.undo()
        assert [(annotation.label, annotation.note) for annotation in reopen_document(other_document)] == [("HSIL", "")]


def test_normal_cell_keeps_the_negative_flag(textured_document):
    textured_document.set_negative(True)
    textured_document.put([create_point(label="NILM")])
    assert reopen_document(textured_document).is_negative


def test_abnormal_cell_clears_the_negative_flag_until_undone(textured_document):
    textured_document.set_negative(True)
    textured_document.put([create_point(label="hsil ")])
    assert not reopen_document(textured_document).is_negative
    textured_document.undo()
    assert textured_document.is_negative


def test_slide_with_an_abnormal_cell_cannot_be_marked_negative(textured_document):
    textured_document.put([create_point(label="hsil ")])
    with pytest.raises(CervixError, match="cannot be marked negative"):
        textured_document.set_negative(True)


def test_metadata_is_stored_without_an_undo_step(textured_document):
    key = MetadataKey("zoom", 1)
    assert textured_document.get_metadata(key) == 1
    textured_document.set_metadata(key, 0)
    assert reopen_document(textured_document).get_metadata(key) == 0
    assert not textured_document.can_undo
