import pytest

from napari_cervix.gui.widgets.area_selector import WHOLE_SLIDE


@pytest.fixture
def driver(reused_gui_driver):
    return reused_gui_driver


@pytest.fixture
def tab(driver, six_cell_slide):
    """The Cells tab, with the six-cell slide open at 20x."""
    tab = driver.workbench.cells_tab
    driver.open_slide(six_cell_slide.path)
    driver.workbench.tabs.setCurrentWidget(tab)
    tab.detection_panel.area_selector.setCurrentText(WHOLE_SLIDE)
    driver.context.view.center_on((700, 500), 20)
    driver.wait_for_idle()
    return tab


@pytest.fixture
def document(driver, tab):
    return driver.context.slide_state.document
