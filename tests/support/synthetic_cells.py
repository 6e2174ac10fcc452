"""Slides of a few synthetic cells whose outlines are known."""

import cv2
import numpy as np
import shapely

from napari_cervix import open_slide
from napari_cervix.demo.synthetic.cells import HSIL, INTERMEDIATE, LSIL, NEUTROPHIL, draw_cell
from tests.support.slide_factories import create_background, write_slide

SEPARATE_CELLS = [(INTERMEDIATE, (400, 400)), (LSIL, (1024, 400)), (HSIL, (1600, 400)), (INTERMEDIATE, (1024, 1024))]
OVERLAPPING_CELLS = [(INTERMEDIATE, (400, 1500)), (INTERMEDIATE, (540, 1540))]
NEUTROPHILS = [(NEUTROPHIL, (x, 1800)) for x in range(1000, 2000, 150)]
PADDING_PX = 512


def write_cell_slide(path, placements, size_px=2048):
    """Draw each cell type of ``placements`` at its center. Return the open slide and the true outlines."""
    rgb = np.pad(create_background(size_px, size_px), ((PADDING_PX, PADDING_PX), (PADDING_PX, PADDING_PX), (0, 0)))
    rng = np.random.default_rng(3)
    outlines = []
    for cell_type, center in placements:
        sprite = draw_cell(cell_type, rng)
        sprite_size = len(sprite.transmittance)
        left, top = np.add(center, PADDING_PX - sprite_size // 2)
        crop = rgb[top : top + sprite_size, left : left + sprite_size]
        crop[:] = cv2.multiply(crop, sprite.transmittance, scale=1 / 255)
        outlines.append(shapely.Polygon(sprite.outline + np.array(center)))
    return open_slide(write_slide(path, rgb[PADDING_PX:-PADDING_PX, PADDING_PX:-PADDING_PX])), outlines


def compute_dice(first, second):
    return 2 * first.intersection(second).area / (first.area + second.area)
