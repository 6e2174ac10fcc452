"""Thick cell groups rendered from the optical density of real CRIC HSIL cells."""

import csv
from functools import cache

import cv2
import numpy as np

SOURCE_MPP = 0.228
MPP = 1.824
CROP_RADIUS_PX = 12
STAIN_DENSITIES = {
    "blue": (1.0, 0.7, 0.3),
    "purple": (0.75, 1.0, 0.5),
    "green": (1.0, 0.4, 0.55),
    "orange": (0.2, 0.7, 1.0),
    "black": (1.0, 1.0, 0.9),
}
"""Relative optical density in the red, green and blue channels."""


@cache
def load_hsil_densities(cric_directory, field_count=12):
    """Return the optical density of square crops centered on HSIL nuclei, as (n, size, size) at `MPP`."""
    with (cric_directory / "classifications.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["bethesda_system"] == "HSIL"]
    scale = SOURCE_MPP / MPP
    size_px = 2 * CROP_RADIUS_PX
    crops = []
    for filename in sorted({row["image_filename"] for row in rows})[:field_count]:
        gray = cv2.imread(str(cric_directory / "images" / filename), cv2.IMREAD_GRAYSCALE)
        gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        density = -np.log(np.clip(gray / np.percentile(gray, 95), 0.02, 1))
        for row in rows:
            if row["image_filename"] == filename:
                left = round(int(row["nucleus_x"]) * scale) - CROP_RADIUS_PX
                top = round(int(row["nucleus_y"]) * scale) - CROP_RADIUS_PX
                crop = density[max(top, 0) : top + size_px, max(left, 0) : left + size_px]
                if crop.shape == (size_px, size_px):
                    crops.append(crop)
    return np.array(crops, np.float32)


def stack_cells(crops, size_um, layer_count, rng):
    """Return the optical density of an elliptical group. ``size_um`` is its (width, height)."""
    radii_px = np.divide(size_um, 2 * MPP)
    width, height = (2 * radii_px).astype(int) + 2 * CROP_RADIUS_PX + 2
    offsets = np.arange(2 * CROP_RADIUS_PX) - CROP_RADIUS_PX + 0.5
    window = np.clip((CROP_RADIUS_PX - np.hypot(offsets[:, None], offsets)) / 4, 0, 1)
    cell_count = round(layer_count * np.pi * radii_px.prod() / window.sum())
    positions = np.sqrt(rng.random(cell_count)) * np.exp(2j * np.pi * rng.random(cell_count))
    density = np.zeros((height, width), np.float32)
    for position in positions:
        left = int((1 + position.real) * radii_px[0])
        top = int((1 + position.imag) * radii_px[1])
        crop = np.rot90(crops[rng.integers(len(crops))], rng.integers(4))
        density[top : top + len(window), left : left + len(window)] += window * crop
    return density


def add_group(rgb, center_um, density, stain):
    """Darken ``rgb`` (at `MPP`) in place by a group's ``density``, in the color ``stain``."""
    height, width = density.shape
    left = round(center_um[0] / MPP - width / 2)
    top = round(center_um[1] / MPP - height / 2)
    # Stray light keeps a scanner's black level above zero.
    transmittance = 0.03 + 0.97 * np.exp(-density[..., None] * STAIN_DENSITIES[stain])
    pixels = rgb[top : top + height, left : left + width]
    pixels[:] = pixels * transmittance
