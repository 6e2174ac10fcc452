import numpy as np
import pytest

from napari_cervix.datasets.taxonomy import HIGH_GRADE, LOW_GRADE
from napari_cervix.evaluation.detection_metrics import match_detections


@pytest.fixture
def matches():
    """Two detections on the first cell, one just within 7 µm of the second, and one just beyond that of the third."""
    return match_detections(
        detected_xy_um=np.array([(1, 0), (2, 0), (106.9, 0), (207.1, 0)]),
        scores=np.array([0.9, 0.8, 0.7, 0.6]),
        abnormal_xy_um=np.array([(0, 0), (100, 0), (200, 0), (300, 0)]),
        grades=np.array([HIGH_GRADE, HIGH_GRADE, LOW_GRADE, LOW_GRADE]),
        normal_xy_um=np.full((500, 2), -99),
    )


def test_matching_is_one_to_one_within_7_um(matches):
    assert matches.is_true_positive.tolist() == [True, False, True, False]


def test_missed_cells_lower_the_average_precision(matches):
    assert matches.compute_metrics(0.65).average_precision == pytest.approx((1 + 2 / 3) / 4)


def test_recall_and_false_findings_are_counted_at_the_threshold(matches):
    metrics = matches.compute_metrics(0.65)
    assert metrics.recall == 0.5
    assert metrics.high_grade_recall == 1
    assert metrics.false_per_1000_normal == 2
