"""Readers that convert the three public training sets to `Field` objects."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from napari_cervix.datasets.readers.cric import CRIC_CREDIT, CRIC_MPP, read_cric
from napari_cervix.models.screener_spec import CLASSIFIER_MPP
from napari_cervix.training.bundled.fields import Field, Label, compress_field, read_rgb

BTTFA_MPP = 0.6
LBC_FIELD_SIZE_UM = (240, 180)
"""Width and height. The distributed images are 4:3 fields that were resized to a square."""
MIN_NUCLEUS_AREA_PX = 12
BACKGROUND_PERCENTILE = 98
CREDITS = (
    CRIC_CREDIT,
    "Mendeley liquid-based cytology data set, Hussain et al., Data in Brief 30, 105589 (2020), CC BY 4.0",
    "BTTFA data set, Zhang, doi:10.17632/jks43dkjj7.1, CC BY 4.0",
)
DIAGNOSIS_LABELS = {
    "NILM": Label.NORMAL,
    "NL": Label.NORMAL,
    "ASC-US": Label.LOW_GRADE,
    "LSIL": Label.LOW_GRADE,
    "ASC-H": Label.HIGH_GRADE,
    "HSIL": Label.HIGH_GRADE,
    "SCC": Label.HIGH_GRADE,
}


def read_training_fields(data_directory: Path) -> list[Field]:
    """Read every field that the bundled screener may learn from: `cric/train`, `lbc` and `bttfa`."""
    fields = [
        *read_cric_fields(data_directory / "cric" / "train"),
        *read_lbc_fields(data_directory / "lbc"),
        *read_bttfa_fields(data_directory / "bttfa"),
    ]
    return [compress_field(field) for field in fields]


def read_cric_fields(directory: Path) -> Iterator[Field]:
    """Yield the fields of `directory`, which holds `classifications.csv` and `images/`."""
    scale = CRIC_MPP / CLASSIFIER_MPP
    for image in read_cric(directory):
        rgb = balance_white(cv2.resize(read_rgb(image.path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        labels = np.array([DIAGNOSIS_LABELS[name] for name in image.labels], int)
        yield Field(rgb, "cric", f"cric_{image.group}", Label(labels.max()), image.points * scale, labels, image.path)


def read_lbc_fields(directory: Path) -> Iterator[Field]:
    """Yield the fields of `directory`, except those of the test slides, whose number modulo 4 is 3."""
    size = [round(side_um / CLASSIFIER_MPP) for side_um in LBC_FIELD_SIZE_UM]
    for row in pd.read_csv(directory / "labels.csv").to_dict("records"):
        slide_number = int(row["group"].split("_")[1])
        if slide_number % 4 == 3:
            continue
        path = directory / "images" / row["image"]
        rgb = cv2.resize(read_rgb(path), size, interpolation=cv2.INTER_CUBIC)
        label = DIAGNOSIS_LABELS[row["label"]]
        yield Field(balance_white(rgb), "lbc", f"lbc_{row['group']}", label, np.empty((0, 2)), np.empty(0, int), path)


def read_bttfa_fields(directory: Path) -> Iterator[Field]:
    """Yield the fields of `directory`, with the centroid of each nucleus in `masks/` as an undiagnosed point."""
    scale = BTTFA_MPP / CLASSIFIER_MPP
    for path in sorted((directory / "images").glob("*.jpg")):
        rgb = fill_black_corners(read_rgb(path))
        rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        mask = read_rgb(directory / "masks" / f"{path.stem}.png")[..., 0] > 127
        _, _, statistics, centroids = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        is_nucleus = statistics[1:, cv2.CC_STAT_AREA] >= MIN_NUCLEUS_AREA_PX
        points = (centroids[1:][is_nucleus] + 0.5) * scale
        yield Field(rgb, "bttfa", "bttfa", Label.UNKNOWN, points, np.full(len(points), Label.UNKNOWN, int), path)


def balance_white(rgb: np.ndarray) -> np.ndarray:
    """Scale each channel of the (height, width, 3) uint8 image `rgb` so that background is 255."""
    background = np.percentile(rgb[::4, ::4].reshape(-1, 3), BACKGROUND_PERCENTILE, axis=0)
    return np.asarray((rgb * (255 / background)).round().clip(0, 255), np.uint8)


def fill_black_corners(rgb: np.ndarray) -> np.ndarray:
    """Return `rgb` with white in the black regions that touch its border, which rotation left in some fields."""
    _, components = cv2.connectedComponents((rgb.max(axis=2) < 24).astype(np.uint8))
    border = np.concatenate([components[0], components[-1], components[:, 0], components[:, -1]])
    is_corner = np.isin(components, border[border > 0]).astype(np.uint8)
    filled = rgb.copy()
    filled[cv2.dilate(is_corner, np.ones((7, 7), np.uint8)) > 0] = 255
    return filled
