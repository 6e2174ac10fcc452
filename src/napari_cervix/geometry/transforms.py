"""3x3 homogeneous matrices that act on (x, y), with the origin at the outer corner of the first pixel."""

import math
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike


def create_translation(x: float, y: float) -> np.ndarray:
    """Return the matrix that translates by (``x``, ``y``)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def create_similarity(scale: float, degrees: float = 0) -> np.ndarray:
    """Return the matrix that multiplies by ``scale`` and rotates by ``degrees``, clockwise on screen, about (0, 0)."""
    cosine = scale * math.cos(math.radians(degrees))
    sine = scale * math.sin(math.radians(degrees))
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def transform_points(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply ``matrix`` to (..., 2) ``points``."""
    homogeneous = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return homogeneous[..., :2] / homogeneous[..., 2:]


def transform_geometry(matrix: np.ndarray, geometry: Any) -> Any:
    """Apply ``matrix`` to a shapely ``geometry``, or to an array of them."""
    return shapely.transform(geometry, lambda xy: transform_points(matrix, xy))


def get_scale(matrix: np.ndarray) -> float:
    """Return the geometric mean of the scale factors of ``matrix``."""
    return math.sqrt(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2])))


def get_rotation_degrees(matrix: np.ndarray) -> float:
    """Return the rotation of ``matrix``, clockwise on screen, from -180 to 180."""
    return math.degrees(math.atan2(matrix[1, 0] - matrix[0, 1], matrix[0, 0] + matrix[1, 1]))


def convert_to_opencv(matrix: np.ndarray) -> np.ndarray:
    """Return ``matrix`` in OpenCV's convention, in which pixel centers have integer coordinates."""
    return create_translation(-0.5, -0.5) @ matrix @ create_translation(0.5, 0.5)


def fit_similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the least-squares rotation, scale and translation from (n, 2) ``source`` points to ``target``."""
    source_center = source.mean(0)
    target_center = target.mean(0)
    # For points as complex numbers, a rotation with a scale is one multiplication.
    complex_source = (source - source_center) @ (1, 1j)
    complex_target = (target - target_center) @ (1, 1j)
    factor = np.vdot(complex_source, complex_target) / (np.vdot(complex_source, complex_source) or 1)
    similarity = create_similarity(abs(factor), np.angle(factor, deg=True))
    return create_translation(*target_center) @ similarity @ create_translation(*-source_center)


def fit_affine(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the least-squares affine matrix from (n, 2) ``source`` points to ``target``."""
    solution, *_ = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)
    return np.vstack([solution.T, (0, 0, 1)])


def compute_residuals(matrix: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the distance from each of the (n, 2) ``source`` points, after ``matrix``, to its ``target`` point."""
    return np.linalg.norm(transform_points(matrix, source) - target, axis=-1)


def compute_rms(values: np.ndarray) -> float:
    """Return the root mean square of ``values``."""
    return float(np.sqrt(np.mean(values**2)))
