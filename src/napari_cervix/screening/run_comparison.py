"""The cells on which two runs of one slide disagree."""

from dataclasses import dataclass

import numpy as np

from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.runs import Run
from napari_cervix.slide.slide import Slide

MATCH_RADIUS_UM = 10
"""Findings of two runs that are closer than this are the same nucleus."""


@dataclass(frozen=True)
class Disagreement:
    """A finding that reaches the threshold of one run, where the other run stays below its own."""

    finding: Finding
    is_in_first_run: bool
    other_score: float
    """0 if the other run has no finding there."""


@dataclass(frozen=True)
class RunComparison:
    disagreements: list[Disagreement]
    """By descending score."""
    shared_count: int
    """The findings of the first run that the second one has too."""
    uncompared_count: int
    """The findings of either run in an area that the other did not screen."""


def compare_runs(first_run: Run, second_run: Run, slide: Slide) -> RunComparison:
    """Compare the findings of ``first_run`` and ``second_run`` of ``slide``, each at its own model's threshold."""
    disagreements = []
    shared_count = 0
    uncompared_count = 0
    for is_first, run, other_run in ((True, first_run, second_run), (False, second_run, first_run)):
        findings = run.finding_table[run.finding_table.score >= run.record.threshold]
        other_scores = _look_up_scores(other_run, findings, slide)
        uncompared_count += int(np.isnan(other_scores).sum())
        if is_first:
            shared_count = int((other_scores >= other_run.record.threshold).sum())
        for row in np.flatnonzero(other_scores < other_run.record.threshold).tolist():
            disagreements.append(Disagreement(findings[row], is_first, other_scores.item(row)))
    disagreements.sort(key=lambda disagreement: -disagreement.finding.score)
    return RunComparison(disagreements, shared_count, uncompared_count)


def _look_up_scores(run: Run, findings: FindingTable, slide: Slide) -> np.ndarray:
    """Return the score that ``run`` gives the position of each of ``findings``, or NaN where it did not screen."""
    from scipy.spatial import KDTree

    row_count, column_count = run.heatmap.shape
    rows = np.clip(findings.y * (row_count / slide.height), 0, row_count - 1).astype(int)
    columns = np.clip(findings.x * (column_count / slide.width), 0, column_count - 1).astype(int)
    heatmap_scores = run.heatmap[rows, columns].astype(float)
    # A patch classifier, which has no quality metrics, scores areas: its findings are not at nuclei.
    if run.record.quality is None:
        return heatmap_scores
    neighbors = KDTree(run.finding_table.xy).query_ball_point(findings.xy, MATCH_RADIUS_UM / slide.require_mpp())
    scores = np.array([run.finding_table.score[indices].max(initial=0) for indices in neighbors], float)
    return np.where(np.isnan(heatmap_scores), np.nan, scores)
