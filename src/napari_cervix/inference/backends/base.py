"""The backend interface, and the choice of a backend without importing torch where there can be no GPU."""

import logging
import platform
import shutil
from pathlib import Path
from typing import Protocol

import numpy as np

from napari_cervix.models.directory import CLASSIFIER_ONNX_FILENAME, ONNX_FILENAME, Model
from napari_cervix.models.screener_spec import CROP_SIZE_PX
from napari_cervix.options import Device

logger = logging.getLogger(__name__)

LINUX_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
"""Those of NVIDIA's driver, of WSL and of ROCm."""


class Backend(Protocol):
    """Runs a network on an (n, h, w, 3) uint8 batch of RGB images, from any thread."""

    name: str
    batch_size: int
    warnings: tuple[str, ...]
    """Why it does not run on a GPU that is present."""

    def __call__(self, rgb: np.ndarray) -> np.ndarray: ...


def open_backend(model: Model, device: Device, is_second_stage: bool = False) -> Backend:
    """Load ``model`` on ``device``: with torch on a GPU, and with ONNX Runtime on the CPU.

    ``is_second_stage`` selects the network of a two-stage screener that embeds crops, in place of its detector.
    """
    warnings: tuple[str, ...] = ()
    if device in ("cuda", "mps") or (device == "auto" and _is_gpu_possible()):
        from napari_cervix.inference.backends.torch import TorchBackend, select_device

        selection = select_device(device)
        if selection.device.type != "cpu":
            logger.info("Running model %s with torch on %s", model.id, selection.device)
            return TorchBackend(model, selection.device, is_second_stage)
        warnings = selection.warnings
    from napari_cervix.inference.backends.onnx import OnnxBackend

    logger.info("Running model %s with ONNX Runtime on the CPU", model.id)
    if is_second_stage:
        return OnnxBackend(model.directory / CLASSIFIER_ONNX_FILENAME, CROP_SIZE_PX, warnings)
    return OnnxBackend(model.directory / ONNX_FILENAME, model.card.input_size_px, warnings)


def _is_gpu_possible() -> bool:
    if platform.system() == "Linux":
        return any(Path(device_file).exists() for device_file in LINUX_GPU_DEVICE_FILES)
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return is_apple_silicon or shutil.which("nvidia-smi") is not None
