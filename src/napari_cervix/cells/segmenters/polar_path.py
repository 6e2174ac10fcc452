"""Outlines as the optimal closed path through rays from a center, found by dynamic programming.

Points are complex numbers x + iy, in the pixels of an image.
"""

import cv2
import numpy as np
import shapely

RAY_COUNT = 48
RAY_DIRECTIONS = np.exp(2j * np.pi * np.arange(RAY_COUNT) / RAY_COUNT).astype(np.complex64)
OVERLAP_RAY_COUNT = RAY_COUNT // 4
"""The path runs this many rays before and after the revolution that is returned, so that its two ends agree."""


def sample_rays(image: np.ndarray, centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the (n, RAY_COUNT, len(radii), channels) values of ``image`` at ``radii`` around n ``centers``."""
    offsets = np.outer(RAY_DIRECTIONS, radii).ravel()
    points = (centers - (0.5 + 0.5j)).astype(np.complex64)[:, None] + offsets
    xy = points.astype(np.complex64).view(np.float32).reshape(*points.shape, 2)
    values = cv2.remap(image, xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(len(centers), RAY_COUNT, len(radii), -1)


def find_optimal_path(gains: np.ndarray, radii: np.ndarray, stiffness: float, max_step: int) -> np.ndarray:
    """Return the (n, RAY_COUNT) smoothed radii of the paths that maximize (n, RAY_COUNT, len(radii)) ``gains``.

    From one ray to the next, a path moves by at most ``max_step`` indices of ``radii``, at a cost of ``stiffness``
    times the square of that step.
    """
    totals = _accumulate_gains(gains, stiffness, max_step)
    padded_indices = _trace_back(totals, stiffness, max_step)
    path_radii = radii[padded_indices - max_step]
    return path_radii / 2 + (np.roll(path_radii, 1, 1) + np.roll(path_radii, -1, 1)) / 4


def compute_centroids(centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the (n,) centroids of the outlines that have (n, RAY_COUNT) ``radii`` around ``centers``."""
    return centers + 2 / 3 * (radii**3 @ RAY_DIRECTIONS) / (radii**2).sum(1)


def create_polygons(centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the (n,) polygons that have (n, RAY_COUNT) ``radii`` around ``centers``."""
    vertices = centers[:, None] + radii * RAY_DIRECTIONS
    return shapely.polygons(np.stack([vertices.real, vertices.imag], -1))


def _accumulate_gains(gains: np.ndarray, stiffness: float, max_step: int) -> np.ndarray:
    """Return the best total by ray, radius index and path. The radius axis has ``max_step`` of padding at each end."""
    gains = np.ascontiguousarray(gains.transpose(1, 2, 0), np.float32)
    _, radius_count, path_count = gains.shape
    shape = RAY_COUNT + 2 * OVERLAP_RAY_COUNT, radius_count + 2 * max_step, path_count
    totals = np.full(shape, -np.inf, np.float32)
    totals[0, max_step:-max_step] = gains[-OVERLAP_RAY_COUNT]
    for ray in range(1, len(totals)):
        previous = totals[ray - 1]
        current = totals[ray, max_step:-max_step]
        current[:] = previous[max_step:-max_step]
        for step in range(1, max_step + 1):
            from_inside = previous[max_step - step :][:radius_count]
            from_outside = previous[max_step + step :][:radius_count]
            np.maximum(current, np.maximum(from_inside, from_outside) - stiffness * step**2, out=current)
        current += gains[(ray - OVERLAP_RAY_COUNT) % RAY_COUNT]
    return totals


def _trace_back(totals: np.ndarray, stiffness: float, max_step: int) -> np.ndarray:
    """Return the (n, RAY_COUNT) indices of the optimal paths on the padded radius axis of ``totals``."""
    path_indices = np.arange(totals.shape[2])
    steps = np.arange(-max_step, max_step + 1)[:, None]
    paths = np.empty((len(totals), len(path_indices)), int)
    paths[-1] = totals[-1].argmax(0)
    for ray in range(len(totals) - 2, OVERLAP_RAY_COUNT - 1, -1):
        candidates = totals[ray][paths[ray + 1] + steps, path_indices] - stiffness * steps**2
        paths[ray] = paths[ray + 1] - max_step + candidates.argmax(0)
    return paths[OVERLAP_RAY_COUNT:-OVERLAP_RAY_COUNT].T
