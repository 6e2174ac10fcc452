import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.annotations.schema import STORE_FILENAME
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import create_texture, write_slide


@pytest.fixture
def driver(reused_gui_driver):
    return reused_gui_driver


@pytest.fixture
def banner(driver):
    return driver.workbench.navigator.banner


@pytest.fixture
def slide_with_ndpa_path(textured_slide_path):
    ndpa_path = textured_slide_path.with_suffix(".ndpi.ndpa")
    write_annotation_file(ndpa_path, [Annotation(shapely.Point(9, 9), "HSIL")], Slide(textured_slide_path))
    return textured_slide_path


def list_labels(driver):
    return [annotation.label for annotation in driver.context.slide_state.document]


def test_ndpa_import_is_proposed_once(driver, banner, slide_with_ndpa_path):
    driver.open_slide(slide_with_ndpa_path)
    driver.run_job(banner.action_button, banner.job_panel)
    assert list_labels(driver) == ["HSIL"]
    driver.open_slide(slide_with_ndpa_path)
    assert not banner.isVisible()


def test_ndpa_import_is_not_proposed_to_blind_reader(driver, banner, slide_with_ndpa_path):
    driver.open_slide(slide_with_ndpa_path)
    assert banner.isVisible()
    driver.context.slide_state.set_blind_reader("Second")
    assert not banner.isVisible()


def test_backup_includes_other_windows_edit_and_is_restored(driver, banner, textured_slide_path):
    slide = Slide(textured_slide_path)
    driver.open_slide(textured_slide_path)
    driver.context.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    Document(slide).put([Annotation(shapely.Point(99, 9), "LSIL")])
    driver.wait_until(lambda: list_labels(driver) == ["HSIL", "LSIL"])
    driver.open_slide(textured_slide_path)
    (slide.work_directory.find_path() / STORE_FILENAME).write_bytes(b"damaged" * 999)
    driver.open_slide(textured_slide_path)
    assert driver.context.slide_state.document is None
    assert "backup" in banner.message_label.text()
    driver.click_button(banner.action_button)
    assert list_labels(driver) == ["HSIL", "LSIL"]


def test_rescan_names_earlier_work_directory(driver, banner, textured_slide_path):
    Document(Slide(textured_slide_path)).put([Annotation(shapely.Point(9, 9), "HSIL")])
    driver.open_slide(write_slide(textured_slide_path, create_texture(512, 512, seed=1)))
    driver.wait_until(banner.isVisible)
    assert f"{textured_slide_path}.cervix" in banner.message_label.text()


def test_overridden_scale_is_shown(driver, banner, textured_slide_path):
    driver.context.open_slide(Slide(textured_slide_path, 0.5))
    driver.wait_until(banner.isVisible)
    assert "0.5 overrides" in banner.message_label.text()
