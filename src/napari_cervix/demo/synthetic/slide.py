"""A small liquid-based slide with known ground truth."""

from pathlib import Path

import cv2
import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.demo.synthetic.cells import HSIL, INTERMEDIATE, LSIL, MPP, NEUTROPHIL, SUPERFICIAL, Sprite, draw_cell
from napari_cervix.demo.synthetic.ndpi_writer import write_ndpi
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.labels import REVIEWED

BACKGROUND_COLOR = (243, 244, 246)
CELLS_PER_MM2 = {SUPERFICIAL: 110, INTERMEDIATE: 190, NEUTROPHIL: 160}
CLUSTERS_PER_MM2 = 45
CLUSTER_SPREAD_UM = 38
CLUSTERED_FRACTION = 0.5
SPRITES_PER_TYPE = 60
AUTHOR = "synthetic"


def write_synthetic_slide(
    path: Path, size_px: int = 12288, abnormal_count: int = 40, seed: int = 0
) -> Job[list[Annotation]]:
    """Write a square NDPI of ``size_px``, a multiple of 2,048, with ``abnormal_count`` abnormal cells among many.

    Return the ground truth: the whole slide as a reviewed area, and the outline of every abnormal cell.
    """
    rng = np.random.default_rng(seed)
    disk_radius = size_px * 0.46

    def sample_points(count: int, radius: float = disk_radius) -> np.ndarray:
        offsets = radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        return np.column_stack([offsets.real, offsets.imag]) + size_px / 2

    yield Progress("Drawing cells")
    area_mm2 = np.pi * (disk_radius * MPP / 1000) ** 2
    cluster_centers = sample_points(max(1, round(area_mm2 * CLUSTERS_PER_MM2)))
    sprites: list[Sprite] = []
    positions = []
    for cell_type, density in CELLS_PER_MM2.items():
        count = round(density * area_mm2)
        unique_sprites = [draw_cell(cell_type, rng) for _ in range(min(count, SPRITES_PER_TYPE))]
        sprites += [unique_sprites[index] for index in rng.integers(len(unique_sprites), size=count)]
        clustered_points = rng.choice(cluster_centers, count) + rng.normal(0, CLUSTER_SPREAD_UM / MPP, (count, 2))
        is_clustered = rng.random((count, 1)) < CLUSTERED_FRACTION
        positions.append(np.where(is_clustered, clustered_points, sample_points(count)))
    annotations = [Annotation(shapely.box(0, 0, size_px, size_px), REVIEWED, shape_type="box", author=AUTHOR)]
    for index, position in enumerate(sample_points(abnormal_count, disk_radius * 0.95).round()):
        cell_type = HSIL if index % 2 else LSIL
        sprite = draw_cell(cell_type, rng)
        sprites.append(sprite)
        positions.append(position[None])
        annotations.append(Annotation(shapely.Polygon(sprite.outline + position), cell_type.label, author=AUTHOR))
    centers = np.vstack(positions).round().astype(int)
    _, centers_y = centers.T
    half_sizes = np.array([len(sprite.transmittance) // 2 for sprite in sprites])
    # Normal cells reuse a few sprites, each at its own rotation.
    rotations = np.append(rng.uniform(0, 360, len(sprites) - abnormal_count), np.zeros(abnormal_count))

    def render_strip(top: int, row_count: int) -> np.ndarray:
        rgb = np.tile(np.full((1, size_px, 3), BACKGROUND_COLOR, np.uint8), (row_count, 1, 1))
        for index in np.flatnonzero((centers_y + half_sizes > top) & (centers_y - half_sizes < top + row_count)):
            origin = centers[index] - half_sizes[index] - (0, top)
            composite_sprite(rgb, sprites[index].transmittance, origin, rotations[index])
        return rgb

    yield from write_ndpi(path, size_px, size_px, MPP, render_strip, label_image=_draw_label_image())
    return annotations


def composite_sprite(rgb: np.ndarray, transmittance: np.ndarray, origin: np.ndarray, degrees: float) -> None:
    """Multiply ``rgb`` in place by the square ``transmittance``, rotated by ``degrees``, at the (x, y) ``origin``."""
    size_px = len(transmittance)
    left, top = np.maximum(origin, 0)
    right, bottom = np.minimum(origin + size_px, rgb.shape[1::-1])
    if left >= right or top >= bottom:
        return
    matrix = cv2.getRotationMatrix2D((size_px / 2, size_px / 2), degrees, 1)
    matrix[:, 2] -= (left, top) - origin
    rotated = cv2.warpAffine(transmittance, matrix, (right - left, bottom - top), borderValue=(255, 255, 255))
    rgb[top:bottom, left:right] = cv2.multiply(rgb[top:bottom, left:right], rotated, scale=1 / 255)


def _draw_label_image() -> np.ndarray:
    image = np.full((400, 1184, 3), BACKGROUND_COLOR, np.uint8)
    image[:, :380] = 255, 250, 225
    cv2.circle(image, (780, 200), 24, (170, 190, 205), -1, cv2.LINE_AA)
    cv2.putText(image, "SYNTHETIC", (30, 215), cv2.FONT_HERSHEY_SIMPLEX, 1.7, (30, 30, 30), 3, cv2.LINE_AA)
    return image
