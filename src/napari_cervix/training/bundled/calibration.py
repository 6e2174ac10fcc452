"""The threshold and the reference cells of a trained screener, measured as it screens: in 8 bits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_cervix.errors import CervixError
from napari_cervix.inference.embedding_distance import compute_ood_distance
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.models.head import ReferenceCells
from napari_cervix.training.bundled.candidates import resize_for_detector
from napari_cervix.training.bundled.fields import Field

REFERENCE_CELL_COUNT = 4096
TAIL_FINDINGS_PER_MM2 = 15
"""The density of top normal findings to which the exponential tail is fitted."""
OOD_MARGIN = 1.15
"""Multiplies the largest distance of a validation group, of which there are few."""


class NormalTail(NamedTuple):
    threshold: float
    scale: float
    """The rise of the highest logits for each e-fold of normal area."""


def screen_fields(session: ScreenerSession, fields: Sequence[Field]) -> list[Detections]:
    """Return the findings of `session` in each of `fields`."""
    return [session.screen_image(resize_for_detector(field.rgb), field.rgb) for field in fields]


def fit_normal_tail(logits: np.ndarray, area_mm2: float, false_per_mm2: float) -> NormalTail:
    """Fit an exponential tail to the `logits` of the findings in a normal `area_mm2`, and cut it at `false_per_mm2`.

    The validation area holds only a few findings at that density, so the fitted tail gives a more stable threshold
    than their order statistic does.
    """
    logits = np.sort(logits)[::-1]
    tail_count = min(round(TAIL_FINDINGS_PER_MM2 * area_mm2), len(logits) - 1)
    if tail_count < 1:
        raise CervixError(f"The normal validation fields gave {len(logits)} findings on {area_mm2:.2f} mm²: too few.")
    scale = float(np.mean(logits[:tail_count] - logits[tail_count]))
    threshold_logit = logits[tail_count] + scale * np.log(tail_count / (false_per_mm2 * area_mm2))
    return NormalTail(float(sigmoid(threshold_logit)), scale)


def select_reference_cells(training_findings: Sequence[Detections], seed: int) -> ReferenceCells:
    """Return at most `REFERENCE_CELL_COUNT` random ones of `training_findings`."""
    findings = Detections.concatenate(training_findings)
    findings = findings.select(np.random.default_rng(seed).permutation(len(findings))[:REFERENCE_CELL_COUNT])
    return ReferenceCells(findings.embeddings, findings.abnormal_logit)


def calibrate_ood_threshold(
    fields: Sequence[Field], field_findings: Sequence[Detections], reference_cells: ReferenceCells
) -> float:
    """Return a distance from `reference_cells` that no group of the validation `fields`, taken as a slide, reaches."""
    findings_by_group = defaultdict(list)
    for field, findings in zip(fields, field_findings, strict=True):
        if len(findings):
            findings_by_group[field.group].append(findings)
    return OOD_MARGIN * max(
        compute_ood_distance(Detections.concatenate(group_findings).embeddings, reference_cells.embeddings)
        for group_findings in findings_by_group.values()
    )
