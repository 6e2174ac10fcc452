"""Training of the candidate detector."""

import torch
from torch.nn import functional

from napari_cervix.models.networks.candidate_detector import CandidateDetector
from napari_cervix.training.bundled.atlas import FieldAtlas
from napari_cervix.training.bundled.detector_batches import DetectorBatchSampler
from napari_cervix.training.bundled.optimization import enable_mixed_precision, minimize_loss
from napari_cervix.training.bundled.recipe import RoundRecipe

LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
CHANNEL_LOSS_WEIGHTS = (100.0, 50.0, 20.0)
"""Abnormal, nucleus and high grade. They are large because under 1% of the output cells are positive."""


def train_detector(detector: CandidateDetector, atlas: FieldAtlas, recipe: RoundRecipe) -> None:
    """Train `detector` in place on batches from `atlas` as `recipe` specifies, and leave it in evaluation mode."""
    sampler = DetectorBatchSampler(atlas, recipe.augmentation)
    channel_weights = torch.tensor(CHANNEL_LOSS_WEIGHTS, device=atlas.device)
    detector.to(atlas.device).train()

    def compute_loss(_step: int) -> torch.Tensor:
        batch = sampler.sample_batch(recipe.detector_batch_size)
        with enable_mixed_precision(atlas.device):
            logits = detector(batch.rgb)
        losses = functional.binary_cross_entropy_with_logits(logits, batch.targets, batch.weights, reduction="none")
        return losses.mean((0, 2, 3)) @ channel_weights

    optimizer = torch.optim.AdamW(detector.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    minimize_loss("detector", compute_loss, optimizer, recipe.detector_steps)
    detector.eval()
