"""The table of locations from which the cell classifier's training crops are drawn."""

from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit

from napari_cervix.inference.candidate_scorer import suppress_non_maxima
from napari_cervix.models.networks.candidate_detector import CandidateDetector
from napari_cervix.models.screener_spec import ABNORMAL_CHANNEL, CLASSIFIER_MPP, NUCLEUS_CHANNEL
from napari_cervix.training.bundled.atlas import FieldAtlas
from napari_cervix.training.bundled.candidates import compute_detector_maps, find_peaks
from napari_cervix.training.bundled.fields import Field, Label

MIN_CANDIDATE_SCORE = 0.002
MIN_NUCLEUS_SCORE = 0.15
MAX_CANDIDATES_PER_FIELD = 80
MAX_UNLABELED_PER_FIELD = 16
MATCH_RADIUS_PX = 7 / CLASSIFIER_MPP
MIN_SEPARATION_PX = 5 / CLASSIFIER_MPP
PSEUDO_NEGATIVE_QUANTILE = 0.4
STREAKED_BORDER_PX = 32
"""The abnormal lbc fields are distributed with replicated borders, whose streaks must not become positives."""


class Stratum(IntEnum):
    """A class of locations with a fixed fraction of every batch."""

    LOW_GRADE = 0
    HIGH_GRADE = 1
    ANNOTATED_NORMAL = 2
    UNMATCHED_IN_ABNORMAL_SMEAR = 3
    CANDIDATE_IN_NORMAL_SMEAR = 4
    CANDIDATE_IN_NORMAL_LIQUID = 5
    PSEUDO_POSITIVE = 6
    PSEUDO_NEGATIVE = 7
    UNLABELED_IN_ABNORMAL_LIQUID = 8
    UNDIAGNOSED = 9


ANNOTATION_STRATA = {
    Label.NORMAL: Stratum.ANNOTATED_NORMAL,
    Label.LOW_GRADE: Stratum.LOW_GRADE,
    Label.HIGH_GRADE: Stratum.HIGH_GRADE,
}


def build_cell_table(atlas: FieldAtlas, detector: CandidateDetector) -> pd.DataFrame:
    """List the annotated nuclei and the detector's candidates in every field of `atlas`.

    Returns:
        One row per location, with `x` and `y` in atlas pixels, `field_index`, `field_label`, `label`, `stratum`,
        and `weight`, the relative sampling probability within the stratum.
    """
    tables = []
    for index, (field, origin) in enumerate(zip(atlas.fields, atlas.origins, strict=True)):
        table = list_candidates(field, detector)
        if field.source == "cric":
            table = pd.concat([table, list_annotations(field)])
        table[["x", "y"]] += origin
        tables.append(table.assign(field_index=index, field_label=int(field.label)))
    return pd.concat(tables, ignore_index=True)


def list_annotations(field: Field) -> pd.DataFrame:
    """Return a row for each annotated nucleus of `field`, down-weighted where a field has many of one label."""
    table = pd.DataFrame(field.points, columns=["x", "y"])
    table["label"] = field.point_labels
    table["stratum"] = [int(ANNOTATION_STRATA[label]) for label in field.point_labels]
    table["weight"] = table.groupby("label")["x"].transform("size") ** -0.5
    return table


def list_candidates(field: Field, detector: CandidateDetector) -> pd.DataFrame:
    """Return a row for each peak of `detector` in `field` that does not match an annotated abnormal nucleus."""
    maps = compute_detector_maps(detector, field.rgb)
    candidates = find_peaks(maps[ABNORMAL_CHANNEL], MIN_CANDIDATE_SCORE)
    nuclei = find_peaks(maps[NUCLEUS_CHANNEL], MIN_NUCLEUS_SCORE)
    points = np.vstack([candidates.points, nuclei.points])
    scores = np.append(expit(candidates.logits), np.full(len(nuclei.points), MIN_CANDIDATE_SCORE))
    indices = suppress_non_maxima(points, scores, MIN_SEPARATION_PX)
    if get_candidate_stratum(field) == Stratum.UNLABELED_IN_ABNORMAL_LIQUID:
        border_distance = np.minimum(points[indices], field.rgb.shape[1::-1] - points[indices]).min(axis=1)
        indices = indices[border_distance > STREAKED_BORDER_PX][:MAX_UNLABELED_PER_FIELD]
    indices = indices[KDTree(field.abnormal_points).query(points[indices])[0] > MATCH_RADIUS_PX][
        :MAX_CANDIDATES_PER_FIELD
    ]
    table = pd.DataFrame(points[indices], columns=["x", "y"])
    table["label"] = int(Label.NORMAL if field.is_fully_labeled else Label.UNKNOWN)
    table["stratum"] = int(get_candidate_stratum(field))
    table["weight"] = np.sqrt(scores[indices])
    return table


def get_candidate_stratum(field: Field) -> Stratum:
    """Return the stratum of the unannotated candidates in `field`."""
    if field.source == "bttfa":
        return Stratum.UNDIAGNOSED
    if field.label == Label.NORMAL:
        return Stratum.CANDIDATE_IN_NORMAL_SMEAR if field.source == "cric" else Stratum.CANDIDATE_IN_NORMAL_LIQUID
    return Stratum.UNMATCHED_IN_ABNORMAL_SMEAR if field.source == "cric" else Stratum.UNLABELED_IN_ABNORMAL_LIQUID


def assign_pseudo_labels(table: pd.DataFrame, logits: pd.Series, positives_per_field: int) -> pd.DataFrame:
    """Apply the multiple-instance assumption to fields that have only a field-level diagnosis.

    The top candidates of each high-grade field become positives; those of low-grade fields are mostly parabasal
    cells, and stay unlabeled. The lowest candidates become negatives, so that the stain of an abnormal slide is
    not evidence of abnormality.

    Args:
        table: From `build_cell_table`.
        logits: Abnormality logits of the `UNLABELED_IN_ABNORMAL_LIQUID` rows, indexed like `table`.
        positives_per_field: The most candidates of one field that become positives.
    """
    by_field = logits.groupby(table["field_index"])
    quantiles = by_field.rank(pct=True)
    is_top = (by_field.rank(ascending=False) <= positives_per_field) & (quantiles > 0.5)
    positives = logits.index[is_top & (table.loc[logits.index, "field_label"] == Label.HIGH_GRADE)]
    negatives = logits.index[(quantiles <= PSEUDO_NEGATIVE_QUANTILE) & (logits < -2)]
    table = table.copy()
    table.loc[positives, "label"] = table.loc[positives, "field_label"]
    table.loc[positives, "stratum"] = int(Stratum.PSEUDO_POSITIVE)
    table.loc[negatives, "label"] = int(Label.NORMAL)
    table.loc[negatives, "stratum"] = int(Stratum.PSEUDO_NEGATIVE)
    table.loc[positives.union(negatives), "weight"] = 1.0
    return table
