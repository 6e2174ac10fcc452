"""The plugin together with napari's own layer list, colormaps, layer types and docks."""

import threading

import cv2
import numpy as np
import pytest
import shapely
from qtpy.QtWidgets import QDockWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.state.screening_state import ScreeningDisplay
from napari_cervix.screening.findings import FindingTable
from napari_cervix.screening.pipeline import PartialResult
from tests.support.slide_factories import write_slide

NUCLEUS_XY = (400, 300)
HOT_XY = (600, 440)
COLD_XY = (200, 440)
UNSCREENED_XY = (400, 40)


@pytest.fixture
def driver(reused_gui_driver, tmp_path):
    rgb = np.full((640, 1024, 3), (240, 170, 170), np.uint8)
    cv2.circle(rgb, NUCLEUS_XY, 20, (60, 40, 110), -1)
    reused_gui_driver.open_slide(write_slide(tmp_path / "slide.ndpi", rgb))
    return reused_gui_driver


@pytest.fixture
def heatmap(driver):
    scores = np.zeros((8, 13), np.float32)
    scores[5, 7] = 0.95
    scores[0] = np.nan
    result = PartialResult(scores, FindingTable.create_empty(), "")
    driver.context.screening.set_threshold(0.5)
    driver.context.screening.show_result(ScreeningDisplay.from_result(result, driver.context.slide_state.slide, 0.5))
    return scores


def trigger_layer_action(driver, *texts):
    tab = driver.workbench.annotate_tab
    menu = tab.layers_button.menu()
    menu.aboutToShow.emit()
    for text in texts:
        (action,) = (action for action in menu.actions() if text in action.text())
        menu = action.menu()
    action.trigger()
    driver.wait_until(lambda: not tab.job_panel.is_busy)


def test_heatmap_layer_holds_the_scores(driver, heatmap):
    np.testing.assert_array_equal(driver.viewer.layers["Heatmap"].data, heatmap)


def test_napari_colormap_colors_only_findings_and_keeps_the_veil(driver, heatmap):
    points = HOT_XY, COLD_XY, UNSCREENED_XY
    hot, cold, unscreened = map(driver.get_color_at, points)
    driver.viewer.layers["Heatmap"].colormap = "blue"
    new_hot, new_cold, new_unscreened = map(driver.get_color_at, points)
    assert new_hot[2] > hot[2]
    assert new_cold.tolist() == cold.tolist()
    assert new_unscreened.tolist() == unscreened.tolist()
    assert unscreened.sum() < cold.sum() - 60


def test_heatmap_checkbox_follows_the_layer_list(driver, heatmap):
    driver.viewer.layers["Heatmap"].visible = False
    assert not driver.workbench.screen_tab.heatmap_panel.visibility_checkbox.isChecked()
    assert not driver.viewer.layers["Heatmap outlines"].visible


def test_key_hides_all_overlays_and_restores_them(driver, heatmap):
    driver.press_key("F2")
    driver.context.editor.save_annotation(Annotation(shapely.Point(NUCLEUS_XY), "HSIL"))
    driver.wait_until(lambda: "Annotations" in driver.viewer.layers)
    assert [layer for layer in driver.viewer.layers if layer.visible] == [driver.context.slide_layer.layer]
    driver.press_key("F2")
    assert all(layer.visible for layer in driver.viewer.layers)


def test_rings_cover_neither_their_own_nucleus_nor_another(driver):
    adjacent_xy = np.add(NUCLEUS_XY, (55, 0))
    driver.context.editor.apply_edit([Annotation(shapely.Point(xy), "HSIL") for xy in (NUCLEUS_XY, adjacent_xy)])
    driver.wait_until(lambda: driver.context.nucleus_mask.contains_points(np.array([NUCLEUS_XY])).all())
    driver.wait_for_idle()
    segment_starts = driver.viewer.layers["Annotations"].data[:, 0, ::-1]
    assert np.linalg.norm(segment_starts - NUCLEUS_XY, axis=1).min() > 20


def test_click_on_a_ring_selects_its_point(driver):
    driver.context.editor.save_annotation(Annotation(shapely.Point(NUCLEUS_XY), "HSIL"))
    driver.click_at(np.add(NUCLEUS_XY, (55, 0)))
    assert driver.context.editor.selected_annotation.label == "HSIL"


def test_slow_task_shows_a_caption_until_it_ends(driver):
    finished = threading.Event()
    driver.context.create_task_runner("Detecting…").submit_task(lambda: finished.wait(10), bool)
    driver.wait_until(lambda: "Detecting…" in driver.context.view.caption)
    finished.set()
    driver.wait_until(lambda: "Detecting…" not in driver.context.view.caption)


def test_scaled_labels_layer_becomes_annotations_in_one_undo_step(driver):
    label_image = np.zeros((50, 50), np.uint32)
    label_image[10:20, 30:40] = 4_000_000
    label_image[30:35, 5:10] = 2
    mpp = driver.context.slide_state.slide.mpp
    driver.viewer.add_labels(label_image, name="nuclei", scale=[2 * mpp] * 2, translate=[mpp / 2] * 2, units="µm")
    trigger_layer_action(driver, "'nuclei'", "All as LSIL")
    document = driver.context.slide_state.document
    assert [annotation.label for annotation in document] == ["LSIL", "LSIL"]
    assert list(document)[1].geometry.bounds == pytest.approx((60, 20, 80, 40))
    document.undo()
    assert len(document) == 0


@pytest.mark.parametrize(
    ("layer_type", "geometry"),
    [
        ("Shapes", shapely.box(100, 120, 180, 150)),
        ("Labels", shapely.box(100, 120, 180, 150)),
        ("Points", shapely.Point(90, 70)),
    ],
)
def test_annotation_survives_a_round_trip_through_a_layer(driver, layer_type, geometry):
    document = driver.context.slide_state.document
    document.put([Annotation(geometry, "HSIL")])
    trigger_layer_action(driver, f"to a {layer_type} layer")
    document.undo()
    trigger_layer_action(driver, "to the annotations", "layer's labels")
    (annotation,) = document
    assert annotation.label == "HSIL"
    assert annotation.geometry.hausdorff_distance(geometry) < 0.01


def test_copy_is_not_added_to_another_slide(driver, textured_slide_path):
    driver.context.editor.save_annotation(Annotation(shapely.Point(NUCLEUS_XY), "HSIL"))
    trigger_layer_action(driver, "to a Points layer")
    driver.open_slide(textured_slide_path)
    trigger_layer_action(driver, "to the annotations", "layer's labels")
    assert not driver.viewer.layers["Annotation points"].visible
    assert len(driver.context.slide_state.document) == 0
    assert "another slide" in driver.notifications[-1]


def test_window_fits_a_768_px_display_with_every_dock_open(driver, heatmap):
    window = driver.context.window
    driver.viewer.add_labels(np.zeros((8, 8), np.uint8))
    driver.click_button(driver.workbench.screen_tab.gallery_button)
    for dock in window.findChildren(QDockWidget):
        dock.show()
    driver.wait_for_idle()
    assert window.minimumSizeHint().height() <= 700
    assert window.minimumSizeHint().width() <= 1366
