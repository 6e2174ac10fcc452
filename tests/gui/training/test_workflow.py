"""From annotations to patches, to a model, to its heatmap. The tests of a class share one window and run in order."""

import shutil

import pytest

from napari_cervix.annotations.document import Document
from napari_cervix.gui.training.train_tab import Task
from napari_cervix.models.kinds import SCREENER
from napari_cervix.slide.slide import Slide
from tests.stored_formats import format_1
from tests.support.slide_factories import copy_file


@pytest.fixture(scope="class")
def slide_path(annotated_slide_path, tmp_path_factory):
    path = copy_file(annotated_slide_path, tmp_path_factory.mktemp("slides"))
    Document(Slide(path)).put(Document(Slide(annotated_slide_path)))
    return path


@pytest.fixture(scope="class")
def driver(shared_gui_driver, slide_path):
    shared_gui_driver.open_slide(slide_path)
    return shared_gui_driver


def run_training(driver, **options):
    tab = driver.workbench.train_tab
    for name, value in options.items():
        tab.options_form.fields[name].value = value
    driver.run_job(tab.start_button, tab.job_panel)
    return tab


def measure_colored_fraction(layer):
    return (layer.data > layer.contrast_limits[0]).mean()


class TestPatchClassifier:
    @pytest.fixture(scope="class")
    @staticmethod
    def train_tab(driver):
        patches_tab = driver.workbench.patches_tab
        driver.run_job(patches_tab.export_button, patches_tab.job_panel)
        return run_training(driver, network="small-cnn", epochs=2)

    @pytest.fixture(scope="class")
    @staticmethod
    def screen_tab(driver, train_tab):
        """After a run of the trained model."""
        tab = driver.workbench.screen_tab
        driver.click_button(train_tab.use_button)
        driver.run_job(tab.screen_button, tab.job_panel)
        return tab

    def test_preview_draws_the_grid_and_writes_nothing(self, driver, slide_path):
        tab = driver.workbench.patches_tab
        driver.workbench.tabs.setCurrentWidget(tab)
        driver.run_job(tab.preview_button, tab.job_panel)
        assert "Patch grid" in driver.viewer.layers
        assert not slide_path.with_name("patches").exists()

    def test_loss_plot_has_a_validation_point_for_each_epoch(self, train_tab):
        assert len(train_tab.loss_plot.curves["validation"]) == 2

    def test_classifier_metrics_are_listed(self, train_tab):
        assert train_tab.evaluation_view.metric_table.model().rowCount() == 7

    def test_training_does_not_change_the_screening_model(self, driver, train_tab):
        assert driver.workbench.screen_tab.model_input.line_edit.text() == ""

    def test_use_button_selects_the_model_for_screening(self, driver, screen_tab):
        assert driver.context.screening.run.record.model.network == "small-cnn"

    def test_higher_threshold_colors_less_of_the_heatmap(self, driver, screen_tab):
        layer = driver.viewer.layers["Heatmap"]
        screen_tab.heatmap_panel.threshold_slider.setValue(0.05)
        low_threshold_fraction = measure_colored_fraction(layer)
        screen_tab.heatmap_panel.threshold_slider.setValue(0.95)
        assert measure_colored_fraction(layer) < low_threshold_fraction

    def test_opacity_slider_sets_the_layers_opacity(self, driver, screen_tab):
        driver.context.view.center_on(driver.context.view.box.center, 4)
        screen_tab.heatmap_panel.opacity_slider.setValue(0.8)
        assert driver.viewer.layers["Heatmap"].opacity == pytest.approx(0.8)

    def test_key_hides_the_heatmap(self, driver, screen_tab):
        driver.press_key("0")
        assert not driver.viewer.layers["Heatmap"].visible

    def test_another_slide_shows_no_results(self, driver, screen_tab, textured_slide_path):
        driver.open_slide(textured_slide_path)
        assert "Heatmap" not in driver.viewer.layers
        assert len(driver.context.gallery.findings) == 0

    def test_reopened_slide_shows_its_run(self, driver, screen_tab, slide_path):
        driver.open_slide(slide_path)
        driver.wait_until(lambda: driver.context.screening.run is not None)
        assert driver.viewer.layers["Heatmap"].visible
        assert driver.notifications == []


class TestFineTuning:
    @pytest.fixture(scope="class")
    @staticmethod
    def slide_path(annotated_slide_path, tmp_path_factory):
        """With six cells and no reviewed area, so that few tiles are read."""
        path = copy_file(annotated_slide_path, tmp_path_factory.mktemp("slides"))
        cells = [annotation for annotation in Document(Slide(annotated_slide_path)) if annotation.kind == "cell"]
        Document(Slide(path)).put(cells[:6])
        return path

    @pytest.fixture(scope="class")
    @staticmethod
    def train_tab(driver, tmp_path_factory):
        """After fine-tuning a screener of format 1, which has one stage."""
        base_directory = shutil.copytree(format_1.FIXTURE_DIRECTORY / "screener", tmp_path_factory.mktemp("base") / "m")
        tab = driver.workbench.train_tab
        tab.task_selector.setCurrentText(Task.FINE_TUNE)
        tab.model_input.set_directory(format_1.unpack_model(base_directory))
        return run_training(driver, batch_size=2, epochs=1)

    def test_metrics_before_and_after_are_shown(self, train_tab):
        assert train_tab.evaluation_view.metric_table.model().header[1] == "Before"

    def test_synthetic_data_gets_a_warning(self, train_tab):
        assert "synthetic" in train_tab.evaluation_view.warning_label.text()

    def test_screener_is_used_only_after_the_use_button(self, driver, train_tab, slide_path):
        model_input = driver.workbench.screen_tab.model_input
        assert model_input.line_edit.text() == ""
        driver.click_button(train_tab.use_button)
        assert model_input.load_model().kind is SCREENER
        assert model_input.get_directory() == slide_path.with_name("screener")
