"""Labeled microscope fields at the classifier's scale."""

from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np

from napari_cervix.errors import CervixError
from napari_cervix.models.screener_spec import CLASSIFIER_MPP

WEBP_QUALITY = 94


class Label(IntEnum):
    """The diagnosis of a nucleus, or the most severe diagnosis in a field."""

    UNKNOWN = -1
    NORMAL = 0
    LOW_GRADE = 1
    HIGH_GRADE = 2


@dataclass(frozen=True)
class Field:
    """One microscope field.

    Attributes:
        rgb: (height, width, 3) uint8, white-balanced, at `CLASSIFIER_MPP`.
        source: The data set: "cric", "lbc" or "bttfa".
        group: The unit of the train/validation split, which approximates a slide.
        label: The most severe diagnosis in the field.
        points: (n, 2) x and y of annotated nuclei, in pixels of `rgb`.
        point_labels: (n,) `Label` values of `points`.
        path: The image file.
    """

    rgb: np.ndarray
    source: str
    group: str
    label: Label
    points: np.ndarray
    point_labels: np.ndarray
    path: Path

    @property
    def area_mm2(self) -> float:
        """The area of `rgb`."""
        return float(self.rgb.shape[0] * self.rgb.shape[1] * CLASSIFIER_MPP**2 / 1e6)

    @property
    def is_fully_labeled(self) -> bool:
        """Whether every location without an abnormal point is a negative example."""
        return self.source == "cric" or self.label == Label.NORMAL

    @property
    def has_nucleus_annotations(self) -> bool:
        """Whether `points` holds all squamous nuclei of the field."""
        return self.source != "lbc"

    @property
    def abnormal_points(self) -> np.ndarray:
        """The (n, 2) rows of `points` that are low or high grade."""
        return self.points[self.point_labels > Label.NORMAL]


def read_rgb(path: Path) -> np.ndarray:
    """Read the image at `path` as (height, width, 3) uint8 RGB."""
    rgb = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None:
        raise CervixError(f"{path} is not a decodable image.")
    return rgb


def compress_field(field: Field) -> Field:
    """Return `field` after lossy WebP compression, which is part of the recipe of the bundled weights."""
    _, encoded = cv2.imencode(
        ".webp", cv2.cvtColor(field.rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY]
    )
    return replace(field, rgb=np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)))
