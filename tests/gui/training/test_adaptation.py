"""Adapting and evaluating the screener in the Train tab. The tests share one window and run in order."""

import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_cervix.gui.training.train_tab import Task
from napari_cervix.models.directory import load_model
from napari_cervix.slide.discovery import find_slides
from tests.support.adaptation_slides import write_adaptation_slides
from tests.support.evaluation_files import read_metrics

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="class")
def slides(data_directory, tmp_path_factory):
    return write_adaptation_slides(tmp_path_factory.mktemp("laboratory"), data_directory)


@pytest.fixture(scope="class")
def driver(shared_gui_driver, slides):
    shared_gui_driver.open_slide(slides.annotated_path)
    return shared_gui_driver


@pytest.fixture(scope="class")
def tab(driver):
    """The Train tab, after one click."""
    tab = driver.workbench.train_tab
    driver.workbench.tabs.setCurrentWidget(tab)
    assert tab.start_button.text() == "Adapt to my laboratory"
    driver.run_job(tab.start_button, tab.job_panel)
    return tab


class TestAdaptation:
    def test_one_click_shows_before_and_after(self, tab):
        table_model = tab.adaptation_view.metric_table.model()
        assert table_model.header == ("Held out", "Before", "After")
        assert "Abnormal found" in [title for title, _, _ in table_model.items]

    def test_saved_model_is_not_listed_among_the_slides(self, tab, slides):
        assert find_slides([slides.directory]).excluded == []

    def test_adapted_model_is_not_in_use_until_it_is_selected(self, driver, tab):
        assert driver.workbench.screen_tab.model_input.line_edit.text() == ""

    def test_use_button_sets_the_selected_threshold(self, driver, tab, slides):
        directory = slides.directory / "adapted-screener"
        suggested_threshold = read_metrics(directory)["threshold_choices"][-1]["metrics"]["threshold"]
        QTest.keyClick(tab.adaptation_view.threshold_selector, Qt.Key.Key_End)
        assert load_model(directory).card.threshold != suggested_threshold
        driver.click_button(tab.use_adapted_button)
        assert driver.workbench.screen_tab.model_input.load_model().card.threshold == suggested_threshold
        assert read_metrics(directory)["threshold"] == suggested_threshold

    @pytest.fixture(scope="class")
    @staticmethod
    def evaluation_view(driver, tab, slides):
        tab.task_selector.setCurrentText(Task.EVALUATE)
        tab.data_input.set_directory(slides.directory)
        driver.run_job(tab.start_button, tab.job_panel)
        return tab.evaluation_view

    def test_evaluation_shows_the_froc_curve(self, evaluation_view):
        assert evaluation_view.froc_plot.isVisible()

    def test_evaluation_shows_the_slide_auc(self, evaluation_view):
        assert ("Slide AUC", "1.000", "") in evaluation_view.metric_table.model().items

    def test_evaluation_names_each_slide_by_its_file(self, evaluation_view, slides):
        names = {name for name, *_ in evaluation_view.slide_table.model().items}
        assert names == {path.name for path in [slides.annotated_path, *slides.negative_paths]}
