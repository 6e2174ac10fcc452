"""A local measure of focus."""

import cv2
import numpy as np


def compute_edge_energy(gray: np.ndarray, grid_size: tuple[int, int]) -> np.ndarray:
    """Return the mean squared high-pass response of the uint8 image ``gray`` in each square of a grid.

    ``grid_size`` is (columns, rows), and the result is a (rows, columns) float32 array.
    """
    edges = cv2.absdiff(gray, cv2.blur(gray, (3, 3)))
    return cv2.resize(cv2.multiply(edges, edges, dtype=cv2.CV_32F), grid_size, interpolation=cv2.INTER_AREA)
