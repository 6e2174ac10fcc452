"""Fields of three laboratories on which the bundled screener was never trained, white-balanced at `CLASSIFIER_MPP`."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from benchmarks.harness import DATA_DIRECTORY
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.models.screener_spec import CLASSIFIER_MPP
from napari_cervix.training.bundled.fields import Label, read_rgb
from napari_cervix.training.bundled.sources import LBC_FIELD_SIZE_UM, balance_white, read_cric_fields

TCT_MPP = 0.5
TCT_BACKGROUND_COLOR = np.full(3, 245)
TCT_ABNORMAL_CLASSES = ("ASC-US", "LSIL", "ASC-H", "HSIL", "SCC")
TCT_NORMAL_CLASSES = ("candida", "flora", "actinomyces")
"""The set has no normal class, so these infections substitute for one."""


class LabeledFields(NamedTuple):
    normal: list[np.ndarray]
    abnormal: list[np.ndarray]


def read_cric_test_fields():
    fields = list(read_cric_fields(DATA_DIRECTORY / "cric" / "test"))
    return LabeledFields(
        [field.rgb for field in fields if field.label == Label.NORMAL],
        [field.rgb for field in fields if field.label != Label.NORMAL],
    )


def read_lbc_test_fields():
    """Return the fields of the slides whose number modulo 4 is 3, which training excludes."""
    size = [round(side_um / CLASSIFIER_MPP) for side_um in LBC_FIELD_SIZE_UM]
    fields = LabeledFields([], [])
    for row in pd.read_csv(DATA_DIRECTORY / "lbc" / "labels.csv").itertuples():
        if int(row.group.split("_")[1]) % 4 == 3:
            rgb = cv2.resize(
                read_rgb(DATA_DIRECTORY / "lbc" / "images" / row.image), size, interpolation=cv2.INTER_CUBIC
            )
            (fields.normal if row.label == "NL" else fields.abnormal).append(balance_white(rgb))
    return fields


def read_tct_fields():
    return LabeledFields(read_tct_crops(*TCT_NORMAL_CLASSES), read_tct_crops(*TCT_ABNORMAL_CLASSES))


def read_tct_crops(*class_names):
    scale = TCT_MPP / CLASSIFIER_MPP
    paths = [path for name in class_names for path in sorted((DATA_DIRECTORY / "tct" / name).glob("*.jpg"))]
    crops = [cv2.resize(read_rgb(path), None, fx=scale, fy=scale) for path in paths]
    return [apply_white_balance(rgb, TCT_BACKGROUND_COLOR) for rgb in crops]


def compute_field_area_mm2(rgb):
    height, width = rgb.shape[:2]
    return height * width * (CLASSIFIER_MPP / 1000) ** 2
