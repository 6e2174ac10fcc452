import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.errors import RestorableStoreError
from napari_cervix.annotations.schema import STORE_FILENAME
from napari_cervix.errors import CervixError
from napari_cervix.gui.state.settings import load_recent_slides
from napari_cervix.jobs.job import run_to_completion, wrap_as_job
from napari_cervix.slide.slide import Slide
from tests.support.gui_state import create_state


def test_require_document_raises_without_slide():
    with pytest.raises(CervixError, match="Open a slide first"):
        create_state().slide_state.require_document()


def test_closing_is_emitted_with_old_slide_and_opened_with_new_slide(state, textured_slide_path, focal_stack_path):
    slide_state = state.slide_state
    events = []
    slide_state.closing.connect(lambda: events.append(("closing", slide_state.document.slide.path)))
    slide_state.opened.connect(lambda: events.append(("opened", slide_state.document.slide.path)))
    slide_state.set_slide(Slide(focal_stack_path))
    assert events == [("closing", textured_slide_path), ("opened", focal_stack_path)]


def test_recent_slides_are_unique_and_newest_first(state, textured_slide_path, focal_stack_path):
    state.slide_state.set_slide(Slide(focal_stack_path))
    state.slide_state.set_slide(Slide(textured_slide_path))
    assert load_recent_slides() == [textured_slide_path, focal_stack_path]


def test_corrupt_store_is_reported_and_slide_stays_open(state, textured_slide_path):
    state.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    store_path = state.slide_state.slide.work_directory.find_path() / STORE_FILENAME
    state.slide_state.set_slide(None)
    store_path.write_bytes(b"corrupt" * 999)
    state.slide_state.set_slide(Slide(textured_slide_path))
    assert state.slide_state.slide.path == textured_slide_path
    assert state.slide_state.document is None
    assert isinstance(state.slide_state.load_error, RestorableStoreError)
    assert state.errors == [state.slide_state.load_error]


def test_slide_job_runs_after_viewer_closes_slide(state):
    job = state.slide_state.create_slide_job(
        lambda slide: wrap_as_job("Reading", lambda: slide.read_region(0, 0, 8, 4))
    )
    state.slide_state.set_slide(None)
    assert run_to_completion(job).shape == (4, 8, 3)


def test_blind_reading_hides_other_readers_annotations(state):
    state.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    state.slide_state.set_blind_reader("Second")
    assert len(state.slide_state.document) == 0
    assert "Blind reading: Second" in state.view.caption
    state.slide_state.set_blind_reader("")
    assert len(state.slide_state.document) == 1
    assert state.view.caption == ""


def test_blind_reading_continues_in_next_session(state):
    state.slide_state.set_blind_reader("Second")
    assert create_state().slide_state.blind_reading.reader_name == "Second"
