import numpy as np
import pytest

from napari_cervix import open_slide
from napari_cervix.errors import CervixError
from napari_cervix.jobs.job import Cancelled, run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.pipeline import run_training
from tests.support.evaluation_files import read_metrics

pytestmark = pytest.mark.gpu
CUDA_OPTIONS = TrainOptions(epochs=4, device="cuda")


@pytest.fixture(scope="module")
def cuda_model(patch_dataset_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("cuda") / "model"
    return run_to_completion(run_training([patch_dataset_directory], output_directory, CUDA_OPTIONS)).model


def test_classifier_trains_on_cuda(cuda_model):
    assert cuda_model.card.options["device"] == "cuda"
    assert cuda_model.card.metrics["auc"] > 0.9


def test_cuda_heatmap_agrees_with_the_cpu(cuda_model, synthetic_slide_path):
    slide = open_slide(synthetic_slide_path)
    cpu_run = run_to_completion(run_screening(slide, cuda_model, ScreenOptions(device="cpu")))
    cuda_run = run_to_completion(run_screening(slide, cuda_model, ScreenOptions(device="cuda")))
    assert cpu_run.record.device == "cpu"
    assert cuda_run.record.device == "cuda"
    assert np.abs(cpu_run.heatmap - cuda_run.heatmap).max() < 0.03


def test_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(cuda_model, patch_dataset_directory, tmp_path):
    job = run_training([patch_dataset_directory], tmp_path / "resumed", CUDA_OPTIONS)
    next(step for step in job if step.message == "Epoch 3 of 4")
    job.throw(Cancelled())
    assert run_to_completion(job).is_cancelled
    resumed_job = run_training([patch_dataset_directory], tmp_path / "resumed", CUDA_OPTIONS)
    assert run_to_completion(resumed_job).model.id == cuda_model.id


@pytest.mark.parametrize("network", ["vgg19.tv_in1k", "inception_v3.tv_in1k", "vit_tiny_patch16_224", "convnext_atto"])
def test_other_networks_train(patch_dataset_directory, tmp_path, network):
    options = TrainOptions(network=network, use_imagenet=False, epochs=1, learning_rate=1e-4)
    run_to_completion(run_training([patch_dataset_directory], tmp_path / "model", options))
    assert read_metrics(tmp_path / "model")["images"] > 0


def test_screener_is_fine_tuned(annotated_slide_path, tmp_path):
    options = TrainOptions(kind="screener", epochs=2, device="cuda")
    result = run_to_completion(run_training([annotated_slide_path], tmp_path / "model", options, load_model()))
    metrics = result.model.card.metrics
    assert metrics["average_precision"] >= metrics["before"]["average_precision"] - 0.05


def test_out_of_memory_error_names_the_batch_size(patch_dataset_directory, tmp_path):
    import torch

    options = TrainOptions(network="resnet50", use_imagenet=False, batch_size=512)
    torch.cuda.set_per_process_memory_fraction(0.01)
    try:
        with pytest.raises(CervixError, match="ran out of memory: lower the batch"):
            run_to_completion(run_training([patch_dataset_directory], tmp_path / "model", options))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
