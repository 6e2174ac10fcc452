"""The adaptation job: from a laboratory's decisions and negative slides to a copy of a screener with a new head."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from napari_cervix.evaluation.adaptation_results import AdaptationEvaluation
from napari_cervix.evaluation.slide_screening import iter_documents
from napari_cervix.inference.candidate_scorer import CandidateScorer
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.io.records import get_package_versions
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.card import ModelCard, TrainingData
from napari_cervix.models.directory import Model
from napari_cervix.models.head import load_reference_cells
from napari_cervix.options import Device
from napari_cervix.screening.runs import Run
from napari_cervix.screening.slide_score import compute_slide_score
from napari_cervix.slide.scale_arguments import ScaleArguments, resolve_scale_arguments
from napari_cervix.training.adaptation.assessment import assess_adaptation, select_held_out_units
from napari_cervix.training.adaptation.data import AdaptationData, load_or_screen, read_adaptation_data
from napari_cervix.training.adaptation.head_refit import HeadRefitter, score_decisions
from napari_cervix.training.adaptation.output import write_adapted_model
from napari_cervix.training.adaptation.thresholds import HeldOutScores, NegativeSlideScores, list_threshold_choices
from napari_cervix.training.errors import InsufficientDecisionsError
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.provenance import merge_training_data


@dataclass
class _NegativeSlides:
    base_scores: list[NegativeSlideScores] = field(default_factory=list)
    adapted_scores: list[NegativeSlideScores] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def adapt_screener(
    data_paths: Sequence[Path], output_directory: Path, options: TrainOptions, base_model: Model, mpp: float | None
) -> Job[Model]:
    """Adapt the two-stage ``base_model`` to the slides at ``data_paths``, and save it to ``output_directory``.

    The saved head is fitted to all decisions. Its evaluation scores each decision with a head fitted without it.
    """
    require_empty_directory(output_directory)
    session = get_cached_session(base_model)
    base_scorer = session.require_candidate_scorer()
    scale = resolve_scale_arguments(data_paths, mpp)
    data = yield from read_adaptation_data(data_paths, scale, base_model, session, options.device)
    decisions = data.decisions
    if not (decisions.has_both_classes or data.negative_paths or options.threshold):
        abnormal_count = int(decisions.is_abnormal.sum())
        raise InsufficientDecisionsError(
            f"{data_paths[0]} has {abnormal_count:,} abnormal and {len(decisions) - abnormal_count:,} benign cells "
            "labelled, and no negative slide. Adaptation needs cells of both classes, or a slide marked negative."
        )

    yield Progress("Refitting the head")
    reference_cells = load_reference_cells(base_model)
    base_threshold = base_model.card.threshold
    refitter = HeadRefitter(base_scorer, reference_cells, base_threshold)
    scorer = refitter.refit_scorer(decisions)
    split_by, unit_keys = select_held_out_units(data)
    held_out_scores = yield from refitter.predict_held_out_scores(decisions, unit_keys, options.seed)
    negative_slides = yield from _score_negative_slides(data, scale, base_model, options.device, refitter, scorer)

    yield Progress("Saving the model")
    base_reference_scores = expit(base_scorer.compute_logits(*reference_cells))
    is_reference_finding = base_reference_scores >= base_threshold
    base_scores = HeldOutScores(
        decisions,
        decision_scores=score_decisions(base_scorer, decisions),
        group_indices=np.unique_inverse(data.group_keys).inverse_indices,
        negative_slides=negative_slides.base_scores,
        reference_scores=base_reference_scores[is_reference_finding],
    )
    scores = replace(
        base_scores,
        decision_scores=held_out_scores,
        negative_slides=negative_slides.adapted_scores,
        reference_scores=expit(scorer.compute_logits(*reference_cells))[is_reference_finding],
    )
    base_metrics = base_scores.compute_metrics(base_threshold)
    choices = list_threshold_choices(scores, base_metrics, options.threshold or None)
    metrics = choices[0].metrics
    evaluation = AdaptationEvaluation(
        **dict(metrics),
        **dict(assess_adaptation(data, split_by, base_model, base_metrics, metrics, negative_slides.warnings)),
        is_head_refitted=decisions.has_both_classes,
        negative_slide_count=len(scores.negative_slides),
        negative_area_mm2=scores.negative_area_mm2,
        base_model_metrics=base_metrics,
        threshold_choices=choices,
    )
    card = _build_card(base_model, data, scores.negative_slides, options)
    return write_adapted_model(output_directory, base_model, card, scorer.head, evaluation)


def _score_negative_slides(
    data: AdaptationData,
    scale: ScaleArguments,
    base_model: Model,
    device: Device,
    refitter: HeadRefitter,
    adapted_scorer: CandidateScorer,
) -> Job[_NegativeSlides]:
    """Score each negative slide of ``data`` before and after adaptation. Only one run at a time is in memory."""
    result = _NegativeSlides()
    group_keys = data.group_keys
    for document in iter_documents(data.negative_paths, scale):
        slide = document.slide
        yield Progress("Scoring negative slides", len(result.base_scores), len(data.negative_paths))
        run = yield from load_or_screen(slide, base_model, device)
        if run.record.status != "complete" or not run.record.cellular_area_mm2:
            # The report is shared with the model, so it must not name the file.
            result.warnings.append(
                f"The negative slide {slide.id} is partly unreadable or has no cells, and is unused."
            )
            continue
        # A head that was fitted to this patient's cells would score them lower than those of a new negative slide.
        is_own_decision = group_keys == data.groups_by_slide_id[slide.id]
        scorer = adapted_scorer
        if is_own_decision.any():
            scorer = refitter.refit_scorer(data.decisions.select(~is_own_decision))
        result.base_scores.append(_rescore_run(run, refitter.base_scorer))
        result.adapted_scores.append(_rescore_run(run, scorer))
    return result


def _rescore_run(run: Run, scorer: CandidateScorer) -> NegativeSlideScores:
    findings = run.finding_table
    area_mm2 = run.record.cellular_area_mm2 or 0
    finding_scores = expit(scorer.compute_logits(findings.features, findings.detector_logit))
    slide_score = compute_slide_score(finding_scores, area_mm2, scorer.settings.normal_tail_scale)
    return NegativeSlideScores(run.record.slide_id, finding_scores, slide_score, area_mm2)


def _build_card(
    base_model: Model, data: AdaptationData, negative_slides: Sequence[NegativeSlideScores], options: TrainOptions
) -> ModelCard:
    base_card = base_model.card
    negative_slide_scores = {slide.slide_id: slide.slide_score for slide in negative_slides}
    training_data = base_card.training_data
    if data.decisions.has_both_classes:
        abnormal_count = int(data.decisions.is_abnormal.sum())
        class_counts = training_data.class_counts | {
            "abnormal decisions": abnormal_count,
            "benign decisions": len(data.decisions) - abnormal_count,
        }
        own_data = TrainingData(sorted(data.scan_ids), class_counts, data.is_synthetic)
        training_data = merge_training_data(own_data, base_model)
    else:
        # The head is unchanged, so the scores of the base model's negative slides remain valid.
        negative_slide_scores = base_card.negative_slide_scores | negative_slide_scores
    return replace(
        base_card,
        training_data=training_data,
        negative_slide_scores=negative_slide_scores,
        options={"kind": options.kind, "method": "head", "seed": options.seed, "from": base_model.id},
        versions=get_package_versions("onnxruntime", "scipy"),
    )
