"""Reviewing one run's findings with the mouse and the keyboard. The tests share one window and run in order."""

from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtTest import QTest

from napari_cervix.annotations.document import Document
from napari_cervix.gui.screening.gallery import Gallery
from napari_cervix.gui.state.screening_state import ScreeningDisplay
from napari_cervix.screening.decisions import find_decision
from napari_cervix.slide.slide import Slide
from tests.support.gui_driver import LEFT_BUTTON
from tests.support.slide_factories import copy_file

DECIDED_LABELS_BY_INDEX = {0: "HSIL", 1: "NILM", 3: "Artefact"}


@pytest.fixture(scope="class")
def driver(shared_gui_driver, annotated_slide_path, tmp_path_factory):
    """A window that has screened the synthetic slide."""
    driver = shared_gui_driver
    tab = driver.workbench.screen_tab
    driver.open_slide(copy_file(annotated_slide_path, tmp_path_factory.mktemp("slides")))
    driver.run_job(tab.screen_button, tab.job_panel)
    yield driver
    assert driver.notifications == []


@pytest.fixture(scope="class")
def gallery(driver):
    return driver.context.window.findChild(Gallery)


@pytest.fixture(scope="class")
def visited_findings(driver):
    """The first five findings, after three decisions, one skip, and a fourth decision that is undone."""
    review = driver.context.review
    review.select_findings([driver.context.gallery.findings[1]])
    findings = []
    for key in ("Left", "H", "N", "Right", ";"):
        driver.press_key(key)
        findings.append(review.current_finding)
    driver.press_key("K")
    driver.press_key("Ctrl+Z")
    return findings


def read_decisions(driver):
    document = Document(Slide(driver.context.slide_state.slide.path))
    return [(annotation.label, annotation.geometry.coords[0], annotation.origin) for annotation in document]


def list_expected_decisions(findings, labels_by_index):
    return [(label, (findings[index].x, findings[index].y), "model") for index, label in labels_by_index.items()]


def show_modified_run(driver, **columns):
    run = driver.context.screening.run
    run = replace(run, finding_table=replace(run.finding_table, **columns))
    driver.context.screening.show_result(ScreeningDisplay.from_result(run, driver.context.slide_state.slide))


class TestGallery:
    def test_limitations_of_the_model_are_shown(self, gallery):
        assert "glandular lesions" in gallery.limitations_label.text()

    def test_thumbnails_are_loaded(self, driver, gallery):
        finding = driver.context.gallery.findings[0]
        driver.wait_until(lambda: gallery.grid.get_image(finding) is not None)

    def test_count_equals_that_of_the_screen_tab(self, driver, gallery):
        driver.context.screening.set_threshold(0.25)
        assert "Findings at or above the threshold" in gallery.summary_label.text()
        assert gallery.summary_label.text() == driver.workbench.screen_tab.summary_label.text()

    def test_click_centers_the_view_on_the_finding(self, driver, gallery):
        finding = driver.context.gallery.findings[1]
        row_view, rect = gallery.grid.locate_tile(finding)
        QTest.mouseClick(row_view, LEFT_BUTTON, pos=rect.center())
        assert driver.context.view.box.center == pytest.approx((finding.x, finding.y))

    def test_undo_returns_to_the_undone_finding(self, driver, visited_findings):
        assert driver.context.review.current_finding == visited_findings[4]

    def test_visited_findings_keep_their_order(self, driver, visited_findings):
        assert list(driver.context.gallery.findings[:5]) == visited_findings

    def test_label_keys_save_decisions(self, driver, visited_findings):
        assert read_decisions(driver) == list_expected_decisions(visited_findings, DECIDED_LABELS_BY_INDEX)

    def test_finding_out_of_view_is_not_labeled(self, driver, visited_findings):
        driver.context.view.center_on((0, 0))
        driver.wait_for_idle()
        driver.press_key("Q")
        assert read_decisions(driver) == list_expected_decisions(visited_findings, DECIDED_LABELS_BY_INDEX)

    def test_decisions_apply_to_a_new_run(self, driver, gallery, visited_findings):
        tab = driver.workbench.screen_tab
        review = driver.context.review
        driver.run_job(tab.screen_button, tab.job_panel)
        review.select_findings(visited_findings[:1])
        driver.click_button(gallery.decision_buttons["LSIL"])
        labels_by_index = DECIDED_LABELS_BY_INDEX | {0: "LSIL"}
        assert read_decisions(driver) == list_expected_decisions(visited_findings, labels_by_index)
        assert review.current_finding not in [visited_findings[index] for index in labels_by_index]

    def test_report_counts_the_decisions(self, driver, gallery, visited_findings, monkeypatch):
        tab = driver.workbench.screen_tab
        driver.context.review.select_findings(visited_findings[:1])
        driver.click_button(gallery.decision_buttons["LSIL"])
        opened_paths = []
        monkeypatch.setattr("napari_cervix.gui.screening.tab.open_in_browser", opened_paths.append)
        driver.run_job(tab.report_button, tab.job_panel)
        assert "LSIL: 1; NILM: 1; Artefact: 1." in opened_paths[0].read_text()

    def test_key_finds_similar_cells(self, driver, gallery, visited_findings):
        driver.context.review.select_findings([visited_findings[2]])
        driver.press_key("Shift+F")
        driver.wait_until(gallery.toolbar.back_button.isVisible)
        assert driver.context.gallery.findings[0] == visited_findings[2]
        driver.click_button(gallery.toolbar.back_button)

    def test_screened_slide_opens_in_the_review_layout(self, driver, gallery):
        driver.workbench.tabs.setCurrentWidget(driver.workbench.view_tab)
        driver.context.open_slide(Slide(driver.context.slide_state.slide.path))
        driver.wait_until(lambda: gallery.grid.column_count == 4)
        assert not driver.workbench.isVisible()
        assert gallery.width() > driver.context.window.width() / 2

    def test_rest_benign_spares_tiles_that_were_not_on_screen(self, driver, gallery):
        findings = driver.context.gallery.findings
        document = driver.context.slide_state.document
        driver.wait_until(lambda: findings[2] in driver.context.gallery.viewed_findings)
        driver.click_button(gallery.remaining_button)
        assert find_decision(findings[2], document).label == "NILM"
        assert find_decision(findings[-1], document) is None
        assert "not been fully on screen" in driver.notifications.pop()

    def test_sign_out_button_opens_the_form(self, driver, gallery):
        driver.click_button(gallery.sign_out_button)
        assert driver.components.sign_out.dialog.isVisible()
        driver.components.sign_out.dialog.close()

    def test_grade_that_was_not_validated_is_not_shown(self, driver, gallery):
        show_modified_run(driver, label=np.full(len(driver.context.screening.findings), "High grade", object))
        assert gallery.grid.rows[0].title == "Highest scores (40x)"

    def test_patches_are_shown_whole(self, driver, gallery):
        show_modified_run(driver, features=np.empty((len(driver.context.screening.findings), 0), np.float16))
        assert gallery.grid.rows[0].title == "Highest scores (20x)"

    def test_closing_the_gallery_restores_the_workbench(self, driver, gallery):
        gallery.parent().hide()
        assert driver.workbench.isVisible()
