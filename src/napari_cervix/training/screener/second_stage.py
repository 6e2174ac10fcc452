"""Fully fine-tuning the second stage of a screener, and saving it with the first."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_cervix.datasets.detection.loading import DetectionSplits
from napari_cervix.evaluation.calibration import find_threshold_for_count
from napari_cervix.evaluation.detection_metrics import DetectionMatches
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.screener import screen_samples
from napari_cervix.inference.backends.onnx import quantize_network
from napari_cervix.inference.nucleus_detector import NucleusDetector
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.jobs.job import Cancelled, Job, Progress, prefix_progress
from napari_cervix.models.directory import CLASSIFIER_ONNX_FILENAME, Model
from napari_cervix.models.head import (
    Head,
    ReferenceCells,
    load_head,
    load_reference_cells,
    save_head,
    save_reference_cells,
)
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.serialization import load_classifier_network, save_classifier_network
from napari_cervix.training.checkpoints import CheckpointStore
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.screener.classifier_task import CandidateClassifierTask, CellExample, collect_cell_examples
from napari_cervix.training.screener.task import create_torch_backend
from napari_cervix.training.trainer import Trainer

CLASSIFIER_RATE_FACTOR = 0.25
"""Scales the detector's learning rate for the classifier, which has eight times as many weights."""
CHECKPOINT_INDEX = 1
"""The detector's checkpoint has the index 0."""
QUANTIZATION_BATCH_SHAPE = (16, 8)
"""The number of batches, and of crops in each."""
MAX_NEW_REFERENCE_CELLS = 2048


def load_adapted_classifier(model: Model) -> CandidateClassifier:
    """Return the second stage of ``model`` with the head that it screens with, which adaptation may have refitted."""
    classifier = load_classifier_network(model)
    classifier.head.load_state_dict({name: torch.tensor(array) for name, array in load_head(model)._asdict().items()})
    return classifier


def fine_tune_classifier(
    classifier: CandidateClassifier,
    detector_network: nn.Module,
    detector_history: LossHistory,
    base_model: Model,
    splits: DetectionSplits,
    options: TrainOptions,
    device: torch.device,
    checkpoints: CheckpointStore,
) -> Job[LossHistory]:
    """Train ``classifier`` on the candidates of the fine-tuned ``detector_network``, unless they are of one class.

    The result is the history of the last stage whose weights changed, or else ``detector_history``.
    """
    detector = NucleusDetector.from_model(base_model, create_torch_backend(detector_network, device))
    options = replace(options, learning_rate=options.learning_rate * CLASSIFIER_RATE_FACTOR)
    try:
        training_examples = yield from collect_cell_examples(splits.train, detector)
        if all(example.is_abnormal for example in training_examples):
            return detector_history
        validation_examples = yield from collect_cell_examples(splits.val, detector)
        task = CandidateClassifierTask(classifier, training_examples, validation_examples, options, device)
        trainer = Trainer(task, options, device, checkpoints, CHECKPOINT_INDEX)
        history = yield from prefix_progress("Classifier", trainer.fit_network())
    except Cancelled:
        # The classifier may have been left in the middle of its first epoch.
        classifier.load_state_dict(load_adapted_classifier(base_model).state_dict())
        return replace(detector_history, is_cancelled=True)
    return history if history.best_epoch else replace(detector_history, is_cancelled=history.is_cancelled)


def save_second_stage(
    directory: Path, classifier: CandidateClassifier, base_model: Model, splits: DetectionSplits, seed: int
) -> None:
    """Write ``classifier`` in 8 bits and the reference cells of ``base_model`` to ``directory``."""
    save_classifier_network(directory, classifier)
    cells = [
        CellExample(sample, point, False)
        for sample in splits.train
        for point in np.vstack([sample.abnormal_points, sample.normal_points])
    ]
    batch_indices = np.random.default_rng(seed).integers(len(cells), size=QUANTIZATION_BATCH_SHAPE)
    batches = (np.stack([cells[index].extract_crop() for index in indices]) for indices in batch_indices)
    quantize_network(directory / CLASSIFIER_ONNX_FILENAME, batches)
    save_head(directory, Head(classifier.head.weight.detach().numpy(), classifier.head.bias.detach().numpy()))
    save_reference_cells(directory, load_reference_cells(base_model))


def extend_reference_cells(model: Model, session: ScreenerSession, splits: DetectionSplits, seed: int) -> Job[None]:
    """Add training findings to the reference cells of ``model``, so that slides like them are in distribution."""
    base_cells = load_reference_cells(model)
    embeddings = [base_cells.embeddings]
    detector_logits = [base_cells.detector_logits]
    added_count = 0
    for index in np.random.default_rng(seed).permutation(len(splits.train)):
        sample = splits.train[index]
        findings = session.screen_image(sample.get_screener_image(), sample.get_classifier_image())
        embeddings.append(findings.embeddings)
        detector_logits.append(findings.abnormal_logit)
        added_count += len(findings)
        yield Progress("Saving the model")
        if added_count >= MAX_NEW_REFERENCE_CELLS:
            break
    save_reference_cells(model.directory, ReferenceCells(np.concatenate(embeddings), np.concatenate(detector_logits)))


def choose_two_stage_threshold(session: ScreenerSession, base_model: Model, splits: DetectionSplits) -> Job[float]:
    """Return the threshold of ``base_model``, lowered if ``session`` would find fewer abnormal validation cells."""
    progress = Progress("Testing the best weights")
    base_threshold = base_model.card.threshold
    base_matches = yield from screen_samples(ScreenerSession.from_model(base_model), splits.val, progress)
    base_found_count = int((DetectionMatches.concatenate(base_matches).abnormal_scores >= base_threshold).sum())
    matches = yield from screen_samples(session, splits.val, progress)
    scores = DetectionMatches.concatenate(matches).abnormal_scores
    return min(base_threshold, find_threshold_for_count(scores, base_found_count))
