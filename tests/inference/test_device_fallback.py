import pytest
import torch

from napari_cervix.errors import CervixError
from napari_cervix.inference.backends.base import open_backend
from napari_cervix.models.directory import load_model
from napari_cervix.training.distributed import open_training_device

CAUSE = "no kernel image is available for execution on the device"


@pytest.fixture(autouse=True)
def _mock_gpu_without_kernels(monkeypatch):
    def raise_kernel_error():
        raise RuntimeError(f"CUDA error: {CAUSE}\nCUDA kernel errors might be asynchronously reported")

    monkeypatch.setattr("napari_cervix.inference.backends.base._is_gpu_possible", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", raise_kernel_error)


def test_auto_trains_on_the_cpu():
    with open_training_device("auto") as device:
        assert device.type == "cpu"


def test_auto_screens_on_the_cpu_with_a_warning(run_cli, textured_slide_path, tmp_path):
    status, stdout, stderr = run_cli(
        "screen", textured_slide_path, "--region", "0,0,256,256", "--out", tmp_path / "runs"
    )
    assert status == 0
    assert CAUSE in stdout + stderr


def test_auto_backend_is_the_cpu_with_a_warning():
    backend = open_backend(load_model(), "auto")
    assert backend.name == "cpu"
    assert CAUSE in backend.warnings[0]


def test_explicit_cuda_is_refused_with_the_cause():
    with pytest.raises(CervixError, match=CAUSE):
        open_backend(load_model(), "cuda")
