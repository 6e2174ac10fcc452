"""The Slides tab's actions. The tests share one window and run in order."""

import pytest
import shapely
from qtpy.QtWidgets import QFileDialog

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.gui.state.keymap import NEXT_SLIDE_KEY
from napari_cervix.gui.state.settings import IS_REVIEW_LAYOUT_PREFERRED
from napari_cervix.gui.worklist.case_list_dialog import CaseListDialog
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import copy_file
from tests.support.worklist import read_cells


@pytest.fixture(scope="class")
def driver(shared_gui_driver):
    return shared_gui_driver


@pytest.fixture(scope="class")
def tab(driver, textured_slide_template, focal_stack_template, tmp_path_factory):
    """Lists an empty file, a focal stack, and the open slide, which has one annotation."""
    directory = tmp_path_factory.mktemp("slides")
    (directory / "empty.ndpi").touch()
    stack_path, _ = focal_stack_template
    copy_file(stack_path, directory)
    slide_path = copy_file(textured_slide_template, directory)
    Document(Slide(slide_path)).put([Annotation(shapely.Point(500, 500), "HSIL")])
    driver.open_slide(slide_path)
    tab = driver.workbench.worklist_tab
    driver.workbench.tabs.setCurrentWidget(tab)
    driver.wait_until(lambda: len(tab.table.entries) == 3 and not tab.listing_panel.is_busy, timeout_ms=30_000)
    return tab


@pytest.fixture(scope="class")
def screened_tab(driver, tab):
    IS_REVIEW_LAYOUT_PREFERRED.save(False)
    driver.run_job(tab.screen_button, tab.job_panel)
    driver.wait_until(lambda: driver.context.screening.run is not None)
    return tab


class TestWorklistTab:
    def test_directory_of_the_open_slide_is_listed(self, tab):
        rows = read_cells(tab.table, "Screening", "Annotations", "Status")
        assert rows == [["failed", "", "⚠ unreadable"], ["not screened", "", "new"], ["not screened", "1", "in review"]]

    def test_screen_the_rest_screens_every_readable_slide(self, screened_tab):
        assert [entry.screening.status for entry in screened_tab.slide_list.entries] == [
            "complete",
            "complete",
            "failed",
        ]

    def test_open_slide_shows_its_background_run(self, driver, screened_tab):
        assert driver.context.screening.run.directory.is_relative_to(screened_tab.directory_input.get_directory())

    def test_case_list_takes_effect_only_after_apply(self, driver, tab, tmp_path, monkeypatch):
        case_list_path = tmp_path / "cases.csv"
        case_list_path.write_text("slide;patient;diagnosis\ntextured;P1;HSIL\n")
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(case_list_path), ""))
        driver.run_job(tab.case_list_button, tab.job_panel)
        assert driver.context.slide_state.document.patient_id == ""
        driver.run_job(tab.findChild(CaseListDialog).apply_button, tab.job_panel)
        assert driver.workbench.annotate_tab.patient_input.text() == "P1"
        assert ["P1", "HSIL"] in read_cells(tab.table, "Patient", "Reference")

    def test_blind_reader_sees_no_findings_heatmap_or_scores(self, driver, screened_tab):
        driver.context.slide_state.set_blind_reader("Second")
        driver.wait_for_idle()
        assert len(driver.context.screening.findings) == 0
        assert driver.components.heatmap_layer.overlay.layer is None
        assert "Score" not in [column.title for column in screened_tab.table.columns]
        driver.context.slide_state.set_blind_reader("")

    def test_key_opens_the_next_unopened_slide(self, driver, screened_tab):
        driver.activate_window()
        driver.canvas.setFocus()
        driver.press_key(NEXT_SLIDE_KEY)
        assert driver.context.slide_state.slide.path.name == "stack.ndpi"
