import itertools

import pytest

from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.io.diagnostics import get_log_path
from napari_cervix.jobs.job import Progress, wrap_as_job
from napari_cervix.slide.errors import MissingScaleError


@pytest.fixture
def panel(qtbot, monkeypatch):
    monkeypatch.setattr("napari_cervix.gui.widgets.notifications.show_error", lambda message: None)
    panel = JobPanel()
    qtbot.addWidget(panel)
    return panel


def run_failing_job(qtbot, panel, error):
    def raise_error():
        raise error

    panel.start_job(wrap_as_job("Training", raise_error), str)
    qtbot.waitUntil(lambda: not panel.is_busy)


@pytest.mark.parametrize("error_type", [RuntimeError, NotImplementedError, MemoryError, SystemExit])
def test_unexpected_job_error_is_shown_and_logged(qtbot, panel, error_type):
    run_failing_job(qtbot, panel, error_type("no kernel image"))
    assert "no kernel image" in panel.status_label.text()
    assert str(get_log_path()) in panel.status_label.text()
    assert "in raise_error" in get_log_path().read_text()


def test_typed_error_is_shown_with_window_hint(qtbot, panel):
    run_failing_job(qtbot, panel, MissingScaleError("a.png states no scale."))
    assert panel.status_label.text() == "a.png states no scale. Enter its µm per pixel in the View tab."


def test_cancel_button_stops_job(qtbot, panel):
    panel.start_job((Progress("Counting", count) for count in itertools.count()), str)
    panel.cancel_button.click()
    qtbot.waitUntil(lambda: not panel.is_busy)
    assert panel.status_label.text() == "Cancelled."


def test_status_text_does_not_change_the_panels_height(qtbot, panel):
    panel.show()
    idle_height = panel.height()
    run_failing_job(qtbot, panel, MissingScaleError("A long message. " * 50))
    panel.adjustSize()
    assert panel.height() == idle_height
