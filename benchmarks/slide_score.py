"""The bundled screener's slide score, on slides that are composed of fields on which it was never trained.

Each distinct field is screened once, surrounded by background. A slide's findings are those of its fields.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.fields import compute_field_area_mm2, read_cric_test_fields, read_lbc_test_fields, read_tct_fields
from benchmarks.harness import record_table
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.models.screener_spec import CLASSIFIER_MPP, SCREENER_MPP
from napari_cervix.screening.slide_score import compute_slide_score

SLIDE_AREA_MM2 = 2
LARGE_SLIDE_AREA_MM2 = 20
SLIDES_PER_CLASS = 20
TRIAL_COUNT = 100
"""One set of 40 slides gives a noisy AUC, so the table has the median over this many sets."""
FIELD_READERS = {"`cric/test`": read_cric_test_fields, "`lbc`": read_lbc_test_fields, "`tct`": read_tct_fields}


class ScreenedField(NamedTuple):
    scores: np.ndarray
    area_mm2: float


class Trial(NamedTuple):
    auc: float
    normal_score: float
    """The median of the normal slides."""
    large_normal_score: float
    lowest_decile_score: float
    """The 10th percentile of the abnormal slides."""


def screen_field(session, fine_rgb):
    scale = CLASSIFIER_MPP / SCREENER_MPP
    rgb = cv2.resize(fine_rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return ScreenedField(session.screen_image(rgb, fine_rgb).score, compute_field_area_mm2(fine_rgb))


def score_random_slide(rng, normal_fields, area_mm2, abnormal_fields=()):
    """Add ``normal_fields`` to ``abnormal_fields`` up to ``area_mm2``. None is repeated until all have been used."""
    fields = list(abnormal_fields)
    total_area_mm2 = sum(field.area_mm2 for field in fields)
    unused_indices = []
    while total_area_mm2 < area_mm2:
        unused_indices = unused_indices or rng.permutation(len(normal_fields)).tolist()
        fields.append(normal_fields[unused_indices.pop()])
        total_area_mm2 += fields[-1].area_mm2
    tail_scale = get_cached_session().require_candidate_scorer().settings.normal_tail_scale
    return compute_slide_score(np.concatenate([field.scores for field in fields]), total_area_mm2, tail_scale)


def run_trial(seed, normal_fields, abnormal_fields):
    rng = np.random.default_rng(seed)
    score_slide = partial(score_random_slide, rng, normal_fields)
    abnormal_indices = rng.choice(len(abnormal_fields), SLIDES_PER_CLASS, replace=False)
    abnormal_scores = [score_slide(SLIDE_AREA_MM2, [abnormal_fields[index]]) for index in abnormal_indices]
    normal_scores = [score_slide(SLIDE_AREA_MM2) for _ in range(SLIDES_PER_CLASS)]
    return Trial(
        auc=roc_auc_score(np.repeat([False, True], SLIDES_PER_CLASS), normal_scores + abnormal_scores),
        normal_score=np.median(normal_scores),
        large_normal_score=score_slide(LARGE_SLIDE_AREA_MM2),
        lowest_decile_score=np.quantile(abnormal_scores, 0.1),
    )


def measure_dataset(name, fields):
    screen = partial(screen_field, get_cached_session())
    normal_fields = list(map_in_threads(screen, fields.normal))
    abnormal_fields = list(map_in_threads(screen, fields.abnormal))
    trials = [run_trial(seed, normal_fields, abnormal_fields) for seed in range(TRIAL_COUNT)]
    medians = Trial(*np.median(trials, 0))
    min_auc, max_auc = np.quantile([trial.auc for trial in trials], [0.05, 0.95])
    passed_fraction = np.mean([trial.large_normal_score <= trial.lowest_decile_score for trial in trials])
    return (
        name,
        f"{sum(field.area_mm2 for field in normal_fields):.1f} mm²",
        len(abnormal_fields),
        f"{medians.auc:.2f} ({min_auc:.2f} to {max_auc:.2f})",
        f"{medians.normal_score:.2f}",
        f"{medians.large_normal_score:.2f}",
        f"{medians.lowest_decile_score:.2f}",
        f"{passed_fraction:.0%}",
    )


def main():
    rows = [measure_dataset(name, read_fields()) for name, read_fields in FIELD_READERS.items()]
    header = (
        "fields",
        "distinct normal area",
        "abnormal fields",
        "AUC (90% of sets)",
        f"normal, {SLIDE_AREA_MM2} mm²",
        f"normal, {LARGE_SLIDE_AREA_MM2} mm²",
        "abnormal, 10th percentile",
        f"sets with {LARGE_SLIDE_AREA_MM2} mm² no higher",
    )
    record_table("slide_score", header, rows)


if __name__ == "__main__":
    main()
