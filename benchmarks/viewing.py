"""A 1,920 x 1,080 view, against bare OpenSlide and napari-wsi. The file is in the system's page cache."""

import json
import subprocess
from functools import partial
from statistics import median

import numpy as np
import openslide

from benchmarks.baselines.environments import get_baseline_command
from benchmarks.harness import measure_seconds, record_table
from benchmarks.slides import get_mosaic_path
from napari_cervix import open_slide
from napari_cervix.geometry.box import Box
from napari_cervix.slide.prefetch import Prefetcher

VIEW_WIDTH = 1920
VIEW_HEIGHT = 1080


def read_view(levels, level, x, y):
    left = x >> level
    top = y >> level
    return levels[level][top : top + VIEW_HEIGHT, left : left + VIEW_WIDTH].compute()


def read_openslide_view(handle, level, x, y):
    return np.asarray(handle.read_region((x, y), level, (VIEW_WIDTH, VIEW_HEIGHT)))[..., :3]


def measure_position(path, level, x, y):
    """Return the seconds of our cold view, of OpenSlide's, and of our pan into prefetched blocks."""
    with open_slide(path) as page_cache_slide:
        read_view(page_cache_slide.levels, level, x, y)
    with open_slide(path) as slide, openslide.OpenSlide(path) as handle:
        cold_seconds = measure_seconds(partial(read_view, slide.levels, level, x, y))
        openslide_seconds = measure_seconds(partial(read_openslide_view, handle, level, x, y))
        view = Box(x, y, VIEW_WIDTH << level, VIEW_HEIGHT << level)
        Prefetcher().prefetch_view(slide.pyramid, view, level).result()
        pan_seconds = measure_seconds(partial(read_view, slide.levels, level, x + (900 << level), y + (500 << level)))
    return cold_seconds, openslide_seconds, pan_seconds


def measure_level(path, level, rng):
    positions = (rng.integers(0, 27_000, (30, 2)) * 2).tolist()
    timings = [measure_position(path, level, x, y) for x, y in positions]
    cold_seconds, openslide_seconds, pan_seconds = map(median, zip(*timings, strict=True))
    napari_wsi_command = [*get_baseline_command("napari_wsi"), path, str(level), json.dumps(positions[:10])]
    napari_wsi_seconds = float(subprocess.check_output(napari_wsi_command))
    baselines = [
        f"{1000 * each:.0f} ms, {each / cold_seconds:.1f}x" for each in (openslide_seconds, napari_wsi_seconds)
    ]
    return level, f"{1000 * cold_seconds:.0f} ms", *baselines, f"{1000 * pan_seconds:.0f} ms"


def main():
    rng = np.random.default_rng(0)
    rows = [measure_level(get_mosaic_path(48, 59), level, rng) for level in (0, 1)]
    record_table("viewing", ("level", "ours, cold", "bare OpenSlide", "napari-wsi", "ours, a prefetched pan"), rows)


if __name__ == "__main__":
    main()
