"""The gallery's rows, and decisions on its tiles."""

import numpy as np
import pytest
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.review_progress import count_viewed_tiles
from napari_cervix.gui.state.gallery_rows import DECIDED_TILES, UNDECIDED_TILES, Category, TileFilter
from napari_cervix.gui.state.gallery_state import GalleryState
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION, ReviewState
from napari_cervix.gui.state.screening_state import ScreeningDisplay, ScreeningState
from napari_cervix.gui.state.tools import Tool
from napari_cervix.screening.decisions import create_decision, find_decision
from napari_cervix.screening.findings import CROWDED_GROUP_LABEL, Finding, FindingTable
from napari_cervix.screening.pipeline import PartialResult
from napari_cervix.screening.run_record import NucleusPosition
from tests.support.gui_state import ImmediateTaskRunner

FINDINGS = [
    Finding(100.0, 100.0, 0.99, "Abnormal"),
    Finding(1900.0, 100.0, 0.9, "Abnormal"),
    Finding(100.0, 1400.0, 0.5, "Abnormal"),
    Finding(1900.0, 1400.0, 0.1, "Abnormal"),
]
DISTANT_FINDINGS = [Finding(5000.0 * index, 100.0, 0.4 - index / 1000, "Abnormal") for index in range(60)]
"""Below the threshold, and too far apart for the ranking to reorder them."""
GROUP = Finding(1000.0, 700.0, 0.5, CROWDED_GROUP_LABEL)
NORMAL_NUCLEUS = NucleusPosition(500.0, 700.0)


@pytest.fixture
def screening(state):
    return ScreeningState(state.slide_state, ImmediateTaskRunner(), state.notifier)


@pytest.fixture
def gallery(state, screening):
    return GalleryState(state.slide_state, screening, ImmediateTaskRunner(), state.notifier)


@pytest.fixture
def review(state, screening, gallery):
    return ReviewState(state.slide_state, state.view, state.editor, screening, gallery, state.notifier)


@pytest.fixture
def show_findings(state, screening, review):
    def show_partial_result(findings, features=None, groups=(), normal_nuclei=()):
        table = FindingTable.from_findings(findings, features)
        result = PartialResult(
            np.zeros((6, 8), np.float32), table, "", FindingTable.from_findings(groups), normal_nuclei
        )
        screening.show_result(ScreeningDisplay.from_result(result, state.slide_state.slide, 0.5))

    return show_partial_result


def get_decisions(state, findings=FINDINGS):
    annotations = [find_decision(finding, state.slide_state.document) for finding in findings]
    return [annotation and annotation.label for annotation in annotations]


def store_decisions(state, findings, label):
    document = state.slide_state.document
    document.put([create_decision(finding, label, document) for finding in findings])


def create_features(count, outlier_indices):
    features = np.zeros((count, 2), np.float16)
    features[outlier_indices] = 1
    return features


def test_selecting_a_finding_centers_the_view_on_it(state, review, show_findings):
    show_findings(FINDINGS)
    review.select_findings([FINDINGS[1]])
    assert state.view.box.center == pytest.approx((FINDINGS[1].x, FINDINGS[1].y))
    assert state.view.magnification == pytest.approx(REVIEW_MAGNIFICATION)


def test_selecting_a_finding_hides_the_heatmap(screening, review, show_findings):
    show_findings(FINDINGS)
    review.step_finding(1)
    assert not screening.is_heatmap_visible


@pytest.mark.parametrize(
    ("decided_count", "expected_decisions"),
    [(2, ["HSIL", "HSIL", "NILM", None]), (4, ["HSIL"] * 4)],
)
def test_reopened_gallery_starts_at_first_undecided_finding(
    state, review, show_findings, decided_count, expected_decisions
):
    store_decisions(state, FINDINGS[:decided_count], "HSIL")
    show_findings(FINDINGS)
    review.step_finding(1)
    review.record_decision("NILM")
    assert get_decisions(state) == expected_decisions


def test_review_resumes_beyond_the_first_tiles(state, review, show_findings):
    store_decisions(state, DISTANT_FINDINGS[:50], "NILM")
    show_findings(DISTANT_FINDINGS)
    review.step_finding(1)
    assert review.current_finding == DISTANT_FINDINGS[50]


def test_findings_that_arrive_during_review_are_not_skipped(state, review, show_findings):
    show_findings(FINDINGS[2:])
    review.step_finding(1)
    show_findings(FINDINGS)
    review.record_decision("NILM")
    review.record_decision("HSIL")
    assert get_decisions(state) == ["HSIL", None, "NILM", None]


def test_visited_findings_do_not_displace_higher_ones(gallery, review, show_findings):
    show_findings(DISTANT_FINDINGS[40:])
    review.select_findings([DISTANT_FINDINGS[59]])
    show_findings(DISTANT_FINDINGS)
    assert gallery.findings == DISTANT_FINDINGS[40:] + DISTANT_FINDINGS[:24]


def test_label_after_last_decision_does_not_overwrite_it(state, review, show_findings):
    show_findings(FINDINGS[:1], normal_nuclei=[NORMAL_NUCLEUS])
    review.step_finding(1)
    review.record_decision("HSIL")
    assert review.current_finding is None
    review.record_decision("NILM")
    assert get_decisions(state)[0] == "HSIL"


def test_undo_of_last_decision_reopens_its_finding(state, review, show_findings):
    show_findings(FINDINGS[:1])
    review.step_finding(1)
    review.record_decision("HSIL")
    state.editor.set_label("NILM")
    state.editor.undo()
    assert review.current_finding == FINDINGS[0]


def test_selecting_a_tool_ends_the_review(state, review, show_findings):
    show_findings(FINDINGS)
    review.step_finding(1)
    state.editor.set_tool(Tool.POINT)
    assert review.current_finding is None


def test_down_keeps_the_column_and_crosses_rows(review, show_findings):
    show_findings(FINDINGS, groups=[GROUP])
    review.column_count = 2
    review.select_findings([FINDINGS[1]])
    review.step_line(1)
    assert review.current_finding == FINDINGS[3]
    review.step_line(1)
    assert review.current_finding == GROUP


def test_rows_list_the_highest_scores_whatever_the_threshold(gallery, show_findings):
    show_findings(DISTANT_FINDINGS, groups=[GROUP], normal_nuclei=[NORMAL_NUCLEUS])
    assert [row.category for row in gallery.rows] == [Category.UNGRADED, Category.CROWDED_GROUPS, Category.NORMAL]
    assert gallery.rows[0].findings == DISTANT_FINDINGS[:24]


def test_graded_findings_have_a_row_for_each_grade(gallery, show_findings):
    low_grade = FINDINGS[0]._replace(label="Low grade")
    high_grade = FINDINGS[1]._replace(label="High grade")
    show_findings([low_grade, high_grade])
    rows = [(row.category, row.findings) for row in gallery.rows]
    assert rows == [(Category.HIGH_GRADE, [high_grade]), (Category.LOW_GRADE, [low_grade])]


def test_more_extends_a_row_to_its_end(gallery, show_findings):
    show_findings(DISTANT_FINDINGS[:40])
    gallery.show_more(Category.UNGRADED)
    assert gallery.findings == DISTANT_FINDINGS[:36]
    assert gallery.rows[0].has_more
    gallery.show_more(Category.UNGRADED)
    assert not gallery.rows[0].has_more


def test_decision_ranks_unlisted_findings_again_and_moves_no_tile(gallery, review, show_findings):
    show_findings(DISTANT_FINDINGS, create_features(60, [5, 59]))
    review.select_findings([DISTANT_FINDINGS[5]])
    review.record_decision("HSIL")
    gallery.show_more(Category.UNGRADED)
    assert gallery.findings[:25] == [*DISTANT_FINDINGS[:24], DISTANT_FINDINGS[59]]


def test_one_label_decides_the_selection_in_one_undo_step(state, gallery, review, show_findings):
    show_findings(FINDINGS)
    review.select_findings([FINDINGS[0], FINDINGS[2]])
    review.record_decision("LSIL")
    assert get_decisions(state) == ["LSIL", None, "LSIL", None]
    assert review.current_finding == FINDINGS[1]
    state.editor.undo()
    assert get_decisions(state) == [None] * 4
    assert gallery.selected_findings == [FINDINGS[0], FINDINGS[2]]


def test_rest_benign_labels_only_viewed_undecided_cells(state, gallery, review, show_findings):
    show_findings(FINDINGS, groups=[GROUP], normal_nuclei=[NORMAL_NUCLEUS])
    store_decisions(state, FINDINGS[:1], "HSIL")
    gallery.mark_viewed(finding for finding in gallery.findings if finding != FINDINGS[3])
    review.label_remaining_benign()
    assert get_decisions(state, gallery.findings) == ["HSIL", "NILM", "NILM", None, None, None]
    assert state.messages == ["Cells left undecided, as they have not been fully on screen: 1."]


def test_rest_benign_spares_a_cell_at_the_center_of_a_crowded_group(state, gallery, review, show_findings):
    show_findings([FINDINGS[0], GROUP._replace(label="Abnormal")], groups=[GROUP])
    gallery.mark_viewed(gallery.findings)
    review.label_remaining_benign()
    assert get_decisions(state, [FINDINGS[0], GROUP]) == ["NILM", None]


def test_rest_benign_is_one_undo_step(state, gallery, review, show_findings):
    show_findings(FINDINGS)
    gallery.mark_viewed(FINDINGS)
    review.label_remaining_benign()
    assert len(state.slide_state.document) == 4
    state.editor.undo()
    assert len(state.slide_state.document) == 0


def test_rest_benign_spares_viewed_tiles_that_the_filter_hides(state, gallery, review, show_findings):
    show_findings(FINDINGS)
    gallery.mark_viewed(FINDINGS)
    gallery.set_filter(DECIDED_TILES)
    review.label_remaining_benign()
    assert len(state.slide_state.document) == 0


def test_viewed_tiles_are_counted_once_without_the_normal_cells(state, gallery, show_findings):
    show_findings(FINDINGS, groups=[GROUP], normal_nuclei=[NORMAL_NUCLEUS])
    gallery.mark_viewed(FINDINGS[:2])
    gallery.mark_viewed(gallery.findings)
    assert count_viewed_tiles(state.slide_state.document) == 5


@pytest.mark.parametrize(
    ("tile_filter", "expected_indices"),
    [(UNDECIDED_TILES, range(2, 24)), (DECIDED_TILES, [0, 1, 55]), (TileFilter(True, "HSIL"), [1, 55])],
)
def test_filter_lists_matching_tiles(state, gallery, show_findings, tile_filter, expected_indices):
    show_findings(DISTANT_FINDINGS)
    store_decisions(state, DISTANT_FINDINGS[:1], "NILM")
    store_decisions(state, [DISTANT_FINDINGS[1], DISTANT_FINDINGS[55]], "HSIL")
    gallery.set_filter(tile_filter)
    assert gallery.findings == [DISTANT_FINDINGS[index] for index in expected_indices]


def test_undecided_filter_goes_on_to_the_next_tile_without_adding_any(gallery, review, show_findings):
    show_findings(DISTANT_FINDINGS)
    gallery.set_filter(UNDECIDED_TILES)
    review.step_finding(1)
    review.record_decision("NILM")
    assert review.current_finding == DISTANT_FINDINGS[1]
    assert gallery.findings == DISTANT_FINDINGS[1:24]


def test_tile_that_the_filter_hides_is_deselected(gallery, review, show_findings):
    show_findings(FINDINGS)
    review.step_finding(1)
    gallery.set_filter(DECIDED_TILES)
    assert review.current_finding is None


def test_similar_cells_replace_the_rows_until_closed(gallery, review, show_findings):
    show_findings(DISTANT_FINDINGS, create_features(60, [5, 59]))
    review.select_findings([DISTANT_FINDINGS[5]])
    review.show_similar_cells()
    assert gallery.findings[:2] == [DISTANT_FINDINGS[5], DISTANT_FINDINGS[59]]
    gallery.close_similar_cells()
    assert gallery.findings == DISTANT_FINDINGS[:24]


def test_similar_cells_are_found_from_an_annotation(state, gallery, review, show_findings):
    show_findings(FINDINGS, create_features(4, [1, 3]))
    annotation = Annotation(shapely.Point(FINDINGS[3].x, FINDINGS[3].y).buffer(30), "LSIL")
    state.editor.save_annotation(annotation)
    state.editor.select_annotation(annotation)
    review.show_similar_cells()
    assert gallery.findings[:2] == [FINDINGS[3], FINDINGS[1]]


def test_findings_without_features_offer_no_similar_cells(review, show_findings):
    show_findings(FINDINGS)
    review.step_finding(1)
    assert review.query_xy is None
