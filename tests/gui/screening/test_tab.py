import pytest


@pytest.fixture
def driver(reused_gui_driver):
    reused_gui_driver.workbench.screen_tab.model_input.line_edit.clear()
    return reused_gui_driver


def test_directory_without_a_model_is_reported(driver, textured_slide_path, tmp_path):
    tab = driver.workbench.screen_tab
    driver.open_slide(textured_slide_path)
    tab.model_input.set_directory(tmp_path)
    driver.click_button(tab.screen_button)
    assert driver.notifications[-1] == f"{tmp_path} is not a model folder: it has no model.json."


def test_findings_appear_during_screening_and_cancel_keeps_them(driver, synthetic_slide_path, monkeypatch):
    monkeypatch.setattr("napari_cervix.screening.nucleus_scorer.TILE_SIZE_BLOCKS", 3)
    tab = driver.workbench.screen_tab
    driver.open_slide(synthetic_slide_path)
    driver.click_button(tab.screen_button)
    driver.wait_until(lambda: len(driver.context.gallery.findings) > 0, timeout_ms=60_000)
    assert tab.job_panel.is_busy
    assert "Heatmap" in driver.viewer.layers
    driver.run_job(tab.job_panel.cancel_button, tab.job_panel)
    assert driver.context.screening.run.record.status == "partial"
    assert "Cancelled" in tab.summary_label.text()
