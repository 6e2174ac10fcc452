"""Patch export and a patch heatmap, compared with TIAToolbox, WSInfer and plain loops.

Each baseline's heatmap is timed with two worker counts, and the shorter time is reported.
"""

import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import openslide
import torch

from benchmarks.baselines.environments import get_baseline_command
from benchmarks.harness import measure_command, measure_process, measure_seconds, record_table
from benchmarks.slides import get_mosaic_path, write_annotated_mosaic
from napari_cervix import open_slide
from napari_cervix.models.directory import load_model
from napari_cervix.models.serialization import load_network
from napari_cervix.slide.foreground import measure_foreground
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.window_grid import WindowGrid
from tests.support.slide_factories import copy_file

PATCH_SIZE_PX = 128
PATCH_MPP = 0.456
TRAINING_PATCHES_PER_CLASS = 40


def create_subdirectory(directory):
    return Path(tempfile.mkdtemp(dir=directory))


def format_comparison(seconds, *baseline_seconds):
    """Return the table cells for our time and those of the baselines. None is a baseline without the feature."""
    cells = [f"{seconds:.1f} s"]
    for baseline in baseline_seconds:
        cells.append("has none" if baseline is None else f"{baseline:.1f} s, {baseline / seconds:.1f}x")
    return cells


def benchmark_export(directory, baseline_commands):
    """Export to ``directory / "all"``, and return the table's row."""
    slide_path = write_annotated_mosaic(directory / "a.ndpi")
    cost = measure_command("patches", slide_path, "--out", directory / "all", "--max-normal", 10**6)
    with (directory / "all" / "manifest.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (int(row["y"]), int(row["x"])))
    corners = [(int(row["x"]), int(row["y"])) for row in rows]
    corners_path = directory / "corners.json"
    corners_path.write_text(json.dumps(corners))

    def export_in_loop():
        with openslide.OpenSlide(slide_path) as slide:
            for index, corner in enumerate(corners):
                patch = slide.read_region(corner, 1, (PATCH_SIZE_PX, PATCH_SIZE_PX))
                patch.convert("RGB").save(directory / f"{index}.png")

    tiatoolbox_arguments = "export", slide_path, create_subdirectory(directory), corners_path
    tiatoolbox_cost = measure_process(*baseline_commands["tiatoolbox"], *tiatoolbox_arguments)
    times = format_comparison(cost.seconds, tiatoolbox_cost.seconds, None, measure_seconds(export_in_loop))
    return f"Exporting {len(corners):,} PNG patches", *times


def train_small_model(dataset_directory, model_directory):
    """The weights do not affect the time, so one short epoch on a few patches suffices."""
    for class_directory in dataset_directory.glob("*/*/"):
        for patch_path in sorted(class_directory.iterdir())[TRAINING_PATCHES_PER_CLASS:]:
            patch_path.unlink()
    measure_command("train", dataset_directory, "--out", model_directory, "--epochs", 1, "--batch", 4, "--no-imagenet")


def read_foreground_windows(slide_path):
    slide = open_slide(slide_path)
    grid = WindowGrid(ResampledSlide.from_mpp(slide, PATCH_MPP), PATCH_SIZE_PX)
    batches = []
    for tile in grid.list_tiles(slide.box):
        windows, _ = grid.read_windows(tile)
        batches.append(windows[~measure_foreground(grid, tile).is_background])
    return torch.from_numpy(np.concatenate(batches))


def benchmark_heatmap(directory, baseline_commands):
    """Screen with a model trained on ``directory / "all"``, and return the table's row."""
    model_directory = directory / "model"
    train_small_model(directory / "all", model_directory)
    slide_path = copy_file(get_mosaic_path(8, 8), create_subdirectory(directory))
    cost = measure_command("screen", slide_path, "--model", model_directory, "--out", directory)
    network = load_network(load_model(model_directory))
    windows = read_foreground_windows(slide_path)

    @torch.inference_mode()
    def classify_in_loop():
        for batch in windows.split(32):
            network.compute_logits(batch.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1))

    def measure_baseline(command):
        return min(
            measure_process(*command, "heatmap", slide_path, create_subdirectory(directory), worker_count).seconds
            for worker_count in (0, 1)
        )

    measure_process(*baseline_commands["wsinfer"], "script", directory)
    baseline_seconds = [measure_baseline(command) for command in baseline_commands.values()]
    times = format_comparison(cost.seconds, *baseline_seconds, measure_seconds(classify_in_loop))
    return f"A heatmap of {len(windows):,} windows", *times


def main():
    baseline_commands = {name: get_baseline_command(name) for name in ("tiatoolbox", "wsinfer")}
    with tempfile.TemporaryDirectory() as directory:
        rows = [benchmark(Path(directory), baseline_commands) for benchmark in (benchmark_export, benchmark_heatmap)]
    record_table("patches", ("what", "ours", "TIAToolbox", "WSInfer", "a plain loop"), rows)


if __name__ == "__main__":
    main()
