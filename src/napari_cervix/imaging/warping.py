"""Resampling an image through a 3x3 matrix."""

import cv2
import numpy as np

from napari_cervix.geometry.transforms import convert_to_opencv


def warp_image(
    image: np.ndarray, output_to_image: np.ndarray, width: int, height: int, fill_value: float = 0
) -> np.ndarray:
    """Return ``width`` by ``height`` pixels interpolated from ``image``, with ``fill_value`` outside it.

    ``output_to_image`` maps a point of the result to its position in ``image``.
    """
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border_value = (fill_value,) * 3
    matrix = convert_to_opencv(output_to_image / output_to_image[2, 2])
    if matrix[2, :2].any():
        return cv2.warpPerspective(image, matrix, (width, height), flags=flags, borderValue=border_value)
    return cv2.warpAffine(image, matrix[:2], (width, height), flags=flags, borderValue=border_value)
