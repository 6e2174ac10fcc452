"""The optimization loop that the detector and the classifier share."""

import logging
import math
import time
from collections.abc import Callable

import torch

WARMUP_FRACTION = 0.06
MAX_GRADIENT_NORM = 2.0
LOG_COUNT = 4

logger = logging.getLogger(__name__)


def enable_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 if `device` is a CUDA device, and in float32 otherwise."""
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def minimize_loss(
    name: str, compute_loss: Callable[[int], torch.Tensor], optimizer: torch.optim.Optimizer, step_count: int
) -> None:
    """Run `step_count` optimizer steps with linear warm-up and cosine decay of the learning rate.

    Args:
        name: The network's name in log messages.
        compute_loss: Maps a step index to the scalar loss of a new batch.
        optimizer: Holds the parameters and their peak learning rates.
        step_count: The number of batches.
    """

    def compute_rate_factor(step: int) -> float:
        warmup = min(1, (step + 1) / (WARMUP_FRACTION * step_count))
        return warmup * (1 + math.cos(math.pi * step / step_count)) / 2

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, compute_rate_factor)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    start_time = time.monotonic()
    for step in range(step_count):
        loss = compute_loss(step)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimizer.step()
        scheduler.step()
        if (step + 1) % math.ceil(step_count / LOG_COUNT) == 0:
            elapsed_s = time.monotonic() - start_time
            logger.info("%s: step %d of %d, loss %.4f, %.0f s", name, step + 1, step_count, loss.item(), elapsed_s)
