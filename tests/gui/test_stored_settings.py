"""The window opens with every value of a settings.ini and of a slide's navigation state in format 1."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qtpy.QtWidgets import QComboBox, QLineEdit

from napari_cervix.gui.state.settings import load_recent_slides
from napari_cervix.slide.slide import Slide
from tests.stored_formats.format_1 import FIXTURE_DIRECTORY, VISITED_MASK
from tests.support.gui_state import create_state


@pytest.fixture(autouse=True)
def _install_settings(user_data_directory):
    shutil.copytree(FIXTURE_DIRECTORY / "user", user_data_directory, ignore=shutil.ignore_patterns("waiting"))


def test_window_opens_with_stored_settings(gui_driver):
    texts = {line_edit.text() for line_edit in gui_driver.workbench.findChildren(QLineEdit)}
    choices = {combo_box.currentText() for combo_box in gui_driver.workbench.findChildren(QComboBox)}
    assert texts >= {"Dr. Roe", "/models/screener", "/models/classifier"}
    assert choices >= {
        "Conventional smear",
        "Centred on each labelled cell",
        "Regions only",
        "Published: cell grading",
        "Fields at 40x",
    }
    assert gui_driver.context.slide_state.blind_reading.reader_name == "Dr. Roe"
    assert gui_driver.context.screening.opacity == 0.75


def test_recent_slides_are_loaded():
    assert load_recent_slides() == [Path("/scans/ä, a.ndpi"), Path("/scans/b.ndpi")]


@pytest.mark.parametrize(
    ("reader_name", "expected_magnification", "expected_mask"), [("Dr. Roe", 40, ~VISITED_MASK), ("", 20, VISITED_MASK)]
)
def test_navigation_progress_is_loaded(tmp_path, reader_name, expected_magnification, expected_mask):
    slide_directory = shutil.copytree(FIXTURE_DIRECTORY / "slides", tmp_path / "slides")
    state = create_state()
    state.slide_state.set_blind_reader(reader_name)
    state.slide_state.set_slide(Slide(slide_directory / "clean.png"))
    assert state.field_navigator.magnification == expected_magnification
    np.testing.assert_array_equal(state.field_navigator.visited_mask, expected_mask)
