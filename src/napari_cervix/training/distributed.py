"""The training device, and data parallelism under ``torchrun``.

Every process draws the same batches, and trains on its own shard of each.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import distributed, nn

from napari_cervix.errors import CervixError
from napari_cervix.inference.backends.torch import select_device, translate_memory_errors
from napari_cervix.options import Device
from napari_cervix.training.cuda_graph import CudaGraphModule

MIN_SHARD_SIZE = 2
"""Batch normalization cannot train on a single image."""


@contextmanager
def open_training_device(requested_device: Device) -> Iterator[torch.device]:
    """Yield this process's device for ``requested_device``, within a process group if ``torchrun`` started it."""
    device = select_device(requested_device).device
    is_distributed = distributed.is_available() and distributed.is_torchelastic_launched()
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        torch.backends.cudnn.deterministic = True
    if is_distributed:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        with translate_memory_errors("lower the batch size, or run on the cpu"):
            yield device
    finally:
        if is_distributed:
            distributed.destroy_process_group()


def is_main_process() -> bool:
    """Return whether this is the process of rank 0, which alone writes files."""
    return _get_rank() == 0


def select_local_shard(batch: np.ndarray) -> np.ndarray:
    """Return this process's part of ``batch``, along its first axis."""
    process_count = _get_process_count()
    min_batch_size = MIN_SHARD_SIZE * process_count
    if len(batch) < min_batch_size:
        raise CervixError(
            f"A batch of {len(batch)} is too small for {process_count} processes: give {min_batch_size} or more."
        )
    return np.array_split(batch, process_count)[_get_rank()]


def wrap_for_training(network: nn.Module, device: torch.device) -> nn.Module:
    """Return the module that runs the training steps of ``network`` on ``device``."""
    if _get_process_count() > 1:
        return nn.parallel.DistributedDataParallel(network)
    if device.type == "cuda":
        return CudaGraphModule(network)
    return network


def broadcast_value(value: float, device: torch.device) -> float:
    """Return the main process's ``value``, so that all processes stop at the same epoch."""
    if _get_process_count() == 1:
        return value
    tensor = torch.tensor([value], dtype=torch.float64, device=device)
    distributed.broadcast(tensor, 0)
    return tensor.item()


def copy_to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Return ``array`` as a tensor on ``device``. The copy to a GPU is asynchronous."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _has_process_group() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _get_rank() -> int:
    return distributed.get_rank() if _has_process_group() else 0


def _get_process_count() -> int:
    return distributed.get_world_size() if _has_process_group() else 1
