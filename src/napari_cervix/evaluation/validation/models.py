"""Each model's scores against the reference."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_cervix.evaluation.classification_metrics import compute_binary_metrics
from napari_cervix.evaluation.results import ClassifierMetrics
from napari_cervix.evaluation.validation.agreement import BinaryAgreement, compute_binary_agreement
from napari_cervix.evaluation.validation.cases import StudyCase, drop_rescans, list_patient_keys
from napari_cervix.labels import get_severity


class _ModelKey(NamedTuple):
    model_id: str
    has_slide_score: bool
    threshold: float


class CategoryCounts(NamedTuple):
    reference: str
    below_count: int
    above_count: int
    """At or above the threshold."""


@dataclass(frozen=True, kw_only=True)
class ModelComparison:
    model_id: str
    network: str
    has_slide_score: bool
    """Otherwise a slide's score is that of its top finding."""
    threshold: float
    slide_count: int
    patient_count: int
    omitted_counts: dict[str, int]
    """The slides that the model screened and that are not compared, by reason."""
    confusion: list[CategoryCounts]
    agreement: BinaryAgreement
    roc_metrics: ClassifierMetrics | None
    """None unless there is both an abnormal and a NILM slide."""
    discordant: list[StudyCase]
    """The abnormal slides below the threshold, then the NILM slides at or above it."""


def compare_models(cases: Sequence[StudyCase], threshold: float | None = None) -> list[ModelComparison]:
    """Return a comparison for each model and kind of score, at ``threshold`` or else at that of the runs."""
    cases_by_model = defaultdict(list)
    for case in cases:
        if case.threshold is not None:
            screening = case.screening
            case_threshold = case.threshold if threshold is None else threshold
            key = _ModelKey(screening.model_id, screening.slide_score is not None, case_threshold)
            cases_by_model[key].append(case)
    comparisons = [_compare_model(key, model_cases) for key, model_cases in cases_by_model.items()]
    return sorted(comparisons, key=lambda comparison: -comparison.slide_count)


def _compare_model(key: _ModelKey, all_cases: Sequence[StudyCase]) -> ModelComparison:
    omitted_counts = Counter(filter(None, map(_get_omission_reason, all_cases)))
    usable_cases = [case for case in all_cases if not _get_omission_reason(case)]
    cases = sorted(drop_rescans(usable_cases), key=_get_score)
    if len(cases) < len(usable_cases):
        omitted_counts["a copy or another scan of a compared slide"] = len(usable_cases) - len(cases)

    def is_above(case: StudyCase) -> bool:
        return _get_score(case) >= key.threshold

    counts = Counter((case.reference, is_above(case)) for case in cases)
    references = sorted({case.reference for case in cases}, key=get_severity)
    is_abnormal = [case.is_abnormal for case in cases]
    patient_keys, group_indices = np.unique(list_patient_keys(cases), return_inverse=True)
    roc_metrics = None
    if len(set(is_abnormal)) == 2:
        scores = np.array([_get_score(case) for case in cases])
        roc_metrics = compute_binary_metrics(np.array(is_abnormal), scores, key.threshold, group_indices)
    false_negatives = [case for case in cases if case.is_abnormal and not is_above(case)]
    false_positives = [case for case in reversed(cases) if not case.is_abnormal and is_above(case)]
    return ModelComparison(
        model_id=key.model_id,
        network=all_cases[0].screening.model_network,
        has_slide_score=key.has_slide_score,
        threshold=key.threshold,
        slide_count=len(cases),
        patient_count=len(patient_keys),
        omitted_counts=dict(omitted_counts),
        confusion=[CategoryCounts(label, counts[label, False], counts[label, True]) for label in references],
        agreement=compute_binary_agreement(is_abnormal, [is_above(case) for case in cases]),
        roc_metrics=roc_metrics,
        discordant=false_negatives + false_positives,
    )


def _get_score(case: StudyCase) -> float:
    return case.screening.ranking_score or 0.0


def _get_omission_reason(case: StudyCase) -> str:
    if not case.is_satisfactory:
        return "unsatisfactory by the reference"
    if case.screening.status != "complete":
        return "not screened in full"
    if "rescaled" in case.screening.flags:
        return "screened at another scale than its own"
    if case.is_adaptation_slide:
        return "used to adapt this model"
    return ""
