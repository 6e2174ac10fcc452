"""Shape measurements of a stroke: one connected piece of ink, as a polygon in µm from the slide's corner."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry


def measure_width(stroke: BaseGeometry) -> float:
    """Return the mean width of a line, or the radius of a dot."""
    return 2 * stroke.area / stroke.length


def measure_length(stroke: BaseGeometry) -> float:
    """Return the diameter of the smallest circle that encloses ``stroke``."""
    return 2 * shapely.minimum_bounding_radius(stroke)


def is_dot(stroke: BaseGeometry) -> bool:
    return stroke.area > 0.35 * measure_length(stroke) ** 2


def find_connected_groups(adjacency: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each connected component of the (n, n) boolean matrix ``adjacency``."""
    # Every screening imports this module, and importing scipy takes most of a second.
    from scipy.sparse.csgraph import connected_components

    group_count, group_labels = connected_components(adjacency, directed=False)
    return [np.flatnonzero(group_labels == label) for label in range(group_count)]
