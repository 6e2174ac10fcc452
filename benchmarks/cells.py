"""Cell detection and segmentation, compared with the published graph method. Name some parts, or none for all."""

import io
import json
import shutil
import sys
import tempfile
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import scipy.io
import shapely
from PIL import Image
from scipy.optimize import linear_sum_assignment
from skimage import graph, segmentation

from benchmarks.harness import DATA_DIRECTORY, measure_command, measure_seconds, record_table
from benchmarks.slides import get_mosaic_path
from napari_cervix import open_slide
from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS
from napari_cervix.cells.point_segmentation import create_segmenter_at, segment_clicked_cell
from napari_cervix.cells.segmenters.registry import create_segmenter
from napari_cervix.datasets.patches.cell_masks import NUCLEUS_COLOR
from napari_cervix.datasets.readers.cric import CRIC_MPP, read_cric
from napari_cervix.datasets.readers.herlev import HERLEV_MPP, MASK_SUFFIX
from napari_cervix.evaluation.detection_metrics import match_detections
from napari_cervix.geometry.rasterization import rasterize_geometry
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.resampling import ResampledSlide

METHODS = tuple(DEFAULT_EDGE_THRESHOLDS)
ISBI_MPP = 0.35
MIN_DICE = 0.7
"""As in the ISBI challenge, a cell at or below this is missed."""
HELD_OUT_PARITY = 1
"""The tracing weights were fitted on the groups and images of the other parity."""
MOSAIC_FIELD_AREA_MM2 = 1280 * 1024 * (CRIC_MPP / 1000) ** 2


class DetectionCounts(NamedTuple):
    true_positive_count: int
    detection_count: int
    annotation_count: int


def open_image(file, mpp, directory):
    Image.open(file).convert("RGB").save(directory / "field.bmp")
    return open_slide(directory / "field.bmp", mpp)


def segment_slide(slide, method):
    return create_segmenter(method, slide, slide.box).segment_cells(DEFAULT_EDGE_THRESHOLDS[method])


def compute_dice(outline, mask):
    outline_mask = rasterize_geometry(outline, (0, 0), mask.shape)
    return 2 * (outline_mask & mask).sum() / (outline_mask.sum() + mask.sum())


def count_detections(cells, points, mpp):
    """Match ``cells`` one to one with the annotated ``points``, within 7 µm."""
    scores = np.ones(len(cells))
    grades = np.zeros(len(points))
    matches = match_detections(cells.centers * mpp, scores, points * mpp, grades, np.empty((0, 2)))
    return DetectionCounts(matches.is_true_positive.sum(), len(cells), len(points))


def format_detection_metrics(counts):
    total = DetectionCounts(*np.sum(counts, axis=0))
    recall = total.true_positive_count / total.annotation_count
    precision = total.true_positive_count / total.detection_count
    return f"recall {recall:.3f}, precision {precision:.3f}, of {total.annotation_count} nuclei"


def compute_matched_dice(cells, masks):
    """Return the Dice coefficient of each of ``masks`` with the outline that it is matched with, one to one."""
    dice = np.reshape([[compute_dice(outline, mask) for outline in cells.outlines] for mask in masks], (len(masks), -1))
    mask_indices, outline_indices = linear_sum_assignment(dice, maximize=True)
    matched_dice = np.zeros(len(masks))
    matched_dice[mask_indices] = dice[mask_indices, outline_indices]
    return matched_dice


def format_isbi_metrics(dice):
    is_found = dice > MIN_DICE
    missed_fraction = 1 - is_found.mean()
    return f"Dice {dice[is_found].mean():.3f}, missing {missed_fraction:.1%}, Dice of all {len(dice)} {dice.mean():.3f}"


def benchmark_nuclei(_directory):
    images = read_cric(DATA_DIRECTORY / "cric" / "test")
    for method in METHODS:
        slides = (open_slide(image.path, CRIC_MPP) for image in images)
        results = map_in_threads(partial(segment_slide, method=method), slides)
        counts = [count_detections(cells, image.points, CRIC_MPP) for cells, image in zip(results, images, strict=True)]
        print(f"CRIC test, {method}:", format_detection_metrics(counts))


def benchmark_clicks(directory):
    """Each click is at a random point in the inner half of a nucleus."""
    archive = zipfile.ZipFile(DATA_DIRECTORY / "herlev" / "smear2005.zip")
    rng = np.random.default_rng(0)
    dice_by_method = {method: [] for method in METHODS}
    for mask_name in sorted(name for name in archive.namelist() if name.endswith(MASK_SUFFIX)):
        group = Path(mask_name).name.partition("-")[0]
        if zlib.crc32(group.encode()) % 2 != HELD_OUT_PARITY:
            continue
        mask = (np.asarray(Image.open(archive.open(mask_name)).convert("RGB")) == NUCLEUS_COLOR).all(2)
        depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        row, column = rng.choice(np.argwhere(depth >= depth.max() / 2))
        point = np.array([column, row]) + 0.5
        slide = open_image(archive.open(mask_name.replace(MASK_SUFFIX, ".BMP")), HERLEV_MPP, directory)
        cells_by_method = {
            "default": segment_clicked_cell(create_segmenter_at(slide, point), point),
            "paper": segment_slide(slide, "paper").select_covering(shapely.Point(point)),
        }
        for method, cell in cells_by_method.items():
            dice_by_method[method].append(compute_dice(cell.nuclei[0], mask) if cell else 0)
    for method, dice in dice_by_method.items():
        missed_fraction = np.mean(np.less(dice, MIN_DICE))
        print(f"Herlev, {method}: Dice {np.mean(dice):.3f} of {len(dice)}, {missed_fraction:.1%} under {MIN_DICE}")


def benchmark_cytoplasm(directory):
    archive = zipfile.ZipFile(DATA_DIRECTORY / "isbi2014" / "synthetic.zip")
    synthetic_masks = scipy.io.loadmat(io.BytesIO(archive.read("synthetic/isbi_train_GT.mat")))["train_Cytoplasm"]
    frame_directory = DATA_DIRECTORY / "isbi2015_frame011"
    mask_paths = sorted((frame_directory / "proj").glob("*.png"))
    real_masks = [np.asarray(Image.open(path).convert("L")) > 0 for path in mask_paths]
    for method in METHODS:
        dice = []
        for index in range(HELD_OUT_PARITY, 45, 2):
            slide = open_image(archive.open(f"synthetic/train45_tif/{index + 1}.tif"), ISBI_MPP, directory)
            masks = [mask[0] > 0 for mask in synthetic_masks[index, 0]]
            dice.append(compute_matched_dice(segment_slide(slide, method), masks))
        print(f"ISBI 2014 synthetic, {method}:", format_isbi_metrics(np.concatenate(dice)))

        cells = segment_slide(open_image(frame_directory / "frame011.png", ISBI_MPP, directory), method)
        print(f"ISBI 2015 real field, {method}:", format_isbi_metrics(compute_matched_dice(cells, real_masks)))

        counts = []
        for path in sorted((DATA_DIRECTORY / "isbi2014" / "EDF").glob("EDF???.png")):
            nucleus_mask = np.asarray(Image.open(path.with_stem(f"{path.stem}_GT")).convert("L")) > 0
            _, _, _, centroids = cv2.connectedComponentsWithStats(nucleus_mask.astype(np.uint8))
            cells = segment_slide(open_image(path, ISBI_MPP, directory), method)
            counts.append(count_detections(cells, centroids[1:] + 0.5, ISBI_MPP))
        print(f"ISBI 2014 real fields, {method}:", format_detection_metrics(counts))


def benchmark_speed(directory):
    """scikit-image would need minutes, so it is timed on four squares of 512 px and extrapolated."""
    resampled = ResampledSlide.from_mpp(open_slide(get_mosaic_path(16, 14)), 0.5)
    squares = [resampled.read_region(1500 * index, 1100 * index, 512, 512).rgb for index in range(4)]

    def run_published_method():
        for rgb in squares:
            labels = segmentation.quickshift(rgb, kernel_size=3, max_dist=6)
            graph.cut_threshold(labels, graph.rag_mean_color(rgb, labels), DEFAULT_EDGE_THRESHOLDS["paper"])

    baseline_seconds_per_mm2 = measure_seconds(run_published_method) / (len(squares) * 0.256**2)
    output_path = directory / "cells.geojson"
    rows = []
    for column_count, row_count, method in ((8, 8, "default"), (16, 14, "default"), (4, 4, "paper")):
        slide_path = get_mosaic_path(column_count, row_count)
        cost = measure_command("cells", slide_path, "--out", output_path, "--method", method)
        area_mm2 = column_count * row_count * MOSAIC_FIELD_AREA_MM2
        cell_count = len(json.loads(output_path.read_bytes())["features"])
        speedup = baseline_seconds_per_mm2 * area_mm2 / cost.seconds
        time_and_memory = f"{cost.seconds:.1f} s", f"{cost.peak_mb:,.0f} MB"
        rows.append((method, f"{area_mm2:.1f} mm²", f"{cell_count:,}", *time_and_memory, f"{speedup:.1f}"))
        shutil.rmtree(slide_path.with_name(f"{slide_path.name}.cervix"))
    record_table("cells", ("method", "area", "cells", "time to GeoJSON", "memory", "times as fast"), rows)


BENCHMARKS = {
    "nuclei": benchmark_nuclei,
    "click": benchmark_clicks,
    "cytoplasm": benchmark_cytoplasm,
    "speed": benchmark_speed,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for benchmark_name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[benchmark_name](Path(temporary_directory))
