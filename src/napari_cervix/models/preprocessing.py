"""How an image becomes a classifier's input, identically in training, in evaluation and in grading."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from napari_cervix.imaging.contrast_enhancement import enhance_contrast
from napari_cervix.options import Enhancement, InputMode

CROP_MARGIN_UM = 1
"""Added around an outline when its cell is cropped from a slide."""
CANNY_THRESHOLDS = (40, 100)
SMOOTHING_SIGMA_PX = 1.5
CENTER_WEIGHT_RADIUS = 0.25
"""The distance from a crop's center, as a fraction of its size, at which a component's area is weighted by 1 / e."""


@dataclass(frozen=True)
class Preprocessing:
    """Part of the model card, which has the input size and the scale. Each alias is a stored key."""

    has_scale: Annotated[bool, Field(alias="scaled")] = True
    """False if the training images stated no scale: each of their pixels then counts as 1 µm."""
    is_stretched: Annotated[bool, Field(alias="stretched")] = False
    """Whether a cell's crop is stretched to fill the input, as both papers do, which discards its size."""
    is_cropped: Annotated[bool, Field(alias="cropped")] = False
    """Whether the model was trained only on crops."""
    is_single_cell: Annotated[bool, Field(alias="single_cells")] = False
    """Whether the training labels described only the central cell, so that the model cannot screen a slide."""
    input_type: Annotated[InputMode, Field(alias="input")] = "colour"
    enhancement: Enhancement = "sigmoid"

    def prepare_image(self, rgb: np.ndarray, zoom: float, size_px: int, is_crop: bool) -> np.ndarray:
        """Return the (size_px, size_px, 3) input for ``rgb``, which the factor ``zoom`` brings to the model's scale.

        ``is_crop`` is whether ``rgb`` is the bounding box of one cell. Missing pixels are filled by reflection,
        because a constant border would reveal the crop's size to the network.
        """
        rgb = convert_input(rgb, self.input_type, self.enhancement)
        height, width = rgb.shape[:2]
        if self.is_stretched and is_crop:
            resized_width = resized_height = size_px
        else:
            resized_width = max(1, round(width * zoom))
            resized_height = max(1, round(height * zoom))
        interpolation = cv2.INTER_AREA if resized_width < width else cv2.INTER_LINEAR
        rgb = cv2.resize(rgb, (resized_width, resized_height), interpolation=interpolation)
        return crop_around(rgb, np.array([resized_width, resized_height]) / 2, size_px)


def crop_around(rgb: np.ndarray, center_xy: np.ndarray, size_px: int) -> np.ndarray:
    """Return the square of ``size_px`` around the pixel position ``center_xy``, reflecting ``rgb`` at its edges."""
    x, y = np.floor(size_px / 2 - center_xy)
    translation = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(rgb, translation, (size_px, size_px), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def convert_input(rgb: np.ndarray, input_type: InputMode, enhancement: str) -> np.ndarray:
    """Return ``rgb`` as ``input_type``, with three channels. Every type but "colour" applies ``enhancement`` first."""
    if input_type == "colour":
        return rgb
    rgb = enhance_contrast(rgb, enhancement)
    if input_type == "enhanced":
        return rgb
    if input_type == "contour":
        gray = cv2.Canny(_convert_to_smoothed_gray(rgb), *CANNY_THRESHOLDS)
    else:
        gray = 255 * segment_nucleus(rgb).view(np.uint8)
    return cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB)


def segment_nucleus(rgb: np.ndarray) -> np.ndarray:
    """Return the boolean nucleus mask of ``rgb``, the crop of one cell.

    It is the connected component of the darkest of three Otsu classes that is largest and nearest to the center.
    """
    from scipy.ndimage import binary_fill_holes
    from skimage.filters import threshold_multiotsu

    gray = _convert_to_smoothed_gray(rgb)
    if len(np.unique(gray)) < 3:
        return np.zeros(gray.shape, bool)
    dark_mask = (gray <= threshold_multiotsu(gray)[0]).view(np.uint8)
    _, component_labels, statistics, centroids = cv2.connectedComponentsWithStats(dark_mask)
    # Component 0 is the background.
    center_distances = np.linalg.norm(centroids[1:] / gray.shape[::-1] - 0.5, axis=1)
    weighted_areas = statistics[1:, cv2.CC_STAT_AREA] * np.exp(-((center_distances / CENTER_WEIGHT_RADIUS) ** 2))
    return binary_fill_holes(component_labels == 1 + np.argmax(weighted_areas))


def _convert_to_smoothed_gray(rgb: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), SMOOTHING_SIGMA_PX)
