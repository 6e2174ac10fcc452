"""Alignment, rejection of mismatched scans, real pen marks, ink on clean slides, and the cost of the ink command."""

import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice, permutations
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.harness import CACHE_DIRECTORY, DATA_DIRECTORY, measure_command
from napari_cervix import open_slide
from napari_cervix.demo.synthetic.inked_scan import ScanParameters, write_scan
from napari_cervix.demo.synthetic.pen_marks import BLACK, BLUE, GREEN, RED, PenMark
from napari_cervix.geometry.rasterization import fill_polygons
from napari_cervix.geometry.transforms import compute_residuals, transform_points
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.pipeline import run_ink_detection
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.registration.errors import AlignmentError
from tests.support.cell_mosaics import CricSpecimen, write_field_mosaic


class ScanPair(NamedTuple):
    coverage: float
    """How densely the specimen's disc is covered with fields."""
    clean: ScanParameters
    inked: ScanParameters


METHODS = "default", "paper"
SPECIMEN_SIZE_UM = 15000
DISC_DIAMETER_UM = 13000
SCAN_10X = ScanParameters(15360, 0.912)
SCAN_40X = ScanParameters(61440, 0.228)
SCAN_PAIRS = {
    "both at 40x": ScanPair(1.0, SCAN_40X, ScanParameters(61440, 0.228, 3.1, (300, -200), (0.95, 0.95, 0.92))),
    "turned 5°": ScanPair(1.0, SCAN_10X, ScanParameters(15360, 0.912, 5.0, (-250, 150))),
    "upside down": ScanPair(1.0, SCAN_10X, ScanParameters(15360, 0.912, 180, (200, 350))),
    "upside down and askew, dim": ScanPair(
        0.6, SCAN_10X, ScanParameters(15360, 0.912, 175.6, (100, 0), (0.75, 0.72, 0.8))
    ),
    "half the magnification, bright": ScanPair(
        0.6, SCAN_10X, ScanParameters(8192, 1.84, -2.2, (0, 0), (1.06, 1.04, 1.04))
    ),
    "part of the disc, out of focus": ScanPair(
        1.0, SCAN_10X, ScanParameters(12288, 0.88, -4.4, (1200, 900), blur_um=3)
    ),
    "crowded": ScanPair(2.5, SCAN_10X, ScanParameters(15360, 0.912, 1.3, (-300, -300), (0.9, 0.9, 0.9), 1.5)),
    "sparse": ScanPair(0.03, SCAN_10X, ScanParameters(15360, 0.912, 183.7, (350, -100), (0.9, 0.9, 0.85), 1.5)),
}
PEN_MARKS = [
    PenMark("ring", 5200, 5000, 1000, BLUE, 400),
    PenMark("open ring", 10000, 5600, 900, GREEN, 400),
    PenMark("dotted ring", 5600, 10000, 1200, BLACK, 300),
    PenMark("dot", 8600, 8400, 0, RED, 400),
    PenMark("bracket", 10200, 10400, 800, BLUE, 400),
]


def get_scan_paths(pair_name):
    """Return the inked and the clean scan of one disc of CRIC test fields, and write them if they are not cached."""
    seed = list(SCAN_PAIRS).index(pair_name)
    pair = SCAN_PAIRS[pair_name]
    image_paths = sorted((DATA_DIRECTORY / "cric/test/images").iterdir())
    specimen = CricSpecimen(image_paths, SPECIMEN_SIZE_UM, DISC_DIAMETER_UM, pair.coverage, seed)
    inked_path = CACHE_DIRECTORY / f"ink-{seed}-inked.ndpi"
    clean_path = CACHE_DIRECTORY / f"ink-{seed}-clean.ndpi"
    for path, scan, pen_marks in ((inked_path, pair.inked, PEN_MARKS), (clean_path, pair.clean, [])):
        if not path.exists():
            run_to_completion(write_scan(path, specimen, SPECIMEN_SIZE_UM, scan, pen_marks))
    return inked_path, clean_path


def detect_ink(inked_path, clean_path=None, method="default", mpp=None):
    clean_slide = open_slide(clean_path) if clean_path else None
    return run_to_completion(run_ink_detection(open_slide(inked_path, mpp), clean_slide, InkOptions(method=method)))


def map_disc_rim(scan):
    """Return 360 points on the rim of the specimen's disc, in the pixels of ``scan``."""
    angles = np.radians(np.arange(360))
    rim_um = SPECIMEN_SIZE_UM / 2 + DISC_DIAMETER_UM / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    return transform_points(np.linalg.inv(scan.compute_pixels_to_um(SPECIMEN_SIZE_UM)), rim_um)


def compute_ink_dice(thumbnail_path, method):
    label_path = thumbnail_path.with_name(thumbnail_path.stem.replace("thumbnail", "label") + ".png")
    red, green, _ = cv2.split(cv2.imread(str(label_path), cv2.IMREAD_COLOR_RGB))
    is_stained = cv2.imread(str(thumbnail_path)).min(axis=2) < 215
    expected_mask = (red > 127) & (green < 128) & is_stained
    regions = detect_ink(thumbnail_path, method=method, mpp=25).regions
    mask = (
        fill_polygons(np.array([region.target_geometry for region in regions], object), is_stained.shape) & is_stained
    )
    return 2 * (mask & expected_mask).sum() / (mask.sum() + expected_mask.sum())


def benchmark_alignment():
    for name, pair in SCAN_PAIRS.items():
        inked_path, clean_path = get_scan_paths(name)
        for method in METHODS:
            try:
                result = detect_ink(inked_path, clean_path, method)
            except AlignmentError:
                print(f"{name}, {method}: refused")
                continue
            residuals_px = compute_residuals(
                result.alignment.matrix, map_disc_rim(pair.inked), map_disc_rim(pair.clean)
            )
            max_error_um = residuals_px.max() * pair.clean.mpp
            counts = f"{len(result.regions)} regions for {len(PEN_MARKS)} marks"
            print(f"{name}, {method}: maximum error {max_error_um:.3f} µm; {counts}")


def benchmark_refusal():
    mismatched_names = list(islice(permutations(SCAN_PAIRS, 2), 50))
    accepted_count = 0
    for inked_name, clean_name in mismatched_names:
        inked_path, _ = get_scan_paths(inked_name)
        _, clean_path = get_scan_paths(clean_name)
        with suppress(AlignmentError):
            if detect_ink(inked_path, clean_path).alignment is not None:
                accepted_count += 1
    print(f"Pairs of different slides accepted: {accepted_count} of {len(mismatched_names)}")


def benchmark_pen_marks():
    thumbnail_paths = sorted((DATA_DIRECTORY / "ink/mskcc").glob("thumbnail_*.jpg"))
    for split, paths in {"development": thumbnail_paths[::2], "held out": thumbnail_paths[1::2]}.items():
        for method in METHODS:
            dice = [compute_ink_dice(path, method) for path in paths]
            print(f"{split}, {method}: mean Dice {np.mean(dice):.3f}, median {np.median(dice):.3f}, of {len(paths)}")


def benchmark_false_ink():
    paths = [clean_path for _, clean_path in map(get_scan_paths, SCAN_PAIRS)]
    for name, pattern, field_width_um in (("cric", "cric/*/images/*", 292), ("lbc", "lbc/images/*", 240)):
        for layer_count in (1, 2):
            path = CACHE_DIRECTORY / f"ink-{name}-{layer_count}-deep.ndpi"
            if not path.exists():
                write_field_mosaic(path, sorted(DATA_DIRECTORY.glob(pattern)), field_width_um, layer_count, 4096)
            paths.append(path)
    for path in paths:
        with open_slide(path) as slide:
            start_time = time.perf_counter()
            ink_area_mm2 = detect_ink_area(slide).area * slide.mpp**2 / 1e6
            print(f"{path.name}: {ink_area_mm2:.3f} mm² detected as ink, in {time.perf_counter() - start_time:.2f} s")


def benchmark_speed():
    inked_path, clean_path = get_scan_paths("both at 40x")
    with tempfile.TemporaryDirectory() as output_directory:
        cost = measure_command("ink", inked_path, "--clean", clean_path, "--out", output_directory)
    print(f"A pair of whole 40x slides: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")


BENCHMARKS = {
    "speed": benchmark_speed,
    "alignment": benchmark_alignment,
    "refusal": benchmark_refusal,
    "marks": benchmark_pen_marks,
    "false_ink": benchmark_false_ink,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()
