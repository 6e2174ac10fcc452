"""The Ink tab. The tests of a class share one window and one alignment."""

import numpy as np
import pytest
import shapely
from qtpy.QtCore import QPointF
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.regions import get_regions, is_region_done
from napari_cervix.gui.ink.landmark_dialog import LandmarkDialog
from napari_cervix.gui.ink.scan_comparison import ComparisonMode
from napari_cervix.registration.scan_pairs import get_paired_scan
from napari_cervix.slide.slide import Slide
from tests.support.gui_driver import LEFT_BUTTON
from tests.support.slide_factories import copy_file
from tests.support.synthetic_scans import (
    CLEAN_SCAN,
    PEN_MARKS,
    ROTATED_SCAN,
    map_to_scan,
    measure_max_error_um,
    render_specimen,
    write_specimen_scan,
)

DOT_XY = map_to_scan(CLEAN_SCAN, (PEN_MARKS[2].x, PEN_MARKS[2].y))
CELL_XY_UM = (3000, 2000)
INKED_SCAN_CELL = Annotation(shapely.Point(map_to_scan(ROTATED_SCAN, CELL_XY_UM)), "LSIL")


@pytest.fixture(scope="class")
def driver(shared_gui_driver):
    return shared_gui_driver


@pytest.fixture(scope="class")
def scan_paths(scan_pair_templates, tmp_path_factory):
    """The inked and the clean scan."""
    directory = tmp_path_factory.mktemp("scans")
    return [copy_file(path, directory) for path in scan_pair_templates]


def open_ink_tab(driver, slide_path):
    driver.open_slide(slide_path)
    driver.workbench.tabs.setCurrentWidget(driver.workbench.ink_tab)
    return driver.workbench.ink_tab


def add_scan(driver, button, path):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        driver.run_job(button, driver.workbench.ink_tab.job_panel)
    driver.wait_for_idle()


def measure_dot_redness(driver):
    driver.wait_for_idle()
    red, green, _ = driver.get_color_at(DOT_XY)
    return red - green


class TestAddingTheInkedScan:
    @pytest.fixture(scope="class")
    @staticmethod
    def tab(driver, scan_paths):
        inked_path, clean_path = scan_paths
        tab = open_ink_tab(driver, clean_path)
        add_scan(driver, tab.add_inked_button, inked_path)
        yield tab
        assert driver.notifications == []

    @pytest.fixture
    def document(self, driver, tab):
        return driver.context.slide_state.document

    def test_each_pen_mark_is_listed(self, tab):
        assert tab.region_panel.table.model().rowCount() == 5

    def test_alignment_error_is_shown(self, tab):
        assert "µm" in tab.description_label.text()

    def test_controls_fit_the_minimum_width(self, tab):
        assert tab.widget().minimumSizeHint().width() <= tab.minimumWidth()

    def test_keys_visit_regions_and_mark_them_done_until_undone(self, driver, document):
        first, second, *_ = get_regions(document)
        for key in (">", "Shift+T", ">"):
            driver.press_key(key)
        assert is_region_done(document, first)
        assert second.geometry.contains(shapely.Point(driver.context.view.box.center))
        driver.press_key("Ctrl+Z")
        assert not is_region_done(document, first)

    def test_reshaping_changes_the_geometry_and_never_the_label(self, driver, tab, document):
        region = get_regions(document)[1]
        driver.context.regions.visit_region(region)
        driver.click_button(tab.region_panel.reshape_button)
        driver.press_key("H")
        vertex = np.array(region.geometry.exterior.coords[0])
        driver.drag_through(vertex, vertex + 15, vertex + 30)
        assert document[region.id].label == "Region"
        assert document[region.id].geometry != region.geometry

    def test_aligning_again_keeps_the_users_edits(self, driver, tab, document):
        first, second, *_ = get_regions(document)
        driver.context.regions.visit_region(second)
        driver.press_key("<")
        driver.click_button(tab.region_panel.delete_button)
        driver.click_button(tab.region_panel.add_button)
        driver.run_job(tab.realign_button, tab.job_panel)
        assert len(get_regions(document)) == 5
        assert first.id not in document
        assert document[second.id] == second

    def test_crop_writes_an_image_of_each_region(self, driver, tab, tmp_path, monkeypatch):
        tab.options_form.fields["crop_mpp"].value = 6
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
        driver.run_job(tab.crop_button, tab.job_panel)
        assert len(list(tmp_path.glob("regions/*.tif"))) == 5


class TestAddingTheCleanScan:
    @pytest.fixture(scope="class")
    @staticmethod
    def tab(driver, scan_paths):
        inked_path, clean_path = scan_paths
        tab = open_ink_tab(driver, inked_path)
        driver.context.slide_state.document.put([INKED_SCAN_CELL])
        add_scan(driver, tab.add_clean_button, clean_path)
        yield tab
        assert driver.notifications == []

    def test_window_switches_to_the_clean_scan(self, driver, tab, scan_paths):
        _, clean_path = scan_paths
        assert driver.context.slide_state.slide.path == clean_path

    def test_swipe_shows_one_scan_on_each_side_and_blend_shows_both(self, driver, tab):
        panel = tab.comparison_panel
        blended_redness = measure_dot_redness(driver)
        driver.click_button(panel.mode_buttons[ComparisonMode.SWIPE])
        for magnification in (1.5, 20):
            driver.context.view.center_on(tuple(DOT_XY), magnification)
            panel.slider.setValue(70)
            inked_redness = measure_dot_redness(driver)
            panel.slider.setValue(30)
            clean_redness = measure_dot_redness(driver)
            assert clean_redness + 25 < blended_redness < inked_redness - 25

    def test_flicker_alternates_the_scans(self, driver, tab):
        driver.click_button(tab.comparison_panel.mode_buttons[ComparisonMode.FLICKER])
        layer = driver.components.scan_comparison.overlay.layer
        driver.wait_until(lambda: layer.opacity == 0)
        driver.wait_until(lambda: layer.opacity == 1)

    def test_leaving_the_tab_hides_the_other_scan(self, driver, tab):
        layer = driver.components.scan_comparison.overlay.layer
        assert layer.visible
        driver.workbench.tabs.setCurrentWidget(driver.workbench.annotate_tab)
        assert not layer.visible
        driver.workbench.tabs.setCurrentWidget(tab)

    def test_annotations_are_copied_from_the_other_scan(self, driver, tab):
        driver.run_job(tab.copy_from_button, tab.job_panel)
        copied_cell = driver.context.slide_state.document[INKED_SCAN_CELL.id]
        assert copied_cell.geometry.distance(shapely.Point(map_to_scan(CLEAN_SCAN, CELL_XY_UM))) < 1

    def test_annotations_are_copied_to_the_other_scan(self, driver, tab, scan_paths):
        inked_path, _ = scan_paths
        new_cell = Annotation(shapely.Point(900, 900), "HSIL")
        driver.context.slide_state.document.put([new_cell])
        driver.run_job(tab.copy_to_button, tab.job_panel)
        assert {annotation.id for annotation in Document(Slide(inked_path))} == {INKED_SCAN_CELL.id, new_cell.id}


class TestScansWithoutCells:
    @pytest.fixture(scope="class")
    @staticmethod
    def tab(driver, tmp_path_factory):
        directory = tmp_path_factory.mktemp("scans")
        specimen = render_specimen(cell_count=0)
        inked_path = write_specimen_scan(directory / "inked.ndpi", ROTATED_SCAN, PEN_MARKS[:1], specimen)
        tab = open_ink_tab(driver, write_specimen_scan(directory / "clean.ndpi", CLEAN_SCAN, (), specimen))
        add_scan(driver, tab.add_inked_button, inked_path)
        return tab

    def test_automatic_alignment_is_refused(self, driver, tab):
        assert "too few cells" in tab.job_panel.status_label.text()
        assert len(driver.context.slide_state.document) == 0

    def test_three_landmarks_align_the_scans(self, driver, tab):
        driver.run_job(tab.landmarks_button, tab.job_panel)
        dialog = tab.findChild(LandmarkDialog)
        driver.click_button(dialog.rotate_button)
        driver.wait_for_idle()
        for landmark_um in ((1000, 3000), (3000, 800), (4500, 4800)):
            assert not dialog.align_button.isEnabled()
            for view, scan in ((dialog.inked_view, ROTATED_SCAN), (dialog.clean_view, CLEAN_SCAN)):
                position = view.mapFromScene(QPointF(*map_to_scan(scan, landmark_um)))
                QTest.mouseClick(view.viewport(), LEFT_BUTTON, pos=position)
        driver.run_job(dialog.align_button, tab.job_panel)
        document = driver.context.slide_state.document
        assert measure_max_error_um(get_paired_scan(document).matrix, ROTATED_SCAN) < 40
        assert len(get_regions(document)) == 1
        assert "points alone" in tab.description_label.text()
