import npe2
import pytest
import shapely
from qtpy.QtCore import QEvent, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QWidget,
)

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.case_list import Case, apply_cases
from napari_cervix.jobs.job import run_to_completion

CONTROL_TYPES = QAbstractButton | QAbstractSlider | QAbstractSpinBox | QComboBox | QLineEdit
QT_INTERNAL_TYPE_NAMES = ("QScrollBar", "QToolButton", "QAbstractButton")


@pytest.fixture
def driver(reused_gui_driver, textured_slide_path):
    reused_gui_driver.open_slide(textured_slide_path)
    return reused_gui_driver


def export_annotations(driver, _):
    tab = driver.workbench.annotate_tab
    driver.run_job(tab.export_button, tab.job_panel)
    return tab.job_panel.status_label.text()


def export_mask(driver, _):
    tab = driver.workbench.cells_tab
    tab.export_button.menu().actions()[2].trigger()
    driver.wait_until(lambda: not tab.job_panel.is_busy, timeout_ms=60_000)
    return tab.job_panel.status_label.text()


def save_layers(driver, output_path):
    driver.viewer.layers.save(str(output_path))
    return driver.notifications[-1]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_tab_fits_small_display(driver, theme):
    driver.viewer.theme = theme
    tabs = driver.workbench.tabs
    for index in range(tabs.count()):
        tabs.setCurrentIndex(index)
        driver.wait_for_idle()
        tab = tabs.currentWidget()
        assert (tab.horizontalScrollBar().maximum(), tab.verticalScrollBar().maximum()) == (0, 0), tab
    assert driver.context.window.height() <= 700
    assert driver.workbench.width() < 420


def test_every_control_has_tooltip(driver):
    def has_tooltip(widget):
        return widget is not driver.workbench and (bool(widget.toolTip()) or has_tooltip(widget.parentWidget()))

    controls = [
        widget
        for widget in driver.workbench.findChildren(QWidget)
        if isinstance(widget, CONTROL_TYPES)
        and not widget.isWindow()
        and type(widget).__name__ not in QT_INTERNAL_TYPE_NAMES
    ]
    assert len(controls) > 100
    assert [widget for widget in controls if not has_tooltip(widget)] == []


def test_help_key_shows_shortcuts_dialog(driver, request):
    request.addfinalizer(driver.context.shortcuts_dialog.close)
    QTest.keyClick(driver.canvas, Qt.Key.Key_F1)
    assert driver.context.shortcuts_dialog.isVisible()


def test_blind_reading_hides_diagnosis_and_disables_screen_tab(driver, textured_slide_path):
    run_to_completion(apply_cases([Case("textured", "P1", "HSIL", False, textured_slide_path)]))
    driver.context.slide_state.reload_document()
    description_label = driver.workbench.view_tab.description_label
    assert "HSIL" in description_label.text()
    driver.context.slide_state.set_blind_reader("Second")
    assert "HSIL" not in description_label.text()
    assert not driver.workbench.screen_tab.isEnabled()


@pytest.mark.parametrize(
    ("filename", "run_export"), [("a.ndpa", export_annotations), ("b.png", export_mask), ("c.geojson", save_layers)]
)
def test_export_preserves_existing_file_and_names_its_backup(driver, tmp_path, monkeypatch, filename, run_export):
    driver.context.editor.save_annotation(Annotation(shapely.box(200, 200, 300, 300), "HSIL"))
    output_path = tmp_path / filename
    output_path.write_text("earlier work")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(output_path), ""))
    assert f"kept as previous-{filename}" in run_export(driver, output_path)
    assert (tmp_path / f"previous-{filename}").read_text() == "earlier work"


def test_failing_subscriber_does_not_block_later_subscribers(driver):
    owner = QWidget()
    calls = []
    driver.context.subscribe(owner, lambda: 1 / 0, driver.context.slide_state.edited)
    driver.context.subscribe(owner, lambda: calls.append("edited"), driver.context.slide_state.edited)
    driver.context.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    owner.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert calls == ["edited"]
    assert len(driver.notifications) == 1


def test_each_widget_docks_separately_and_can_be_destroyed(driver, textured_slide_path):
    window = driver.viewer.window
    widgets = []
    for contribution in npe2.PluginManager.instance().get_manifest("napari-cervix").contributions.widgets:
        dock, widget = window.add_plugin_dock_widget("napari-cervix", contribution.display_name)
        assert widget.isVisibleTo(dock)
        assert widget.findChildren(QPushButton)
        widgets.append(widget)
    driver.wait_for_idle()
    assert [layer.name for layer in driver.viewer.layers] == [textured_slide_path.name]

    for widget in widgets:
        if widget is not driver.workbench:
            window.remove_dock_widget(widget)
            widget.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    driver.open_slide(textured_slide_path)
    driver.context.editor.save_annotation(Annotation(shapely.Point(9, 9), "HSIL"))
    assert driver.notifications == []
