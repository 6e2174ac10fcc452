"""Window fixtures. A window takes seconds to open, so tests share one where they can. A module uses only one kind."""

from contextlib import contextmanager

import pytest
from pytestqt.qtbot import QtBot


@contextmanager
def open_shared_driver(request, tmp_path_factory):
    from tests.support.gui_driver import open_gui_driver

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user")))
        with open_gui_driver(QtBot(request)) as driver:
            yield driver


@pytest.fixture
def gui_driver(qtbot):
    """A new window for one test."""
    from tests.support.gui_driver import open_gui_driver

    with open_gui_driver(qtbot) as driver:
        yield driver


@pytest.fixture(scope="class")
def shared_gui_driver(request, qapp, tmp_path_factory):
    """One window for the tests of a class, each of which finds it as the previous one left it."""
    with open_shared_driver(request, tmp_path_factory) as driver:
        yield driver


@pytest.fixture(scope="module")
def _module_gui_driver(request, qapp, tmp_path_factory):
    with open_shared_driver(request, tmp_path_factory) as driver:
        yield driver


@pytest.fixture
def reused_gui_driver(_module_gui_driver, user_data_directory):
    """One window for the tests of a module. Each test starts with no layers, no notifications and the View tab."""
    from napari_cervix.gui.state.editor_state import DEFAULT_LABEL

    driver = _module_gui_driver
    driver.activate_window()
    driver.canvas.setFocus()
    yield driver
    driver.viewer.layers.clear()
    driver.context.slide_layer.sync_slide()
    driver.context.slide_state.set_blind_reader("")
    driver.context.editor.set_label(DEFAULT_LABEL)
    driver.notifications.clear()
