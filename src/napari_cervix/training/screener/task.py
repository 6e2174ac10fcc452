"""The training batches and the validation loss of a screener."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_cervix.datasets.detection.loading import DetectionSplits
from napari_cervix.datasets.detection.sample import DetectionSample
from napari_cervix.evaluation.detection_metrics import DetectionMatches
from napari_cervix.evaluation.screener import match_samples
from napari_cervix.inference.backends.torch import use_mixed_precision
from napari_cervix.inference.nucleus_detector import NucleusDetector
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.training.distributed import copy_to_device, select_local_shard
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.screener.crop_sampler import CropSampler

MIN_STEPS_PER_EPOCH = 32
CROPS_PER_ABNORMAL_CELL = 4
CHANNEL_LOSS_WEIGHTS = (1, 0.3, 0.3)
"""In the order of the screener's maps: abnormal, nucleus, high grade."""
TYPICAL_LOSS_PER_CROP = 40
"""Divides the summed loss, to bring it near to one."""
VALIDATION_MIN_SCORE = 0.002
"""Screening derives its lowest score from the threshold, which is not known until validation has chosen it."""


class ScreenerTask:
    """The `TrainingTask` of ``network`` on ``splits``."""

    early_stopping_epochs = math.inf

    def __init__(
        self,
        network: nn.Module,
        splits: DetectionSplits,
        options: TrainOptions,
        device: torch.device,
        is_fine_tuning: bool,
    ) -> None:
        self.network = network
        self.validates_initial_weights = is_fine_tuning
        self.rng = np.random.default_rng(options.seed)
        crop_count = CROPS_PER_ABNORMAL_CELL * sum(len(sample.abnormal_points) for sample in splits.train)
        self.steps_per_epoch = max(MIN_STEPS_PER_EPOCH, math.ceil(crop_count / options.batch_size))
        self._is_fine_tuning = is_fine_tuning
        self._validation_samples = splits.val
        self._batch_size = options.batch_size
        self._device = device
        self._crop_sampler = CropSampler(splits.train, self.rng)

    def iter_losses(self, network: nn.Module) -> Iterator[torch.Tensor]:
        """Yield the weighted binary cross-entropy of the maps of ``network`` for each batch of an epoch."""
        # Fine-tuning freezes the batch normalization statistics, which a few slides would shift away from all others.
        self.network.train(not self._is_fine_tuning)
        channel_weights = torch.tensor(CHANNEL_LOSS_WEIGHTS, device=self._device).view(3, 1, 1) / TYPICAL_LOSS_PER_CROP
        batch_sizes = [self._batch_size] * self.steps_per_epoch
        for batch in map_in_threads(self._crop_sampler.sample_batch, batch_sizes, thread_count=1):
            images, targets, weights = (copy_to_device(select_local_shard(array), self._device) for array in batch)
            with use_mixed_precision(self._device, also_on_cpu=True):
                logits = network(images)
            total_loss = functional.binary_cross_entropy_with_logits(
                logits, targets, weights * channel_weights, reduction="sum"
            )
            yield total_loss / len(logits)

    def compute_validation_loss(self, network: nn.Module, progress: Progress) -> Job[float]:
        """Return 1 minus the average precision of ``network`` on the validation split."""
        backend = create_torch_backend(network, self._device)
        matches = yield from match_validation_samples(backend, self._validation_samples, progress)
        return 1 - matches.compute_average_precision()


def create_torch_backend(network: nn.Module, device: torch.device) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that runs ``network``, which is on ``device``, on a batch of images."""

    @torch.inference_mode()
    def run_network(images: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(images).to(device)).cpu().numpy()

    return run_network


def match_validation_samples(
    backend: Callable[[np.ndarray], np.ndarray],
    samples: Sequence[DetectionSample],
    progress: Progress,
    calibration: tuple[float, float] = (1, 0),
) -> Job[DetectionMatches]:
    """Match the candidates that ``backend`` detects in ``samples``, scored with the slope and shift ``calibration``."""
    detector = NucleusDetector(backend, calibration, VALIDATION_MIN_SCORE)
    sample_matches = yield from match_samples(
        lambda sample: detector.detect_candidates(sample.get_padded_screener_image()), samples, progress
    )
    return DetectionMatches.concatenate(sample_matches)
