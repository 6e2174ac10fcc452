import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.state.region_state import RegionState
from napari_cervix.labels import REGION


@pytest.fixture
def regions(state):
    boxes = [shapely.box(x, 100, x + 300, 400) for x in (100, 900)]
    state.slide_state.document.put([Annotation(box, REGION) for box in boxes])
    return RegionState(state.slide_state, state.view, state.editor, state.notifier)


def test_first_step_skips_regions_that_are_done(state, regions):
    regions.step_region(1)
    regions.toggle_done()
    reopened_regions = RegionState(state.slide_state, state.view, state.editor, state.notifier)
    reopened_regions.step_region(1)
    assert reopened_regions.current_region == regions.regions[1]


def test_step_past_the_last_region_stays_on_it(state, regions):
    regions.visit_region(regions.regions[1])
    regions.step_region(1)
    assert regions.current_region == regions.regions[1]
    assert state.messages == ["This is the last region."]


def test_added_region_fits_in_the_view(state, regions):
    state.view.center_on((1000, 1000), 40)
    regions.add_region(field_um=2000)
    assert shapely.box(*state.view.box.bounds).contains(regions.current_region.geometry)
