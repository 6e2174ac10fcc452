"""Drawing single Papanicolaou-stained cells at true size.

A cell is drawn as optical density, so that the transmittances of overlapping cells multiply as real ones do.
"""

from dataclasses import dataclass

import cv2
import numpy as np

MPP = 0.228
MIN_ROUND_CORNER_COUNT = 10
"""A cell with fewer corners is flat and polygonal, and its edges may be folded."""

type Range = tuple[float, float]
type Stain = tuple[float, float, float]
"""The optical density for red, green and blue light."""

BLUE_GREEN: Stain = (0.46, 0.25, 0.19)
GRAY_BLUE: Stain = (0.34, 0.27, 0.17)
PINK: Stain = (0.1, 0.33, 0.27)
ORANGE: Stain = (0.06, 0.34, 0.46)
HEMATOXYLIN: Stain = (0.92, 1.18, 0.66)


@dataclass(frozen=True)
class CellType:
    """The ranges from which the properties of each cell are sampled."""

    label: str
    cell_diameter_um: Range
    nucleus_diameter_um: Range
    stains: tuple[Stain, ...]
    cytoplasm_density: Range = (0.45, 0.95)
    chromatin_density: Range = (0.6, 0.85)
    corner_count: int = 7
    coarseness: float = 0.16
    """Of the chromatin."""
    irregularity: float = 0.025
    """Of the nuclear membrane."""
    has_halo: bool = False
    lobe_count: int = 1


SUPERFICIAL = CellType("NILM", (46, 60), (4.5, 6), (PINK, PINK, ORANGE), chromatin_density=(1.3, 1.7))
INTERMEDIATE = CellType("NILM", (42, 58), (7, 8.5), (BLUE_GREEN, BLUE_GREEN, GRAY_BLUE))
NEUTROPHIL = CellType(
    label="",
    cell_diameter_um=(10, 12),
    nucleus_diameter_um=(3.2, 4.2),
    stains=(GRAY_BLUE,),
    cytoplasm_density=(0.4, 0.7),
    chromatin_density=(1.3, 1.7),
    corner_count=14,
    lobe_count=3,
)
LSIL = CellType(
    label="LSIL",
    cell_diameter_um=(42, 56),
    nucleus_diameter_um=(13.5, 17),
    stains=(BLUE_GREEN, ORANGE),
    cytoplasm_density=(1, 1.5),
    chromatin_density=(0.8, 1.1),
    corner_count=9,
    coarseness=0.2,
    irregularity=0.06,
    has_halo=True,
)
HSIL = CellType(
    label="HSIL",
    cell_diameter_um=(18, 24),
    nucleus_diameter_um=(11.5, 15),
    stains=(BLUE_GREEN, GRAY_BLUE),
    cytoplasm_density=(1.5, 2.2),
    chromatin_density=(0.85, 1.15),
    corner_count=13,
    coarseness=0.26,
    irregularity=0.075,
)


@dataclass(frozen=True)
class Sprite:
    transmittance: np.ndarray
    """(size, size, 3) uint8 at `MPP`, with the nucleus at the center."""
    outline: np.ndarray
    """The (n, 2) x and y of the cell's boundary, in pixels from the center."""


def draw_cell(cell_type: CellType, rng: np.random.Generator) -> Sprite:
    """Draw one cell of ``cell_type`` with properties sampled from ``rng``."""
    cell_radius = rng.uniform(*cell_type.cell_diameter_um) / 2 / MPP
    nucleus_radius = rng.uniform(*cell_type.nucleus_diameter_um) / 2 / MPP
    size_px = 2 * round(cell_radius * 1.5)

    def draw_mask(polygon: np.ndarray, blur_px: float) -> np.ndarray:
        vertices = np.round(polygon + size_px / 2).astype(np.int32)
        return cv2.GaussianBlur(cv2.fillPoly(np.zeros((size_px, size_px), np.float32), [vertices], 1), (0, 0), blur_px)

    def sample_noise(grain_um: float) -> np.ndarray:
        grain_count = max(2, round(size_px * MPP / grain_um))
        grains = rng.standard_normal((grain_count, grain_count), np.float32)
        return cv2.resize(grains, (size_px, size_px), interpolation=cv2.INTER_CUBIC)

    outline = _sample_cell_outline(cell_radius, cell_type.corner_count, rng) + rng.uniform(-0.12, 0.12, 2) * cell_radius
    cell_mask = draw_mask(outline, 1.0)
    thickness = 1 + 0.13 * sample_noise(14) + 0.1 * sample_noise(3) + 0.13 * sample_noise(0.9)
    thickness += 0.9 * (1 - draw_mask(outline, 2.0))
    fold_count = rng.integers(1, 4) if cell_type.corner_count < MIN_ROUND_CORNER_COUNT else 0
    for _ in range(fold_count):
        first_vertex = rng.integers(len(outline))
        folded_edge = np.roll(outline, -first_vertex, 0)[: rng.integers(8, 24)]
        thickness += rng.uniform(0.2, 0.6) * draw_mask(folded_edge, 1.3)
    if cell_type.has_halo:
        halo = _sample_round_outline(nucleus_radius * 1.65, 0.06, rng)
        thickness *= 1 + 0.6 * draw_mask(halo * 1.2, 4) - 1.25 * draw_mask(halo, 2)
    cytoplasm = cell_mask * thickness * rng.uniform(*cell_type.cytoplasm_density)

    nucleus = np.zeros_like(cell_mask)
    lobe_distance = nucleus_radius * 1.35 if cell_type.lobe_count > 1 else 0
    for lobe_index in range(cell_type.lobe_count):
        angle = lobe_index * rng.uniform(1.5, 2.1)
        lobe_center = lobe_distance * np.array([np.cos(angle), np.sin(angle)])
        lobe = _sample_round_outline(nucleus_radius, cell_type.irregularity, rng) + lobe_center
        nucleus = np.maximum(nucleus, draw_mask(lobe, 0.9) * (1.6 - 0.6 * draw_mask(lobe, 2)))
    chromatin_density = rng.uniform(*cell_type.chromatin_density)
    nucleus *= chromatin_density * (1 + cell_type.coarseness * (0.8 * sample_noise(1.1) + 0.5 * sample_noise(3)))

    stain = np.array(cell_type.stains[rng.integers(len(cell_type.stains))]) * rng.uniform(0.88, 1.12, 3)
    density = np.dstack([cytoplasm, nucleus]).clip(0) @ np.array([stain, HEMATOXYLIN], np.float32)
    return Sprite(np.round(255 * np.exp(-density)).astype(np.uint8), outline)


def _sample_round_outline(radius: float, irregularity: float, rng: np.random.Generator) -> np.ndarray:
    """Return (48, 2) vertices of a circle that is perturbed by random harmonics."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    amplitudes = {2: rng.uniform(0.03, 0.13)}
    for harmonic in (3, 4, 5, 7):
        amplitudes[harmonic] = irregularity * rng.uniform(0.3, 1) * 3 / harmonic
    waves = (amplitude * np.cos(harmonic * angles + rng.uniform(0, 7)) for harmonic, amplitude in amplitudes.items())
    radii = radius * (1 + sum(waves))
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _sample_cell_outline(radius: float, corner_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return (64, 2) vertices along a random smoothed polygon, computed as complex numbers."""
    corner_indices = np.arange(corner_count)
    angles = (corner_indices + rng.uniform(-0.3, 0.3, corner_count)) * 2 * np.pi / corner_count + rng.uniform(0, 7)
    corners = radius * (1.05 + rng.uniform(-1.4, 1.4, corner_count) / corner_count) * np.exp(1j * angles)
    path = np.interp(np.linspace(0, corner_count, 64, endpoint=False), corner_indices, corners, period=corner_count)
    path *= 1 + 0.025 * rng.standard_normal(len(path))
    path = (np.roll(path, 1) + 2 * path + np.roll(path, -1)) / 4
    return np.column_stack([path.real, path.imag])
