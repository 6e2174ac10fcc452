"""The bundled screener from start to report, against the published pipeline's network in eager torch."""

import math
import re
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import timm
import torch

from benchmarks.harness import measure_command, measure_seconds, record_table
from benchmarks.slides import DISC_AREA_MM2, compute_area_mm2, get_disc_path, get_mosaic_path
from napari_cervix import open_slide
from napari_cervix.jobs.threads import CPU_COUNT, map_in_threads

WINDOWS_PER_MM2 = (1000 / (64 * 0.456)) ** 2
BATCH_SIZE = 32
TIMED_BATCH_COUNT = 12
SCREENED_LEVEL = 2


@torch.inference_mode()
def estimate_published_seconds(area_mm2):
    """It would need hours, so a few batches are timed and scaled. Reading its windows is not counted."""
    network = timm.create_model("resnet50", num_classes=2).eval()
    batch = torch.rand(BATCH_SIZE, 3, 128, 128)
    batch_seconds = median(measure_seconds(partial(network, batch)) for _ in range(TIMED_BATCH_COUNT))
    return batch_seconds / BATCH_SIZE * WINDOWS_PER_MM2 * area_mm2


def decode_screened_level(path):
    """Decode the JPEG data of the level that the detector reads, and nothing else."""

    def decode_block(block_index):
        return slide.reader.read_block(level.native_level, *level.get_block_rectangle(*block_index))

    with open_slide(path) as slide:
        level = slide.pyramid.levels[SCREENED_LEVEL]
        rows = range(math.ceil(level.height / level.block_height))
        columns = range(math.ceil(level.width / level.block_width))
        for _ in map_in_threads(decode_block, product(rows, columns)):
            pass


def describe_processor():
    """VNNI instructions make the 8-bit networks several times as fast, so the table says whether they exist."""
    cpu_info = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    model_name = re.search(r"model name\s*: (.*)", cpu_info)[1]
    return f"{model_name}, {CPU_COUNT} cores, {'with' if 'vnni' in cpu_info else 'without'} VNNI"


def measure_slide(description, path, area_mm2):
    with tempfile.TemporaryDirectory() as output_directory:
        cost = measure_command("screen", path, "--out", output_directory)
    published_seconds = estimate_published_seconds(area_mm2)
    return (
        f"{description}{area_mm2:.0f} mm²",
        f"{cost.seconds:.1f} s",
        f"{cost.peak_mb:,.0f} MB",
        f"{measure_seconds(partial(decode_screened_level, path)):.1f} s",
        f"{published_seconds:,.0f} s",
        f"{published_seconds / cost.seconds:.0f}",
        describe_processor(),
    )


def main():
    mosaic_path = get_mosaic_path(16, 14)
    rows = [
        measure_slide("", mosaic_path, compute_area_mm2(mosaic_path)),
        measure_slide("The 13 mm disc, ", get_disc_path(), DISC_AREA_MM2),
    ]
    header = ("cells cover", "start to report", "memory", "decoding alone", "published", "times as fast", "processor")
    record_table("screening", header, rows)


if __name__ == "__main__":
    main()
