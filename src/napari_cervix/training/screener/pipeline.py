"""Training every layer of a screener: from annotated cells to a model directory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_cervix.datasets.detection.loading import DetectionSplits, load_detection_splits
from napari_cervix.evaluation.calibration import find_detector_threshold, fit_detector_calibration
from napari_cervix.evaluation.leakage import assess_test_split
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.report import EvaluationReport
from napari_cervix.evaluation.results import SAMPLE_DETAIL_FIELDS
from napari_cervix.evaluation.screener import ScreenerScores, score_screener
from napari_cervix.evaluation.slide_auc import evaluate_slide_auc
from napari_cervix.inference.backends.onnx import OnnxBackend, quantize_network
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.io.atomic import write_atomically
from napari_cervix.jobs.job import Job, Progress, run_uninterrupted
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import CARD_FILENAME, ONNX_FILENAME, Model, load_model, write_card
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.networks.screener import BACKBONE_NAME, NETWORK_NAME, Screener
from napari_cervix.models.serialization import load_network, save_network
from napari_cervix.slide.scale_arguments import resolve_scale_arguments
from napari_cervix.training.checkpoints import CheckpointStore
from napari_cervix.training.distributed import is_main_process
from napari_cervix.training.initial_weights import report_weights_download, resolve_pretrained_weights
from napari_cervix.training.request import SINGLE_MODEL_NAME, TrainingOutcome, TrainingRequest
from napari_cervix.training.screener.card import build_card
from napari_cervix.training.screener.crop_sampler import CropSampler
from napari_cervix.training.screener.second_stage import (
    choose_two_stage_threshold,
    extend_reference_cells,
    fine_tune_classifier,
    load_adapted_classifier,
    save_second_stage,
)
from napari_cervix.training.screener.task import ScreenerTask, match_validation_samples
from napari_cervix.training.trainer import Trainer

FINE_TUNING_RATE_FACTOR = 0.2
"""Scales the learning rate of fine-tuning, so that a few slides do not overwrite what the base model has learned."""
QUANTIZATION_BATCH_COUNT = 16
QUANTIZATION_BATCH_SIZE = 8
DETAIL_METRIC_FIELDS = {"precision_recall", "roc", "froc", *SAMPLE_DETAIL_FIELDS}
"""These are in ``metrics.json``, but not in the model card."""
TESTING_PROGRESS = Progress("Testing the best weights")


def train_screener(request: TrainingRequest) -> Job[TrainingOutcome]:
    """Train a screener of one stage, or fine-tune each stage of the base model of ``request``, and save it."""
    base_model = request.base_model
    options = replace(request.options, network=base_model.card.network if base_model else NETWORK_NAME)
    request = replace(request, options=options)
    splits = yield from load_detection_splits(request.data_paths, base_model, options.seed, request.mpp)
    run_identity = [options.to_record(), request.base_model_id, _list_annotations(splits)]
    checkpoints = CheckpointStore(request.output_directory, request.output_directory, run_identity)
    yield from report_weights_download(options)

    torch.manual_seed(options.seed)
    network: nn.Module
    if base_model:
        network = load_network(base_model)
        options = replace(options, learning_rate=options.learning_rate * FINE_TUNING_RATE_FACTOR)
    else:
        network = Screener(resolve_pretrained_weights(options, BACKBONE_NAME))
    task = ScreenerTask(network, splits, options, request.device, is_fine_tuning=base_model is not None)
    history = yield from Trainer(task, options, request.device, checkpoints).fit_network()
    classifier = None
    if base_model and base_model.card.second_stage:
        classifier = load_adapted_classifier(base_model)
        if not history.is_cancelled:
            history = yield from fine_tune_classifier(
                classifier, network, history, base_model, splits, options, request.device, checkpoints
            )

    if is_main_process():
        with write_atomically(request.output_directory, marker_filename=CARD_FILENAME) as temporary_directory:
            temporary_directory.mkdir()
            card = yield from run_uninterrupted(
                _save_networks(request, temporary_directory, network, classifier, splits)
            )
            yield from run_uninterrupted(_save_evaluation(request, temporary_directory, card, splits, history))
    return TrainingOutcome([SINGLE_MODEL_NAME], history.is_cancelled)


def _list_annotations(splits: DetectionSplits) -> list[tuple[str, list[list[float]], int]]:
    """Return each training sample's id, abnormal points and the sum of its validity mask, to identify the run."""
    return [
        (sample.source_id, sample.abnormal_points.tolist(), int(sample.valid_mask.sum()))
        for sample in splits.train + splits.val
    ]


def _save_networks(
    request: TrainingRequest,
    directory: Path,
    network: nn.Module,
    classifier: CandidateClassifier | None,
    splits: DetectionSplits,
) -> Job[ModelCard]:
    """Quantize the networks, and return the card with the threshold of the 8-bit ones, because those screen."""
    yield Progress("Saving the model")
    seed = request.options.seed
    base_model = request.base_model
    card = build_card(request, splits)
    save_network(directory, network, None)
    crop_sampler = CropSampler(splits.train, np.random.default_rng(seed))
    batches = (crop_sampler.sample_batch(QUANTIZATION_BATCH_SIZE).images for _ in range(QUANTIZATION_BATCH_COUNT))
    quantize_network(directory / ONNX_FILENAME, batches)
    if base_model and classifier:
        save_second_stage(directory, classifier, base_model, splits, seed)
        write_card(directory, card)
        model = load_model(directory)
        session = ScreenerSession.from_model(model)
        yield from extend_reference_cells(model, session, splits, seed)
        return replace(card, threshold=(yield from choose_two_stage_threshold(session, base_model, splits)))

    backend = OnnxBackend(directory / ONNX_FILENAME)
    uncalibrated_matches = yield from match_validation_samples(backend, splits.val, TESTING_PROGRESS)
    calibration = fit_detector_calibration(uncalibrated_matches)
    calibrated_matches = yield from match_validation_samples(backend, splits.val, TESTING_PROGRESS, calibration)
    threshold = find_detector_threshold(calibrated_matches)
    if base_model:
        # A few validation cells cannot justify a stricter threshold than the inherited one.
        threshold = min(threshold, base_model.card.threshold)
    return replace(card, threshold=threshold, calibration=calibration)


def _save_evaluation(
    request: TrainingRequest, directory: Path, card: ModelCard, splits: DetectionSplits, history: LossHistory
) -> Job[None]:
    """Test the networks in ``directory`` and the base model, and write ``card`` with the metrics, and the report."""
    write_card(directory, card)
    scores = yield from _test_model(load_model(directory), request, splits, history)
    base_metrics = None
    if request.base_model:
        base_scores = yield from _test_model(request.base_model, request, splits, history)
        base_metrics = base_scores.metrics
    test_ids = {scan_id for sample in splits.test for scan_id in (sample.source_id, *sample.paired_scan_ids)}
    assessment = assess_test_split(splits.split_by, splits.warnings, test_ids, request.base_model, history)
    evaluation = scores.build_evaluation(assessment, base_metrics)
    card = replace(card, metrics=evaluation.model_dump(mode="json", exclude=DETAIL_METRIC_FIELDS))
    write_card(directory, card)
    report = EvaluationReport(evaluation, scores.predictions)
    report.write_files(directory, card, history)
    report.write_id_index(request.output_directory)


def _test_model(
    model: Model, request: TrainingRequest, splits: DetectionSplits, history: LossHistory
) -> Job[ScreenerScores]:
    session = ScreenerSession.from_model(model)
    scores = yield from score_screener(session, splits.test, model.card.threshold, TESTING_PROGRESS)
    # Whole slides are screened only if they were held out whole, and if the user is not waiting for a cancellation.
    if splits.split_by != "group" or history.is_cancelled:
        return scores
    slide_paths = sorted({sample.path for sample in splits.test if sample.paired_scan_ids})
    scale = resolve_scale_arguments(request.data_paths, request.mpp)
    return scores.add_slide_auc((yield from evaluate_slide_auc(model, slide_paths, scale, "cpu")))
