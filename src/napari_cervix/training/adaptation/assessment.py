"""Choosing which decisions are held out together, and the warnings that head an adaptation's evaluation."""

from collections.abc import Sequence

import numpy as np

from napari_cervix.datasets.splits.groups import has_patient_id
from napari_cervix.datasets.taxonomy import BINARY_CLASSES
from napari_cervix.datasets.warnings import SPLIT_WARNINGS
from napari_cervix.evaluation.adaptation_results import DecisionMetrics
from napari_cervix.evaluation.leakage import BASE_MODEL_OVERLAP_WARNING
from napari_cervix.evaluation.result_warnings import list_sample_warnings
from napari_cervix.evaluation.results import SplitAssessment
from napari_cervix.models.directory import Model
from napari_cervix.training.adaptation.data import AdaptationData

MAX_AUC_LOSS = 0.01
MIN_RETENTION = 0.8
SAME_SLIDE_WARNING = (
    "Too few slides have both classes to hold one out. The held-out cells are from the slides used for adaptation, "
    "so the results say little about a new slide."
)
ONE_CLASS_WARNING = (
    "The ranking was not refitted, because that needs both abnormal and benign decisions: one class alone makes it "
    "worse."
)


def select_held_out_units(data: AdaptationData) -> tuple[str, np.ndarray]:
    """Return "group" or "block", and for each decision the key of the unit with which it is held out.

    A patient or slide can be held out only if both classes remain without it.
    """
    is_abnormal = data.decisions.is_abnormal
    group_keys = data.group_keys
    if not data.decisions.has_both_classes:
        return "group", group_keys
    if min(len(set(group_keys[is_abnormal])), len(set(group_keys[~is_abnormal]))) > 1:
        return "group", group_keys
    return "block", data.decisions.neighborhood_keys


def assess_adaptation(
    data: AdaptationData,
    split_by: str,
    base_model: Model,
    base_metrics: DecisionMetrics,
    metrics: DecisionMetrics,
    slide_warnings: Sequence[str],
) -> SplitAssessment:
    """Assess the adaptation of ``base_model`` to ``data``, which changes ``base_metrics`` into ``metrics``."""
    decisions = data.decisions
    is_leaky = not data.scan_ids.isdisjoint(base_model.card.training_data.slide_ids)
    warnings = list(base_model.card.warnings)
    if is_leaky:
        warnings.append(BASE_MODEL_OVERLAP_WARNING)
    if decisions.has_both_classes:
        warnings += _list_refit_warnings(base_metrics, metrics)
        class_counts = [metrics.normal_cells, metrics.abnormal_cells]
        warnings += list_sample_warnings(np.diag(class_counts), BINARY_CLASSES, "cells")
        if split_by == "block":
            warnings.append(SAME_SLIDE_WARNING)
        elif not all(map(has_patient_id, data.group_keys)):
            warnings.append(SPLIT_WARNINGS["slide"])
    else:
        warnings.append(ONE_CLASS_WARNING)
    if unproposed_count := int((decisions.is_abnormal & ~decisions.is_candidate).sum()):
        warnings.append(
            f"The detector does not propose {unproposed_count:,} of the {metrics.abnormal_cells:,} abnormal cells. "
            "They count as missed, and only full fine-tuning can change that."
        )
    warnings += slide_warnings
    if data.is_synthetic:
        warnings.append(SPLIT_WARNINGS["synthetic"])
    return SplitAssessment(
        split="leaky" if is_leaky else "grouped",
        split_by=split_by,
        warnings=warnings,
        model_warnings=base_model.card.warnings,
    )


def _list_refit_warnings(base_metrics: DecisionMetrics, metrics: DecisionMetrics) -> list[str]:
    warnings = []
    if metrics.auc is not None and base_metrics.auc is not None and metrics.auc < base_metrics.auc - MAX_AUC_LOSS:
        warnings.append(
            "The adapted model ranks the held-out decisions worse than the base model, which is better kept."
        )
    if metrics.retention is not None and metrics.retention < MIN_RETENTION:
        warnings.append(
            f"Only {metrics.retention:.0%} of the findings in the base model's training data are findings still, "
            "so abnormal cells unlike those that you labelled may be missed."
        )
    return warnings
