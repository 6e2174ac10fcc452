"""The training batches and the validation loss of a two-stage screener's classifier."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_cervix.datasets.detection.sample import OVERSAMPLING, DetectionSample
from napari_cervix.datasets.taxonomy import HIGH_GRADE, UNGRADED
from napari_cervix.evaluation.classification_metrics import compute_balanced_cross_entropy
from napari_cervix.evaluation.detection_metrics import MATCH_RADIUS_UM
from napari_cervix.inference.backends.torch import use_mixed_precision
from napari_cervix.inference.crops import extract_image_crops
from napari_cervix.inference.nucleus_detector import NucleusDetector
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.screener_spec import ABNORMAL_LOGIT, CROP_SIZE_PX, HIGH_GRADE_LOGIT, SCREENER_MPP
from napari_cervix.training.distributed import copy_to_device, select_local_shard
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.screener.stain_augmentation import StainAugmenter
from napari_cervix.training.screener.task import MIN_STEPS_PER_EPOCH

MAX_SHIFT_PX = 3
GRADE_LOSS_WEIGHT = 0.5
VALIDATION_BATCH_SIZE = 32
_FULL_PROTECTION_MASK = np.ones((CROP_SIZE_PX, CROP_SIZE_PX), np.float32)
"""Suppresses the augmenter's debris, which is drawn at the detector's scale."""


class CellExample(NamedTuple):
    """A nucleus at ``point``, in the screener's pixels of ``sample``."""

    sample: DetectionSample
    point: np.ndarray
    is_abnormal: bool
    grade: int = UNGRADED

    def extract_crop(self, shift_px: np.ndarray | float = 0) -> np.ndarray:
        """Return the classifier's input, whose center is moved by ``shift_px``."""
        (pixels,) = extract_image_crops(self.sample.pixels, (self.point * OVERSAMPLING + shift_px)[None])
        return np.ascontiguousarray(pixels[..., :3])


def collect_cell_examples(samples: Sequence[DetectionSample], detector: NucleusDetector) -> Job[list[CellExample]]:
    """Return the abnormal cells of ``samples``, their rejected points, and the false candidates of ``detector``."""
    examples = []
    for done_count, sample in enumerate(samples, 1):
        is_valid = sample.is_valid_at(sample.abnormal_points)
        for point, grade in zip(sample.abnormal_points[is_valid], sample.grades[is_valid].tolist(), strict=True):
            examples.append(CellExample(sample, point, True, grade))
        points = np.vstack([sample.rejected_points, detector.screen_image(sample.get_screener_image()).xy])
        distances_px = np.linalg.norm(points[:, None] - sample.abnormal_points, axis=2).min(1, initial=np.inf)
        is_benign = sample.is_valid_at(points) & (distances_px * SCREENER_MPP > MATCH_RADIUS_UM)
        examples += [CellExample(sample, point, False) for point in points[is_benign]]
        yield Progress("Finding the detector's candidates", done_count, len(samples))
    return examples


class _LogitNetwork(nn.Module):
    """Returns only the logits of ``classifier``, because a training step takes one output."""

    def __init__(self, classifier: CandidateClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        _, logits = self.classifier(rgb)
        return logits


class CandidateClassifierTask:
    """The `TrainingTask` that fine-tunes ``classifier`` on ``training_examples``, which have both classes."""

    early_stopping_epochs = math.inf
    validates_initial_weights = True

    def __init__(
        self,
        classifier: CandidateClassifier,
        training_examples: Sequence[CellExample],
        validation_examples: Sequence[CellExample],
        options: TrainOptions,
        device: torch.device,
    ) -> None:
        self.network = _LogitNetwork(classifier)
        self.rng = np.random.default_rng(options.seed)
        self._abnormal_examples = [example for example in training_examples if example.is_abnormal]
        self._benign_examples = [example for example in training_examples if not example.is_abnormal]
        self.steps_per_epoch = max(
            MIN_STEPS_PER_EPOCH, math.ceil(2 * len(self._abnormal_examples) / options.batch_size)
        )
        self._validation_examples = validation_examples
        self._augmenter = StainAugmenter(self.rng)
        self._batch_size = options.batch_size
        self._device = device

    def iter_losses(self, network: nn.Module) -> Iterator[torch.Tensor]:
        """Yield the cross-entropy of ``network`` for each batch of an epoch, in which the classes alternate."""
        # This freezes the batch normalization statistics, which a few slides would shift away from all others.
        self.network.eval()
        for _ in range(self.steps_per_epoch):
            pools = [
                self._benign_examples if index % 2 else self._abnormal_examples for index in range(self._batch_size)
            ]
            examples = [pool[self.rng.integers(len(pool))] for pool in pools]
            images = np.stack([self._augment_example(example) for example in examples])
            targets, weights = _build_targets(examples)
            image_batch, target_batch, weight_batch = (
                copy_to_device(select_local_shard(array), self._device) for array in (images, targets, weights)
            )
            with use_mixed_precision(self._device, also_on_cpu=True):
                logits = network(image_batch)
            yield functional.binary_cross_entropy_with_logits(logits.float(), target_batch, weight_batch)

    def compute_validation_loss(self, network: nn.Module, progress: Progress) -> Job[float]:
        """Return the balanced cross-entropy of the abnormality logit of ``network`` on the validation examples."""
        logits = []
        for examples in batched(self._validation_examples, VALIDATION_BATCH_SIZE, strict=False):
            images = torch.from_numpy(np.stack([example.extract_crop() for example in examples]))
            with torch.inference_mode():
                logits.append(network(images.to(self._device))[:, ABNORMAL_LOGIT].cpu().numpy())
            yield progress
        probabilities = sigmoid(np.concatenate(logits).astype(float))
        targets = np.array([example.is_abnormal for example in self._validation_examples], int)
        return compute_balanced_cross_entropy(targets, np.column_stack([1 - probabilities, probabilities]))

    def _augment_example(self, example: CellExample) -> np.ndarray:
        crop = np.rot90(example.extract_crop(self.rng.uniform(-MAX_SHIFT_PX, MAX_SHIFT_PX, 2)), self.rng.integers(4))
        if self.rng.integers(2):
            crop = crop[::-1]
        return self._augmenter.augment_image(np.ascontiguousarray(crop), _FULL_PROTECTION_MASK)


def _build_targets(examples: Sequence[CellExample]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2) targets of the head's logits, and their loss weights. Only a graded cell trains the grade."""
    grades = np.array([example.grade for example in examples])
    targets, weights = np.ones((2, len(examples), 2), np.float32)
    targets[:, ABNORMAL_LOGIT] = [example.is_abnormal for example in examples]
    targets[:, HIGH_GRADE_LOGIT] = grades == HIGH_GRADE
    weights[:, HIGH_GRADE_LOGIT] = np.where(grades == UNGRADED, 0, GRADE_LOSS_WEIGHT)
    return targets, weights
