import numpy as np
import pytest

from napari_cervix.gui.state.screening_state import ScreeningDisplay, ScreeningState
from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.pipeline import PartialResult
from tests.support.gui_state import ImmediateTaskRunner

PARTIAL_RESULT = PartialResult(
    np.full((6, 8), 0.6, np.float32), FindingTable.from_findings([Finding(100.0, 100.0, 0.6, "Low grade")]), ""
)


@pytest.fixture
def screening(state):
    return ScreeningState(state.slide_state, ImmediateTaskRunner(), state.notifier)


def test_partial_result_keeps_the_threshold_that_the_user_set(state, screening):
    screening.set_threshold(0.9)
    screening.show_result(ScreeningDisplay.from_result(PARTIAL_RESULT, state.slide_state.slide, 0.5))
    assert screening.threshold == 0.9


def test_result_of_another_slide_is_ignored(screening, six_cell_slide):
    screening.show_result(ScreeningDisplay.from_result(PARTIAL_RESULT, six_cell_slide))
    assert screening.heatmap is None


def test_result_is_ignored_during_blind_reading(state, screening):
    state.slide_state.set_blind_reader("Second")
    screening.show_result(ScreeningDisplay.from_result(PARTIAL_RESULT, state.slide_state.slide))
    assert len(screening.findings) == 0
