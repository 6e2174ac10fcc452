from itertools import combinations

import cv2
import numpy as np
import pytest

from napari_cervix.labels import get_label

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOR_BLINDNESS_MATRICES = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize(
    ("spelling", "expected_name"),
    [("HGSIL", "HSIL"), ("High-grade squamous intraepithelial lesion", "HSIL"), ("asc/us", "ASC-US"), ("AGUS", "AGC")],
)
def test_common_spelling_is_recognized(spelling, expected_name):
    assert get_label(spelling).name == expected_name


@pytest.mark.parametrize("name", ["negative", "benign?", "NILM?", ""])
def test_unknown_label_is_excluded_from_training(name):
    assert get_label(name).category == "excluded"


@pytest.mark.parametrize("deficiency", COLOR_BLINDNESS_MATRICES)
def test_label_colors_are_distinct_under_color_blindness(deficiency):
    names = "NILM", "ASC-US", "LSIL", "ASC-H", "HSIL", "SCC", "AGC", "Reviewed"
    linear_rgb = (np.array([list(bytes.fromhex(get_label(name).color[1:])) for name in names]) / 255) ** 2.2
    simulated_rgb = (linear_rgb @ np.transpose(COLOR_BLINDNESS_MATRICES[deficiency])).clip(0, 1).astype(np.float32)
    lab = cv2.cvtColor(simulated_rgb[None], cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(first - second) for first, second in combinations(lab, 2)) > 15
