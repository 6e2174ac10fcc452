"""Fitting a model's probability calibration and decision threshold on the validation split."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit

from napari_cervix.datasets.taxonomy import HIGH_GRADE
from napari_cervix.evaluation.detection_metrics import DetectionMatches

MAX_THRESHOLD = 0.5
CLASSIFIER_TARGET_SENSITIVITY = 0.95
DETECTOR_TARGET_SENSITIVITY = 0.97
"""The target on the validation split, so that 95% is likely on new slides."""
MIN_HIGH_GRADE_CELLS = 20
"""With fewer, the detector's threshold is set on all abnormal cells."""
MIN_CALIBRATION_DETECTIONS = 30
"""Of true positives and of false positives, each."""
MIN_DETECTOR_SLOPE = 0.5
LOG_SLOPE_PENALTY = 4


def fit_classifier_calibration(logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the slope and the per-class shifts that calibrate (n, class_count) ``logits`` against ``targets``.

    An L2 penalty keeps a small validation split from changing them much, or from making the network overconfident.
    """

    def compute_loss(parameters: np.ndarray) -> float:
        log_slope = parameters[0]
        shifts = parameters[1:]
        log_probabilities = log_softmax(logits * np.exp(log_slope) + shifts, axis=1)
        log_likelihood = log_probabilities[np.arange(len(targets)), targets].sum()
        return float(LOG_SLOPE_PENALTY * log_slope**2 + shifts @ shifts - log_likelihood)

    optimum = minimize(compute_loss, np.zeros(1 + logits.shape[1])).x
    return float(np.exp(optimum[0])), optimum[1:]


def find_classifier_threshold(is_abnormal: np.ndarray, scores: np.ndarray) -> float:
    """Return the highest threshold up to 0.5 that 95% of the (n,) ``scores`` with ``is_abnormal`` reach."""
    return _find_threshold(scores[is_abnormal], CLASSIFIER_TARGET_SENSITIVITY)


def fit_detector_calibration(matches: DetectionMatches) -> tuple[float, float]:
    """Return the slope and shift of logits that make a score in ``matches`` the probability of a true positive."""
    if min(matches.is_true_positive.sum(), (~matches.is_true_positive).sum()) < MIN_CALIBRATION_DETECTIONS:
        return 1.0, 0.0
    from sklearn.linear_model import LogisticRegression

    logits = logit(matches.scores.clip(max=1 - 1e-9))
    regression = LogisticRegression().fit(logits[:, None], matches.is_true_positive)
    return max(MIN_DETECTOR_SLOPE, regression.coef_.item()), regression.intercept_.item()


def find_detector_threshold(matches: DetectionMatches) -> float:
    """Return the highest threshold up to 0.5 that 97% of the detected high-grade cells in ``matches`` reach."""
    is_detected = matches.abnormal_scores > 0
    if not is_detected.any():
        return MAX_THRESHOLD
    is_detected_high_grade = is_detected & (matches.grades == HIGH_GRADE)
    selection_mask = is_detected_high_grade if is_detected_high_grade.sum() >= MIN_HIGH_GRADE_CELLS else is_detected
    return _find_threshold(matches.abnormal_scores[selection_mask], DETECTOR_TARGET_SENSITIVITY)


def find_threshold_for_count(scores: np.ndarray, count: int) -> float:
    """Return the highest threshold that ``count`` of ``scores`` reach, or all that are above 0 if those are fewer."""
    top_scores = np.sort(scores[scores > 0])[::-1][:count]
    return float(top_scores.min(initial=1))


def _find_threshold(positive_scores: np.ndarray, sensitivity: float) -> float:
    return min(MAX_THRESHOLD, float(np.quantile(positive_scores, 1 - sensitivity, method="lower")))
