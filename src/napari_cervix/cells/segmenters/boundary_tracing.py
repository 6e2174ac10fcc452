"""Tracing the boundaries of nuclei and of their cytoplasm. Each cell is traced on its own, so cells may overlap.

Stains add in optical density, so a cell's boundary is a step down in density even where it lies on another cell. The
numeric weights of the gain terms were fitted together, on half of Herlev's groups and half of ISBI 2014's synthetic
images: see docs/cells.md.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from napari_cervix.cells.segmenters.polar_path import (
    RAY_COUNT,
    RAY_DIRECTIONS,
    compute_centroids,
    find_optimal_path,
    sample_rays,
)
from napari_cervix.imaging.color import compute_optical_density

NUCLEUS_RADII_UM = np.geomspace(1, 20, 40, dtype=np.float32)
CELL_RADII_UM = np.geomspace(2.5, 50, 56, dtype=np.float32)
DENSITY_BY_INTENSITY = compute_optical_density(np.arange(256, dtype=np.float32), 8, 263)
"""For white-balanced intensities. The offset of 8 keeps the noise of black pixels from counting as an edge."""
HEMATOXYLIN_WEIGHTS = np.array([0.4, 0.5, 0.1], np.float32)
"""Hematoxylin absorbs red and green."""


class TracedNuclei(NamedTuple):
    centers: np.ndarray
    """(n,) complex, in the pixels of the image."""
    radii_um: np.ndarray
    """(n, RAY_COUNT)."""
    contrast: np.ndarray
    """(n,) the step in optical density that three quarters of each outline exceed."""

    @classmethod
    def concatenate(cls, batches: Iterable[TracedNuclei]) -> TracedNuclei:
        empty = cls(np.empty(0, complex), np.empty((0, RAY_COUNT), np.float32), np.empty(0))
        return cls(*map(np.concatenate, zip(empty, *batches, strict=True)))

    def select(self, selection: np.ndarray) -> TracedNuclei:
        """Return the nuclei at ``selection``, which is a Boolean mask or an array of indices."""
        return TracedNuclei(*(values[selection] for values in self))


def trace_nuclei(rgb: np.ndarray, mpp: float, seeds: np.ndarray) -> TracedNuclei:
    """Trace a nucleus around each of the complex ``seeds`` in the white-balanced ``rgb``, which has scale ``mpp``.

    A first pass follows darkness. A second starts from the resulting centroid and follows that nucleus's own color.
    """
    centers, initial_radii_um = _trace_by_darkness(rgb, mpp, seeds)
    density = DENSITY_BY_INTENSITY[sample_rays(rgb, centers, NUCLEUS_RADII_UM / mpp)]
    radii_um = _trace_by_color(density, initial_radii_um)
    return TracedNuclei(centers, radii_um, _measure_contrast(density, radii_um))


def compute_cytoplasm_features(
    rgb: np.ndarray, mpp: float, is_background: np.ndarray, nucleus_centers: np.ndarray
) -> np.ndarray:
    """Return the (height, width, 3) input of `trace_cytoplasm` for the white-balanced ``rgb`` at scale ``mpp``.

    Its channels are the optical density, the distance in µm to the nearest of the complex ``nucleus_centers``, and
    the mask ``is_background``. They form one image so that one call to OpenCV samples all three.
    """
    mean_density = cv2.transform(cv2.LUT(rgb, DENSITY_BY_INTENSITY), np.full((1, 3), 1 / 3))
    density = cv2.GaussianBlur(mean_density, (0, 0), 0.6)
    height, width = is_background.shape
    rows = nucleus_centers.imag.clip(0, height - 1).astype(int)
    columns = nucleus_centers.real.clip(0, width - 1).astype(int)
    is_off_center = np.ones((height, width), np.uint8)
    is_off_center[rows, columns] = 0
    nucleus_distance_um = cv2.distanceTransform(is_off_center, cv2.DIST_L2, 5) * np.float32(mpp)
    return cv2.merge([density, nucleus_distance_um, is_background.astype(np.float32)])


def trace_cytoplasm(features: np.ndarray, mpp: float, nuclei: TracedNuclei) -> np.ndarray:
    """Return the (n, RAY_COUNT) radii in µm of the cells around ``nuclei``, from ``features`` at scale ``mpp``.

    An outline follows edges, and encloses the stained area to which no other nucleus is nearer.
    """
    samples = sample_rays(features, nuclei.centers, CELL_RADII_UM / mpp)
    density, nucleus_distance_um, background = np.moveaxis(samples, 3, 0)
    is_outside_nucleus = (nuclei.radii_um[..., None] + 1.2) < CELL_RADII_UM
    edge = _compute_edge_strength(density, CELL_RADII_UM, 0.27, 0.053) * is_outside_nucleus
    background = np.maximum(background, _find_stained_background(density, is_outside_nucleus))

    # From 1 where this nucleus is the nearest, to 0 where another is much nearer.
    ownership = (((nucleus_distance_um + 1) / (CELL_RADII_UM + 1) - 1) / 0.57 + 1).clip(0, 1)
    stain_gain = 0.05 * ownership * (1 - CELL_RADII_UM / 50) - 0.028 * (1 - ownership)
    ring_widths = np.gradient(CELL_RADII_UM)
    ring_weights = (ring_widths / ring_widths.mean()) ** 0.77
    area_gain = (stain_gain * (1 - background) - 0.2 * background) * is_outside_nucleus * ring_weights
    enclosed_gain = (area_gain - 0.017 * edge.clip(0) + 0.005 * edge.clip(max=0)).cumsum(2)
    size_penalty = 0.09 * np.log(CELL_RADII_UM / 24) ** 2
    gains = edge + enclosed_gain - size_penalty
    gains[..., :-1][~is_outside_nucleus[..., 1:]] -= 3
    return np.maximum(find_optimal_path(gains, CELL_RADII_UM, 0.008, 3), nuclei.radii_um + 0.3)


def _trace_by_darkness(rgb: np.ndarray, mpp: float, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centroids of the dark blobs at ``seeds``, and their approximate radii in µm around those."""
    darkness = DENSITY_BY_INTENSITY[sample_rays(rgb, seeds, NUCLEUS_RADII_UM / mpp)] @ HEMATOXYLIN_WEIGHTS
    edge = _compute_edge_strength(darkness, NUCLEUS_RADII_UM, 0.45, 0.1)
    crossing_penalty = 0.04 * np.abs(edge).cumsum(2)
    size_penalty = 0.05 * np.log(NUCLEUS_RADII_UM / 5) ** 2
    radii_um = find_optimal_path(edge - crossing_penalty - size_penalty, NUCLEUS_RADII_UM, 0.017, 2)
    centers = compute_centroids(seeds, radii_um / mpp)
    shift_along_rays_um = ((centers - seeds)[:, None] * mpp * RAY_DIRECTIONS.conj()).real
    return centers, (radii_um - shift_along_rays_um).clip(1.5)


def _trace_by_color(density: np.ndarray, initial_radii_um: np.ndarray) -> np.ndarray:
    """Refine ``initial_radii_um`` on the color axis from each nucleus's surroundings (0) to its interior (1)."""
    relative_radii = NUCLEUS_RADII_UM / initial_radii_um[..., None]
    interior = _compute_mean_density(density, relative_radii < 0.95)
    surroundings = _compute_mean_density(density, (relative_radii > 1.1) & (relative_radii < 4))
    difference = interior - surroundings
    color_axis = difference / ((difference**2).sum(1, keepdims=True) + 1e-4)
    projection = (density @ color_axis[:, None, :, None])[..., 0]
    similarity = projection - (surroundings * color_axis).sum(1)[:, None, None]
    edge = _compute_edge_strength(similarity, NUCLEUS_RADII_UM, 0.45, 0.7)
    enclosed_gain = (0.15 * (similarity.clip(0, 1) - 0.6) - 0.05 * edge.clip(0)).cumsum(2)
    return find_optimal_path(edge + enclosed_gain, NUCLEUS_RADII_UM, 0.07, 2)


def _measure_contrast(density: np.ndarray, radii_um: np.ndarray) -> np.ndarray:
    inner_and_outer_um = radii_um[..., None] * (0.7, 1.25)
    indices = np.searchsorted(NUCLEUS_RADII_UM, inner_and_outer_um).clip(max=len(NUCLEUS_RADII_UM) - 1)
    steps = np.take_along_axis(density @ HEMATOXYLIN_WEIGHTS, indices, 2) @ (1, -1)
    return np.quantile(steps, 0.25, axis=1)


def _find_stained_background(density: np.ndarray, is_outside_nucleus: np.ndarray) -> np.ndarray:
    """Mask the samples that are barely darker than the distant background, and far paler than the cell itself.

    A smear's background is often stained, so the slide's background color alone does not identify it.
    """
    rim_indices = (is_outside_nucleus.argmax(2, keepdims=True) + 2).clip(max=len(CELL_RADII_UM) - 1)
    rim_density = np.quantile(np.take_along_axis(density, rim_indices, 2), 0.25, 1, keepdims=True)
    distant_density = np.quantile(density[:, ::2, -12::2], 0.28, axis=(1, 2), keepdims=True).clip(0)
    return density < np.minimum(distant_density + 0.045, 0.35 * rim_density)


def _compute_edge_strength(
    values: np.ndarray, radii: np.ndarray, spacing_exponent: float, saturation: float
) -> np.ndarray:
    """Return the outward fall of ``values``, from -1 to 1. It levels off at ``saturation``, so faint edges count."""
    return np.tanh(np.gradient(values, axis=2) * (-1 / saturation / np.gradient(radii) ** spacing_exponent))


def _compute_mean_density(density: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the (n, 3) area-weighted means of ``density`` over the samples in ``mask``."""
    weights = (mask * NUCLEUS_RADII_UM**2).reshape(len(mask), 1, -1)
    return (weights @ density.reshape(len(mask), -1, 3))[:, 0] / (weights.sum(2) + 1e-6)
