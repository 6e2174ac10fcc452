"""The Patches and Train tabs, and grading with a trained classifier. The tests share one window and run in order."""

import pytest
import shapely
from qtpy.QtTest import QTest

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.training.train_tab import Task
from tests.support.gui_driver import LEFT_BUTTON
from tests.support.synthetic_datasets import write_class_directories


@pytest.fixture(scope="class")
def driver(shared_gui_driver):
    return shared_gui_driver


@pytest.fixture(scope="class")
def data_path(tmp_path_factory):
    return write_class_directories(tmp_path_factory.mktemp("training") / "cells", ("Metaplastic", "LSIL", "HSIL"))


@pytest.fixture(scope="class")
def cancelled_tab(driver, data_path):
    """The Train tab, after cancelling the training of a single-cell classifier."""
    tab = driver.workbench.train_tab
    tab.task_selector.setCurrentText(Task.TRAIN_CLASSIFIER)
    tab.data_input.set_directory(data_path)
    tab.scale_input.spin_box.setValue(0.456)
    for name, value in {"network": "small-cnn", "epochs": 6, "batch_size": 8, "taxonomy": "3"}.items():
        tab.options_form.fields[name].value = value
    driver.click_button(tab.start_button)
    driver.wait_until(lambda: bool(tab.loss_plot.curves.get("validation")), timeout_ms=90_000)
    driver.run_job(tab.job_panel.cancel_button, tab.job_panel)
    return tab


@pytest.fixture(scope="class")
def resumed_tab(driver, cancelled_tab):
    driver.run_job(cancelled_tab.start_button, cancelled_tab.job_panel)
    return cancelled_tab


class TestTrainingTabs:
    def test_cancelled_run_can_be_resumed(self, cancelled_tab):
        assert cancelled_tab.start_button.text() == "Resume"
        assert "cancelled" in cancelled_tab.evaluation_view.warning_label.text()

    def test_resumed_run_completes(self, resumed_tab):
        assert resumed_tab.start_button.text() == "Train"
        assert resumed_tab.evaluation_view.confusion_table.model().rowCount() == 3

    def test_use_button_selects_a_single_cell_model_for_grading_only(self, driver, resumed_tab, data_path):
        model_input = driver.workbench.cells_tab.grading_panel.model_input
        assert model_input.line_edit.text() == ""
        driver.click_button(resumed_tab.use_button)
        assert model_input.get_directory() == data_path.with_name("model")
        assert driver.workbench.screen_tab.model_input.line_edit.text() == ""

    def test_grading_lists_predictions_and_changes_no_label(
        self, driver, resumed_tab, six_cell_slide, six_cell_annotations
    ):
        panel = driver.workbench.cells_tab.grading_panel
        driver.click_button(resumed_tab.use_button)
        driver.open_slide(six_cell_slide.path)
        document = driver.context.slide_state.document
        cells = [Annotation(six_cell_annotations[2], "Unsure"), Annotation(shapely.Point(400, 400), "NILM")]
        document.put(cells)
        driver.run_job(panel.grade_button, panel.job_panel)
        grades = panel.table.model().items
        assert [grade.cell for grade in grades] == cells
        assert all(grade.label in ("NILM", "LSIL", "HSIL") and 0 < grade.confidence < 1 for grade in grades)
        assert "Metaplastic" in panel.job_panel.status_label.text()
        assert list(document) == cells

    def test_click_on_a_misclassification_shows_it_on_its_slide(
        self, driver, patch_model, patch_dataset_directory, annotated_slide_path, tmp_path
    ):
        tab = driver.workbench.train_tab
        driver.workbench.tabs.setCurrentWidget(tab)
        tab.task_selector.setCurrentText(Task.EVALUATE)
        tab.scale_input.spin_box.setValue(0)
        tab.data_input.set_directory(patch_dataset_directory)
        tab.model_input.set_directory(patch_model.directory)
        tab.output_input.set_directory(tmp_path / "evaluation")
        driver.run_job(tab.start_button, tab.job_panel)
        driver.wait_for_idle()
        list_widget = tab.evaluation_view.misclassification_list
        position = list_widget.visualItemRect(list_widget.item(0)).center()
        QTest.mouseClick(list_widget.viewport(), LEFT_BUTTON, pos=position)
        x, y = driver.context.view.box.center
        assert driver.context.slide_state.slide.path == annotated_slide_path
        assert driver.context.view.magnification == pytest.approx(40)
        assert f"{x:.0f} {y:.0f}" in (tmp_path / "evaluation" / "report.html").read_text()

    def test_preview_of_an_unannotated_slide_says_what_to_do(self, driver, textured_slide_path):
        tab = driver.workbench.patches_tab
        driver.open_slide(textured_slide_path)
        driver.run_job(tab.preview_button, tab.job_panel)
        assert "mark an area as Reviewed" in tab.job_panel.status_label.text()
