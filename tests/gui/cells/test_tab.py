"""Detection, the scatter plot, exports and the enhancement preview."""

import shutil

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QPointF
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS
from napari_cervix.gui.screening.gallery import Gallery
from napari_cervix.gui.state.settings import SCREENING_MODEL_DIRECTORY
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY
from tests.support.gui_driver import LEFT_BUTTON


def wait_for_detections(driver):
    workers = driver.components.detection_layer, driver.components.live_detection
    driver.wait_for_idle()
    driver.wait_until(lambda: not any(worker.is_busy for worker in workers), timeout_ms=30_000)
    driver.wait_for_idle()


def count_opaque_pixels(layer):
    alpha = layer.data[..., 3]
    return np.count_nonzero(alpha)


@pytest.fixture
def detection_layer(driver, tab):
    """After detection on the whole slide."""
    layer = driver.components.detection_layer
    driver.run_job(tab.detect_button, tab.job_panel)
    wait_for_detections(driver)
    driver.wait_until(lambda: len(layer.get_unaccepted_cells()) > 0, timeout_ms=30_000)
    return layer


@pytest.fixture
def point_annotation(driver, tab, document, detection_layer):
    """An HSIL point on a detected nucleus, as it was before the view's detections were accepted as NILM."""
    cells = detection_layer.get_unaccepted_cells()
    annotation = Annotation(cells.nuclei[0].centroid, "HSIL")
    document.put([annotation])
    driver.press_key("N")
    driver.context.view.center_on(tuple(cells.centers[0]), 20)
    wait_for_detections(driver)
    driver.click_button(tab.accept_button)
    return annotation


@pytest.fixture
def live_detection(driver, tab):
    """While it shows the graph."""
    panel = tab.detection_panel
    panel.graph_checkbox.setChecked(True)
    wait_for_detections(driver)
    yield driver.components.live_detection
    panel.graph_checkbox.setChecked(False)
    panel.edge_threshold_slider.setValue(DEFAULT_EDGE_THRESHOLDS["default"])


def test_detections_do_not_become_annotations(tab, document, detection_layer):
    assert tab.job_panel.status_label.text() == "Cells detected: 6."
    assert len(detection_layer.listing) == 6
    assert len(document) == 0


def test_accepting_detections_never_replaces_a_label(document, point_annotation):
    assert document[point_annotation.id].label == "HSIL"
    assert document[point_annotation.id].geometry.area > 0
    assert {annotation.label for annotation in document if annotation.id != point_annotation.id} == {"NILM"}


def test_detecting_again_leaves_accepted_cells_alone(driver, tab, document, detection_layer, point_annotation):
    expected_annotations = list(document)
    driver.run_job(tab.detect_button, tab.job_panel)
    wait_for_detections(driver)
    assert list(document) == expected_annotations
    assert not driver.context.view.box.contains_points(detection_layer.get_unaccepted_cells().centers).any()


def test_click_in_the_plot_centers_the_view_on_the_cell(driver, tab, document, detection_layer, point_annotation):
    plot = tab.plot_panel.plot
    driver.wait_until(lambda: len(plot.get_positions()) == len(detection_layer.listing) + len(document))
    QTest.mouseClick(plot, LEFT_BUTTON, pos=QPointF(*plot.get_positions()[-1]).toPoint())
    assert np.allclose(driver.context.view.box.center, list(document)[-1].center.coords[0])


def test_leaving_the_tab_clears_the_detections(driver, detection_layer):
    driver.workbench.tabs.setCurrentWidget(driver.workbench.view_tab)
    assert len(detection_layer.overlay.layer.data) == 0


def test_moving_the_edge_threshold_reuses_the_superpixels(driver, tab, live_detection):
    detection_layer = driver.components.detection_layer
    graph = live_detection.segmenter.graph
    graph_pixel_count = count_opaque_pixels(live_detection.overlay.layer)
    cell_area_um2 = detection_layer.listing.cell_areas_um2.sum()
    tab.detection_panel.edge_threshold_slider.setValue(190)
    wait_for_detections(driver)
    assert live_detection.segmenter.graph is graph
    assert count_opaque_pixels(live_detection.overlay.layer) < graph_pixel_count / 2
    assert detection_layer.listing.cell_areas_um2.sum() < cell_area_um2 / 2


def test_unchecking_the_graph_removes_its_layer(tab, live_detection):
    tab.detection_panel.graph_checkbox.setChecked(False)
    assert live_detection.overlay.layer is None


def test_live_detection_follows_the_selected_screener(driver, tab, live_detection, tmp_path):
    previous_segmenter = live_detection.segmenter
    driver.workbench.screen_tab.model_input.set_directory(shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model"))
    tab.detection_panel.refresh_live_detection()
    wait_for_detections(driver)
    driver.workbench.screen_tab.model_input.line_edit.clear()
    assert live_detection.segmenter is not previous_segmenter


def test_detection_reports_a_missing_selected_screener(driver, tab, tmp_path):
    SCREENING_MODEL_DIRECTORY.save(str(tmp_path / "moved"))
    driver.run_job(tab.detect_button, tab.job_panel)
    assert str(tmp_path / "moved") in tab.job_panel.status_label.text()


def test_decided_finding_is_measured_and_outlined(driver, tab, document):
    screen_tab = driver.workbench.screen_tab
    driver.run_job(screen_tab.screen_button, screen_tab.job_panel)
    driver.press_key("Right")
    gallery = driver.context.window.findChild(Gallery)
    driver.wait_until(lambda: "N:C" in gallery.measurement_label.text(), timeout_ms=30_000)
    driver.press_key("H")
    driver.run_job(tab.outline_points_button, tab.job_panel)
    (cell,) = document
    assert cell.label == "HSIL"
    assert cell.nucleus.area > 0


def test_mask_of_the_view_covers_the_cell(driver, tab, document, six_cell_annotations, tmp_path, monkeypatch):
    cell = Annotation(six_cell_annotations[0], "HSIL", nucleus=six_cell_annotations[0].centroid.buffer(10))
    document.put([cell])
    driver.context.view.center_on(cell.center.coords[0], 40)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mask"), ""))
    (action,) = (action for action in tab.export_button.menu().actions() if action.text() == "Mask of the view…")
    action.trigger()
    driver.wait_until(lambda: not tab.job_panel.is_busy)
    assert np.count_nonzero(Image.open(tmp_path / "mask.png")) == pytest.approx(cell.geometry.area, rel=0.02)


def test_enhancement_raises_the_contrast_of_the_view_until_it_is_switched_off(driver, tab):
    panel = tab.grading_panel

    def measure_contrast():
        driver.wait_for_idle()
        return np.mean(driver.get_color_at((1400, 600)) - driver.get_color_at((1600, 400)))

    driver.context.view.center_on((1500, 450), 20)
    original_contrast = measure_contrast()
    panel.enhancement_selector.setCurrentText("Brightness (YCbCr)")
    driver.wait_until(lambda: panel.enhancement_overlay.layer is not None)
    assert measure_contrast() > original_contrast + 20
    panel.enhancement_selector.setCurrentIndex(0)
    assert panel.enhancement_overlay.layer is None
