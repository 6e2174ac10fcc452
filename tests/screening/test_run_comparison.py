from types import SimpleNamespace

import numpy as np
import pytest

from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.run_comparison import compare_runs
from napari_cervix.screening.runs import Run

SLIDE = SimpleNamespace(width=1000, height=1000, require_mpp=lambda: 0.5)


def create_run(scores_by_x, threshold=0.5, heatmap_score=0.0, is_patch_classifier=False):
    findings = [Finding(x, 500.0, score, "Abnormal") for x, score in scores_by_x.items()]
    record = SimpleNamespace(threshold=threshold, quality=None if is_patch_classifier else object())
    return Run(None, record, np.full((10, 10), heatmap_score), FindingTable.from_findings(findings))


def test_disagreements_of_both_runs_are_listed_by_score():
    comparison = compare_runs(create_run({100: 0.9, 300: 0.7}), create_run({105: 0.6, 302: 0.2, 700: 0.8}), SLIDE)
    rows = [(item.finding.x, item.is_in_first_run, item.other_score) for item in comparison.disagreements]
    assert rows == [(700, False, 0), (300, True, 0.2)]
    assert comparison.shared_count == 1


def test_each_run_has_its_own_threshold():
    assert compare_runs(create_run({100: 0.9}), create_run({100: 0.2}, threshold=0.1), SLIDE).disagreements == []


def test_adjacent_nucleus_is_not_a_match():
    assert len(compare_runs(create_run({100: 0.9}), create_run({130: 0.9}), SLIDE).disagreements) == 2


def test_unscreened_area_is_not_a_disagreement():
    comparison = compare_runs(create_run({100: 0.9}), create_run({}, heatmap_score=np.nan), SLIDE)
    assert comparison.disagreements == []
    assert comparison.uncompared_count == 1


@pytest.mark.parametrize(("heatmap_score", "shared_count"), [(0.8, 1), (0.2, 0)])
def test_patch_classifier_is_compared_by_its_heatmap(heatmap_score, shared_count):
    patch_run = create_run({}, heatmap_score=heatmap_score, is_patch_classifier=True)
    assert compare_runs(create_run({100: 0.9}), patch_run, SLIDE).shared_count == shared_count
