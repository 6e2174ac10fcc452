"""Superpixels and their region adjacency graph. Coordinates are in the pixels of the segmented image."""

from functools import cached_property

import cv2
import numpy as np
import shapely

SEED_SPACING_PX = 6
WHITE_BRIGHTNESS = 255 * 3**0.5


class SuperpixelGraph:
    """The superpixels of ``rgb`` that the (height, width) array ``labels`` numbers, and which of them are adjacent."""

    def __init__(self, labels: np.ndarray, rgb: np.ndarray) -> None:
        self.labels = labels
        self.areas_px = np.bincount(labels.ravel())
        self.colors = self._compute_means(*cv2.split(rgb))
        self.brightness = np.linalg.norm(self.colors, axis=1)

    @cached_property
    def centers(self) -> np.ndarray:
        """The (n, 2) x and y of the superpixels' centroids."""
        height, width = self.labels.shape
        x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        return self._compute_means(x, y) + 0.5

    @cached_property
    def edges(self) -> np.ndarray:
        """The (m, 2) labels of adjacent superpixels, each pair once."""
        labels = self.labels
        label_count = len(self.areas_px)
        shifted_views = (labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])
        pairs = np.hstack([(first[first != second], second[first != second]) for first, second in shifted_views])
        lower_labels, higher_labels = np.sort(pairs.astype(np.int64), axis=0)
        return np.column_stack(np.divmod(np.unique(lower_labels * label_count + higher_labels), label_count))

    def _compute_means(self, *channels: np.ndarray) -> np.ndarray:
        sums = [np.bincount(self.labels.ravel(), channel.ravel()) for channel in channels]
        return np.column_stack(sums) / self.areas_px.clip(1)[:, None]


def compute_watershed_labels(rgb: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return (height, width) superpixel labels of ``rgb``, from a watershed on a grid of seeds.

    ``origin`` is the x and y of the image's first pixel on the slide, so that all tiles share one grid.
    """
    seeds = np.zeros(rgb.shape[:2], np.int32)
    first_column, first_row = -origin % SEED_SPACING_PX
    seed_grid = seeds[first_row::SEED_SPACING_PX, first_column::SEED_SPACING_PX]
    seed_grid[:] = np.arange(1, seed_grid.size + 1).reshape(seed_grid.shape)
    # OpenCV leaves the pixels between two superpixels at -1.
    labels = cv2.watershed(rgb, seeds).astype(np.float32)
    neighbor_labels = cv2.dilate(labels, np.ones((3, 3), np.uint8))
    return np.where(labels > 0, labels, neighbor_labels).clip(0).astype(np.int32)


def extract_outline(mask: np.ndarray, origin: tuple[int, int] = (0, 0)) -> shapely.Polygon:
    """Return the outer boundary of the largest component of ``mask``, whose first pixel is at ``origin``."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pixel_centers = max(contours, key=cv2.contourArea)[:, 0] + 0.5 + origin
    ring = shapely.LineString([*pixel_centers, pixel_centers[0]])
    return shapely.Polygon(ring.buffer(0.5, quad_segs=1).exterior)
