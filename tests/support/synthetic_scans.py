"""Small, coarse scans of a specimen of drawn cells, which are quick to write and have a known transform."""

from functools import cache

import cv2
import numpy as np

from napari_cervix import open_slide
from napari_cervix.demo.synthetic.inked_scan import ScanParameters, write_scan
from napari_cervix.demo.synthetic.pen_marks import BLACK, BLUE, GREEN, RED, PenMark
from napari_cervix.geometry.transforms import compute_residuals, create_similarity, transform_points
from napari_cervix.imaging.warping import warp_image
from napari_cervix.ink.pipeline import run_ink_detection
from napari_cervix.jobs.job import run_to_completion

SPECIMEN_SIZE_UM = 6000
DISC_DIAMETER_UM = 5400
SPECIMEN_MPP = 2.5
BACKGROUND_INTENSITY = 242
CLEAN_SCAN = ScanParameters(2048, 2.9)
ROTATED_SCAN = ScanParameters(2048, 2.8, degrees=3.4, offset_um=(120, -80), exposure=(0.9, 0.9, 0.85), blur_um=2)
PEN_MARKS = [
    PenMark("ring", 1900, 1700, 550, BLUE, 200),
    PenMark("open ring", 4000, 1900, 550, GREEN, 200),
    PenMark("dot", 3700, 3200, 0, RED, 220),
    PenMark("dotted ring", 1900, 3900, 700, BLACK, 170),
    PenMark("bracket", 4000, 4300, 500, BLUE, 200),
]
CYTOPLASM_COLORS = ((150, 190, 205), (170, 185, 215), (235, 170, 185))
NUCLEUS_COLOR = (80, 60, 120)


@cache
def render_specimen(seed=0, cell_count=3000):
    """Return an RGB image of the specimen at `SPECIMEN_MPP`. It is cached, so copy it before drawing on it."""
    rng = np.random.default_rng(seed)
    size_px = round(SPECIMEN_SIZE_UM / SPECIMEN_MPP)
    rgb = np.full((size_px, size_px, 3), BACKGROUND_INTENSITY, np.uint8)
    radii_px = DISC_DIAMETER_UM / 2 / SPECIMEN_MPP * np.sqrt(rng.random(cell_count))
    for position in radii_px * np.exp(2j * np.pi * rng.random(cell_count)):
        center = int(position.real + size_px / 2), int(position.imag + size_px / 2)
        cv2.circle(rgb, center, int(rng.integers(7, 12)), CYTOPLASM_COLORS[rng.integers(3)], cv2.FILLED, cv2.LINE_AA)
        cv2.circle(rgb, center, 2, NUCLEUS_COLOR, cv2.FILLED, cv2.LINE_AA)
    return rgb


def write_specimen_scan(path, scan, pen_marks=(), image=None, stretch=1.0):
    """Write ``image``, by default `render_specimen`, as seen by ``scan``. ``stretch`` distorts the x axis."""
    if image is None:
        image = render_specimen()

    def render_region(pixels_to_um, width, height):
        pixels_to_image = create_similarity(1 / SPECIMEN_MPP) @ np.diag([stretch, 1, 1]) @ pixels_to_um
        return warp_image(image, pixels_to_image, width, height, BACKGROUND_INTENSITY)

    run_to_completion(write_scan(path, render_region, SPECIMEN_SIZE_UM, scan, list(pen_marks)))
    return path


def map_to_scan(scan, points_um):
    """Return the level-0 pixel coordinates in ``scan`` of the specimen's ``points_um``."""
    return transform_points(np.linalg.inv(scan.compute_pixels_to_um(SPECIMEN_SIZE_UM)), points_um)


def measure_max_error_um(matrix, scan, stretch=1.0):
    """Return the largest error of ``matrix``, which maps ``scan`` to `CLEAN_SCAN`, on the rim of the disc."""
    angles = np.arange(20)
    rim_um = SPECIMEN_SIZE_UM / 2 + DISC_DIAMETER_UM / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    source = map_to_scan(scan, rim_um / (stretch, 1))
    target = map_to_scan(CLEAN_SCAN, rim_um)
    return compute_residuals(np.array(matrix), source, target).max() * CLEAN_SCAN.mpp


def detect_ink(inked_path, clean_path=None, options=None, landmarks=None):
    clean_slide = open_slide(clean_path) if clean_path else None
    return run_to_completion(run_ink_detection(open_slide(inked_path), clean_slide, options, landmarks))
