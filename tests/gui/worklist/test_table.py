"""Sorting, filtering and exporting in the Slides tab. The tests share one window and run in order."""

import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from tests.support.sign_out import HSIL, sign_result
from tests.support.worklist import read_cells, write_worklist_directory


@pytest.fixture(scope="class")
def driver(shared_gui_driver):
    return shared_gui_driver


@pytest.fixture(scope="class")
def tab(driver, tmp_path_factory):
    directory = tmp_path_factory.mktemp("slides")
    write_worklist_directory(directory)
    tab = driver.workbench.worklist_tab
    tab.directory_input.set_directory(directory)
    driver.workbench.tabs.setCurrentWidget(tab)
    driver.wait_until(lambda: len(tab.table.entries) == 4 and not tab.listing_panel.is_busy, timeout_ms=30_000)
    return tab


def read_names(tab):
    return "".join(name for (name,) in read_cells(tab.table, "Slide"))


def click_heading(tab, title):
    header = tab.table.horizontalHeader()
    index = [column.title for column in tab.table.columns].index(title)
    position = QPoint(header.sectionViewportPosition(index) + 20, header.height() // 2)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=position)


class TestWorklistTable:
    def test_main_columns_fit_the_dock(self, tab):
        assert read_cells(tab.table, "Slide", "Patient", "Reference", "Score", "Interpretation", "Status")[0] == [
            *("b", "P9", "HSIL", "⚠ 0.900", "HSIL", "signed")
        ]
        assert tab.table.columnViewportPosition(5) + tab.table.columnWidth(5) <= tab.table.viewport().width()

    def test_heading_click_sorts_reverses_and_restores(self, tab):
        orders = []
        for _ in range(3):
            click_heading(tab, "Patient")
            orders.append(read_names(tab))
        assert orders == ["cbad", "abcd", "bcad"]

    def test_export_has_the_filtered_rows(self, driver, tab, tmp_path, monkeypatch):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "list.csv"), ""))
        QTest.keyClicks(tab.table_panel.filter_input, "sil")
        driver.run_job(tab.export_button, tab.output_panel)
        tab.table_panel.filter_input.clear()
        assert [line[0] for line in (tmp_path / "list.csv").read_text("utf-8").splitlines()[1:]] == ["b", "c"]
        assert "2 of 4" in tab.output_panel.status_label.text()

    def test_validate_opens_the_page(self, driver, tab, tmp_path, monkeypatch):
        opened_paths = []
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "study.html"), ""))
        monkeypatch.setattr("napari_cervix.gui.worklist.tab.open_in_browser", opened_paths.append)
        driver.run_job(tab.validate_button, tab.output_panel)
        (path,) = opened_paths
        assert "Reader: Lee" in path.read_text("utf-8")

    def test_blind_reading_drops_a_sort_by_reference_and_hides_it_from_the_export(
        self, driver, tab, tmp_path, monkeypatch
    ):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "list.csv"), ""))
        click_heading(tab, "Reference")
        assert read_names(tab) == "acbd"
        driver.context.slide_state.set_blind_reader("Rao")
        driver.workbench.tabs.setCurrentWidget(tab)
        names = read_names(tab)
        is_validate_hidden = tab.validate_button.isHidden()
        driver.run_job(tab.export_button, tab.output_panel)
        driver.context.slide_state.set_blind_reader("")
        driver.workbench.tabs.setCurrentWidget(tab)
        assert names == "abcd"
        assert is_validate_hidden
        assert "SIL" not in (tmp_path / "list.csv").read_text("utf-8")

    def test_click_in_the_large_table_opens_the_slide_and_closes_it(self, driver, tab):
        driver.click_button(tab.enlarge_button)
        assert tab.table.window() is tab.table_host.dialog
        position = tab.table.visualRect(tab.table.model().index(read_names(tab).index("d"), 0)).center()
        QTest.mouseClick(tab.table.viewport(), Qt.MouseButton.LeftButton, pos=position)
        assert driver.context.slide_state.slide.path.stem == "d"
        assert tab.table.window() is tab.window()

    def test_signing_updates_the_row(self, driver, tab):
        sign_result(driver.context.slide_state.document, HSIL)
        expected_row = ["d", "HSIL", "signed"]
        driver.wait_until(lambda: expected_row in read_cells(tab.table, "Slide", "Interpretation", "Status"))

    def test_next_skips_signed_slides(self, driver, tab):
        driver.click_button(tab.next_button)
        assert driver.context.slide_state.slide.path.stem == "c"
