"""The rows of the Slides tab, and their order."""

import json
import shutil

import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.slide_status import read_slide_status
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import create_texture, write_slide
from tests.support.worklist import read_cells


@pytest.fixture
def driver(reused_gui_driver):
    return reused_gui_driver


def write_screened_slide(path, top_score, model_id="screener"):
    """Store a run with one finding of ``top_score`` by ``model_id``, and return the run's directory."""
    slide = Slide(write_slide(path, create_texture(512, 512, seed=int(top_score * 100))))
    run_directory = run_to_completion(run_screening(slide)).directory
    record = json.loads((run_directory / "run.json").read_text())
    record["model"]["id"] = model_id
    record["slide_score"] = None
    (run_directory / "run.json").write_text(json.dumps(record))
    (run_directory / "findings.csv").write_text(f"x,y,score,label\n1,1,{top_score},High grade\n")
    return run_directory


def list_directory(driver, directory):
    """Type ``directory`` into the Slides tab, and return the name, screening state and score of each row."""
    tab = driver.workbench.worklist_tab
    driver.workbench.tabs.setCurrentWidget(tab)
    tab.directory_input.set_directory(directory)
    QTest.keyClick(tab.directory_input.line_edit, Qt.Key.Key_Return)
    driver.wait_until(lambda: bool(tab.table.entries) and not tab.listing_panel.is_busy, timeout_ms=60_000)
    return read_cells(tab.table, "Slide", "Screening", "Score")


def test_scores_of_another_model_are_not_ranked_with_the_rest(driver, tmp_path):
    write_screened_slide(tmp_path / "normal-1.ndpi", 0.4)
    write_screened_slide(tmp_path / "normal-2.ndpi", 0.5)
    write_screened_slide(tmp_path / "hsil.ndpi", 0.1, model_id="patch-classifier")
    rows = list_directory(driver, tmp_path)
    assert [name for name, _, _ in rows] == ["hsil", "normal-2", "normal-1"]
    assert ["other-model" in state for _, state, _ in rows] == [True, False, False]


def test_screen_the_rest_replaces_another_models_run_despite_an_older_match(driver, tmp_path):
    slide_path = write_slide(tmp_path / "a.ndpi", create_texture(512, 512, seed=10))
    run_to_completion(run_screening(Slide(slide_path)))
    write_screened_slide(slide_path, 0.1, model_id="patch-classifier")
    tab = driver.workbench.worklist_tab
    list_directory(driver, tmp_path)
    driver.run_job(tab.screen_button, tab.job_panel)
    assert read_slide_status(Slide(slide_path)).model_id == load_model().id


def test_excluded_entries_are_listed_last(driver, tmp_path):
    write_slide(tmp_path / "z.ndpi", create_texture(512, 512))
    (tmp_path / "b.isyntax").touch()
    (tmp_path / "march").mkdir()
    rows = list_directory(driver, tmp_path)
    assert rows == [["z", "not screened", ""], ["b.isyntax", "", ""], ["march", "", ""]]
    assert read_cells(driver.workbench.worklist_tab.table, "Status") == [["new"], ["⚠ excluded"], ["⚠ excluded"]]
    assert "b.isyntax, march" in driver.workbench.worklist_tab.warning_label.text()


def test_corrupt_old_run_does_not_fail_the_slide(driver, tmp_path):
    run_directory = write_screened_slide(tmp_path / "a.ndpi", 0.4)
    old_directory = shutil.copytree(run_directory, run_directory.with_name("2020-01-01_000000"))
    (old_directory / "run.json").write_text("{")
    ((_, _, score),) = list_directory(driver, tmp_path)
    assert score == "⚠ 0.400"
