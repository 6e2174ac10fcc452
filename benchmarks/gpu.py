"""Training and screening on CUDA, against plain eager torch, and the agreement of its findings with the CPU's."""

import math
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import openslide
import timm
import torch
from scipy.spatial import KDTree

from benchmarks.harness import DATA_DIRECTORY, measure_command, measure_seconds
from benchmarks.slides import compute_area_mm2, get_mosaic_path
from napari_cervix import load_model, screen_slide, train_model
from napari_cervix.models.serialization import load_network
from napari_cervix.training.recipes.registry import RECIPES

RECIPE = RECIPES["default"]
STEP_COUNT = 200
EPOCH_COUNT = 5
TILE_SIZE_PX = 2048
MATCH_RADIUS_UM = 3.5


def measure_eager_training():
    """Return images per second. The batch is on the GPU already, and is not augmented."""
    network = timm.create_model(RECIPE.network, num_classes=2).cuda()
    optimizer = torch.optim.AdamW(network.parameters())
    batch = torch.rand(RECIPE.batch_size, 3, 128, 128).cuda()
    targets = torch.randint(2, (RECIPE.batch_size,)).cuda()

    def run_steps():
        for _ in range(STEP_COUNT):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(batch), targets).backward()
            optimizer.step()
        torch.cuda.synchronize()

    run_steps()
    return STEP_COUNT * RECIPE.batch_size / measure_seconds(run_steps)


def measure_training(directory):
    """Return images per second, from the first to the last step of each epoch after the first."""
    step_times = defaultdict(dict)

    def record_step(progress):
        step_times[progress.message].setdefault(progress.done, time.perf_counter())

    data_path = DATA_DIRECTORY / "cric"
    train_model(data_path, directory / "model", on_progress=record_step, use_imagenet=False, epochs=EPOCH_COUNT)
    epochs = [list(step_times[f"Epoch {number} of {EPOCH_COUNT}"].values()) for number in range(2, EPOCH_COUNT + 1)]
    return np.median([(len(times) - 1) * RECIPE.batch_size / (times[-1] - times[0]) for times in epochs])


@torch.inference_mode()
def screen_eagerly(path):
    """Run the same dense network on the same pixels, without peak detection or output."""
    network = load_network(load_model()).cuda()
    step = 4 * TILE_SIZE_PX
    with openslide.OpenSlide(path) as handle:
        width, height = handle.dimensions
        for row, column in np.ndindex(math.ceil(height / step), math.ceil(width / step)):
            tile = handle.read_region((step * column, step * row), 2, (TILE_SIZE_PX, TILE_SIZE_PX))
            network(torch.from_numpy(np.array(tile.convert("RGB"))).cuda()[None]).cpu()


def print_agreement(device_name, run, other_run):
    findings = run.findings[run.findings.score >= run.record.threshold]
    distances, nearest_indices = KDTree(other_run.findings[["x", "y"]]).query(findings[["x", "y"]])
    is_matched = distances * run.record.mpp <= MATCH_RADIUS_UM
    differences = np.abs(findings.score.to_numpy() - other_run.findings.score.to_numpy()[nearest_indices])
    print(
        f"Of the {device_name}'s {len(findings):,} findings above the threshold, the other device lists "
        f"{is_matched.mean():.2%} within {MATCH_RADIUS_UM} µm, and {is_matched[:500].mean():.1%} of the top 500; "
        f"the median score difference is {np.median(differences[is_matched]):.4f}"
    )


def print_screening_speed(path, device, eager_rate, directory):
    seconds = measure_seconds(lambda: screen_slide(path, output_directory=directory, device=device))
    rate = compute_area_mm2(path) / seconds
    print(f"Screening on {device}: {rate:.1f} mm² a second; eager torch {eager_rate:.1f}; {rate / eager_rate:.1f}x")
    cost = measure_command("screen", path, "--out", directory, "--device", device, "--again")
    print(f"The whole command: {cost.seconds:.1f} s and {cost.peak_mb:,.0f} MB")


def main():
    directory = Path(tempfile.mkdtemp())
    print(torch.cuda.get_device_name())
    rate = measure_training(directory)
    eager_rate = measure_eager_training()
    print(f"Training: {rate:,.0f} images a second; eager torch {eager_rate:,.0f}; {rate / eager_rate:.1f}x")

    small_path = get_mosaic_path(16, 14)
    cpu_run = screen_slide(small_path, output_directory=directory, device="cpu")
    gpu_run = screen_slide(small_path, output_directory=directory, device="cuda")
    print_agreement("CPU", cpu_run, gpu_run)
    print_agreement("GPU", gpu_run, cpu_run)

    large_path = get_mosaic_path(48, 59)
    screen_eagerly(small_path)
    eager_rate = compute_area_mm2(large_path) / measure_seconds(lambda: screen_eagerly(large_path))
    for device in ("cuda", "cpu"):
        print_screening_speed(large_path, device, eager_rate, directory)


if __name__ == "__main__":
    main()
