"""Selecting torch's device, and running a network on it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from napari_cervix.errors import CervixError
from napari_cervix.models.directory import Model
from napari_cervix.models.networks.candidate_classifier import EmbeddingNetwork
from napari_cervix.models.serialization import load_classifier_network, load_network
from napari_cervix.options import Device


class DeviceSelection(NamedTuple):
    device: torch.device
    warnings: tuple[str, ...] = ()
    """Why ``auto`` did not select a GPU that is present."""


def select_device(requested_device: Device) -> DeviceSelection:
    """Resolve ``requested_device``: ``auto`` is a GPU on which torch can run a kernel, or else the CPU.

    Raise `CervixError` if a GPU that was requested by name is absent or unusable.
    """
    is_present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    device_type: str = requested_device
    if requested_device == "auto":
        device_type = next(name for name in is_present if is_present[name])
    if not is_present[device_type]:
        raise CervixError(f"This computer has no {device_type.upper()} device that torch can use: choose auto or cpu.")
    device = torch.device(device_type)
    try:
        # torch reports a GPU as available even if this build has no kernels for its architecture.
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        message = f"torch {torch.__version__} cannot run on the {device_type.upper()} device ({cause})"
        if requested_device != "auto":
            raise CervixError(f"{message}: choose auto or cpu, or install a torch build for this GPU.") from error
        return DeviceSelection(torch.device("cpu"), (f"The CPU is used, because {message}.",))
    return DeviceSelection(device)


def use_mixed_precision(device: torch.device, also_on_cpu: bool = False) -> torch.autocast:
    """Return an autocast context for ``device``: float16 on CUDA, and with ``also_on_cpu`` bfloat16 on the CPU.

    Half precision is faster on a CPU only for plain convolutions, and only where it is not emulated.
    """
    if also_on_cpu and device.type == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu.get_capabilities().get("avx512_bf16", False))
    # A step that is captured in a CUDA graph cannot use the weight cache.
    return torch.autocast("cuda", torch.float16, enabled=device.type == "cuda", cache_enabled=False)


@contextmanager
def translate_memory_errors(advice: str) -> Iterator[None]:
    """Turn a GPU's out-of-memory error into a `CervixError` that ends with ``advice``."""
    try:
        yield
    except RuntimeError as error:
        # MPS raises a plain RuntimeError.
        if isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error):
            raise CervixError(f"The GPU ran out of memory: {advice}.") from error
        raise


class TorchBackend:
    """Runs ``model``, or with ``is_second_stage`` its embedding network, on ``device``, one batch at a time."""

    batch_size = 128
    warnings: tuple[str, ...] = ()

    def __init__(self, model: Model, device: torch.device, is_second_stage: bool = False) -> None:
        self.name = device.type
        self._device = device
        network = EmbeddingNetwork(load_classifier_network(model)) if is_second_stage else load_network(model)
        self._network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._lock = threading.Lock()

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        # Half precision would change a classifier's scores by up to 0.04 from the CPU's.
        with self._lock, translate_memory_errors("run on the cpu"), torch.inference_mode():
            return self._network(torch.from_numpy(rgb).to(self._device)).cpu().numpy()
