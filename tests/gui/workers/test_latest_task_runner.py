import threading

import pytest
from qtpy.QtCore import QObject

from napari_cervix.gui.workers.latest_task_runner import LatestTaskRunner
from tests.support.gui_state import create_state


@pytest.fixture
def state():
    return create_state()


@pytest.fixture
def runner(qapp, state):
    parent = QObject()
    yield LatestTaskRunner(parent, state.slide_state, state.notifier)


def test_only_latest_result_is_delivered(qtbot, runner):
    results = []
    release_event = threading.Event()
    runner.submit_task(release_event.wait, results.append)
    runner.submit_task(lambda: "latest", results.append)
    release_event.set()
    qtbot.waitUntil(lambda: not runner.is_busy)
    assert results == ["latest"]


def test_closing_document_cancels_task(runner, state):
    runner.submit_task(lambda: "stale", print)
    state.slide_state.reload_document()
    assert not runner.is_busy


def test_task_error_is_reported(qtbot, runner, state):
    runner.submit_task(lambda: 1 / 0, print)
    qtbot.waitUntil(lambda: not runner.is_busy)
    assert [type(error) for error in state.errors] == [ZeroDivisionError]
