"""Signing a case in a real window."""

import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_cervix.annotations.interpretation import list_interpretations
from napari_cervix.gui.sign_out import dialog as dialog_module
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.slide.slide import Slide
from tests.support.sign_out import HSIL, add_cell, read_pdf_pages, sign_result
from tests.support.slide_factories import create_texture, write_slide


@pytest.fixture
def driver(reused_gui_driver, tmp_path):
    """A window with a screened slide, whose run is flagged as scanty."""
    slide_path = write_slide(tmp_path / "case.ndpi", create_texture(512, 512))
    with Slide(slide_path) as slide:
        run_to_completion(run_screening(slide, options=ScreenOptions(preparation="liquid-based")))
    reused_gui_driver.open_slide(slide_path)
    reused_gui_driver.wait_until(lambda: reused_gui_driver.context.screening.run is not None)
    return reused_gui_driver


def open_dialog(driver):
    driver.click_button(driver.workbench.sign_out_button)
    return driver.components.sign_out.dialog


def click_indicator(button):
    QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))


def choose_nilm(dialog):
    click_indicator(dialog.form.adequacy_buttons["zone-present"])
    click_indicator(dialog.form.nilm_checkbox)


@pytest.mark.browser
def test_five_clicks_sign_a_flagged_normal_case(driver, monkeypatch):
    opened_paths = []
    monkeypatch.setattr(dialog_module, "open_in_browser", opened_paths.append)
    dialog = open_dialog(driver)
    choose_nilm(dialog)
    assert not dialog.sign_button.isEnabled()
    click_indicator(dialog.acknowledge_checkbox)
    driver.run_job(dialog.sign_button, dialog.job_panel)
    first_page = read_pdf_pages(opened_paths[0])[0]
    for expected in ("Liquid-based", "(NILM)", "Acknowledged by the reader", "Signed electronically"):
        assert expected in first_page
    assert not dialog.isVisible()


def test_entries_are_not_carried_to_the_next_slide(driver, textured_slide_path):
    dialog = open_dialog(driver)
    choose_nilm(dialog)
    driver.open_slide(textured_slide_path)
    assert not dialog.isVisible()
    result = open_dialog(driver).form.get_result()
    assert (result.specimen_type, result.adequacy, result.is_nilm) == ("", "", False)


def test_labeling_an_abnormal_cell_blocks_nilm(driver):
    dialog = open_dialog(driver)
    choose_nilm(dialog)
    click_indicator(dialog.acknowledge_checkbox)
    cell = add_cell(driver.context.slide_state.document, "LSIL")
    assert not dialog.sign_button.isEnabled()
    assert "You labelled a cell LSIL" in dialog.problem_label.text()
    assert dialog.own_cell_strip.get_checked_cells() == [cell]


def test_enter_does_not_sign(driver):
    dialog = open_dialog(driver)
    dialog.form.set_result(HSIL)
    assert dialog.sign_button.isEnabled()
    QTest.keyClick(dialog.name_input, Qt.Key.Key_Return)
    assert list_interpretations(driver.context.slide_state.document.metadata) == []


def test_fullest_form_fits_a_small_screen(driver):
    document = driver.context.slide_state.document
    add_cell(document, "HSIL", author="B")
    sign_result(document, HSIL, reader="B")
    dialog = open_dialog(driver)
    assert "1 HSIL by B" in dialog.other_cells_label.text()
    assert dialog.width() <= 1340
    assert dialog.height() <= 690


def test_blind_reader_sees_nothing_of_the_model_or_others(driver):
    add_cell(driver.context.slide_state.document, "HSIL", author="B")
    sign_result(driver.context.slide_state.document, HSIL, reader="B")
    driver.context.slide_state.set_blind_reader("C")
    dialog = open_dialog(driver)
    choose_nilm(dialog)
    assert "HSIL" not in dialog.summary_label.text()
    assert "not estimated" in dialog.summary_label.text()
    assert not dialog.other_cell_strip.isVisible()
    assert dialog.sign_button.isEnabled()
