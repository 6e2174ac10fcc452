"""How well a screener's slide score, which orders the worklist, separates abnormal slides from negative ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys
from napari_cervix.datasets.taxonomy import is_abnormal
from napari_cervix.evaluation.classification_metrics import compute_binary_metrics
from napari_cervix.evaluation.results import SlideAucMetrics
from napari_cervix.evaluation.slide_screening import find_stored_run, iter_documents, screen_without_storing
from napari_cervix.jobs.job import Job
from napari_cervix.models.directory import Model
from napari_cervix.options import Device
from napari_cervix.slide.scale_arguments import ScaleArguments


def evaluate_slide_auc(
    model: Model, slide_paths: Sequence[Path], scale: ScaleArguments, device: Device
) -> Job[SlideAucMetrics]:
    """Screen those of ``slide_paths`` that have a diagnosis, each as a whole, and return the AUC of their scores.

    It is not measurable, and nothing is screened, unless there is both an abnormal and a negative slide.
    """
    targets_by_path = {}
    origins = []
    for document in iter_documents(slide_paths, scale):
        is_abnormal_slide = _get_slide_target(document)
        if is_abnormal_slide is not None:
            targets_by_path[document.slide.path] = is_abnormal_slide
            origins.append(SlideOrigin.from_document(document))
    targets = np.array(list(targets_by_path.values()), bool)
    if targets.all() or not targets.any():
        return SlideAucMetrics()

    scores = []
    for document in iter_documents(list(targets_by_path), scale):
        run = find_stored_run(document.slide, lambda summary: summary.id == model.id)
        if run is None:
            run = yield from screen_without_storing(document.slide, model, device)
        # A screener of format 1 has no slide score, and the worklist orders its slides by their top score.
        slide_score = run.record.slide_score
        scores.append(run.finding_table.score.max(initial=0) if slide_score is None else slide_score)
    _, group_indices = np.unique(compute_group_keys(origins), return_inverse=True)
    metrics = compute_binary_metrics(targets, np.array(scores), model.card.threshold, group_indices)
    return SlideAucMetrics(
        slide_auc=metrics.auc,
        slide_auc_interval=metrics.intervals.get("auc"),
        abnormal_slides=int(targets.sum()),
        negative_slides=int((~targets).sum()),
    )


def _get_slide_target(document: Document) -> bool | None:
    """Return whether the slide of ``document`` is abnormal, or None if it has no diagnosis."""
    if document.is_negative:
        return False
    if document.has_abnormal_annotations() or is_abnormal(document.training_diagnosis):
        return True
    return None
