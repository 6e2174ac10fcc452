"""The slide score, and the order of the worklist."""

import csv
from pathlib import Path

import numpy as np
import pytest

from napari_cervix.screening.batch_summary import write_summary
from napari_cervix.screening.slide_score import compute_slide_score
from napari_cervix.screening.slide_status import OTHER_MODEL_FLAG, SlideStatus, rank_slides

TAIL_SCALE = 0.7


def score_slide(scores, area_mm2=2):
    return compute_slide_score(np.array(scores), area_mm2, TAIL_SCALE)


def create_status(name, top_score, slide_score):
    return SlideStatus(Path(name), "complete", top_score, slide_score=slide_score, model_id="screener")


def test_several_suspicious_cells_outrank_one_higher_finding():
    assert score_slide([0.9, 0.9, 0.9, 0.9]) > score_slide([0.99, 0.1, 0.1, 0.1])


def test_low_findings_do_not_change_the_score():
    assert score_slide([0.1] * 1000 + [0.9] * 4) == pytest.approx(0.9)


def test_slide_without_findings_scores_lowest():
    assert 0 < score_slide([], area_mm2=0) < score_slide([0.01])


def test_saturated_findings_give_a_score_below_one():
    assert 0.999 < score_slide([1.0] * 4) < 1


def test_score_of_normal_slides_does_not_grow_with_area():
    rng = np.random.default_rng(0)

    def compute_median_score(area_mm2):
        logits = rng.exponential(TAIL_SCALE, (400, 50 * area_mm2)) - 3
        return np.median([score_slide(scores, area_mm2) for scores in 1 / (1 + np.exp(-logits))])

    assert compute_median_score(130) == pytest.approx(compute_median_score(2), abs=0.03)


def test_worklist_is_ordered_by_slide_score():
    ranked = rank_slides([create_status("artifact", 0.99, 0.2), create_status("lesion", 0.9, 0.8)])
    assert [status.path.name for status in ranked] == ["lesion", "artifact"]


def test_runs_without_a_slide_score_are_ordered_by_top_score():
    ranked = rank_slides([create_status("low", 0.4, None), create_status("high", 0.9, None)])
    assert [(status.path.name, status.flags) for status in ranked] == [("high", ()), ("low", ())]


def test_top_score_is_never_ranked_against_slide_scores():
    ranked = rank_slides(
        [create_status("high", 0.9, 0.8), create_status("old", 0.5, None), create_status("low", 0.3, 0.2)]
    )
    expected = [("old", (OTHER_MODEL_FLAG,)), ("high", ()), ("low", ())]
    assert [(status.path.name, status.flags) for status in ranked] == expected


def test_summary_has_both_scores(tmp_path):
    write_summary(tmp_path, [create_status("new", 0.9, 0.75), create_status("old", 0.5, None)])
    rows = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    scores = {row["slide"]: (row["top_score"], row["slide_score"]) for row in rows}
    assert scores == {"new": ("0.9", "0.75"), "old": ("0.5", "")}
