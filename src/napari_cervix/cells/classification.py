"""Grading annotated cells with a classifier. No label is changed."""

from collections.abc import Sequence
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.errors import ClassifierRequiredError, UnscaledModelError
from napari_cervix.cells.point_segmentation import outline_point
from napari_cervix.inference.cell_classifier import CellClassifier
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import Model
from napari_cervix.models.kinds import PATCH_CLASSIFIER
from napari_cervix.models.preprocessing import CROP_MARGIN_UM
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

CROP_MPP = 0.228
MAX_CROP_SIZE_UM = 200
CELLS_PER_STEP = 8
"""Outlining a point takes a fraction of a second, so larger steps would delay progress and cancellation."""


class Grade(NamedTuple):
    cell: Annotation
    label: str
    """Empty if the cell could not be read or outlined, or is too large to be one cell."""
    confidence: float


def grade_cells(slide: Slide, cells: Sequence[Annotation], model: Model) -> Job[list[Grade]]:
    """Return the Bethesda label that the classifier ``model`` predicts for each of ``cells`` on ``slide``."""
    card = model.card
    if model.kind is not PATCH_CLASSIFIER:
        raise ClassifierRequiredError(f"{model.directory} is a screener, and grading needs a classifier.")
    if not (card.preprocessing.has_scale or card.preprocessing.is_stretched):
        raise UnscaledModelError(f"{model.directory} was trained on images with no scale.")
    slide.require_brightfield()
    classifier = CellClassifier.from_model(model)
    classify = _classify_crops if card.preprocessing.is_cropped else _classify_windows
    grades: list[Grade] = []
    for plane, cells_in_plane in groupby(cells, lambda cell: cell.plane):
        for batch in batched(cells_in_plane, CELLS_PER_STEP, strict=False):
            yield Progress("Grading", len(grades), len(cells))
            probabilities = classify(classifier, slide.select_plane(plane), batch)
            grades += [_create_grade(cell, row, card) for cell, row in zip(batch, probabilities, strict=True)]
    return grades


def _classify_windows(classifier: CellClassifier, slide: Slide, cells: Sequence[Annotation]) -> np.ndarray:
    """Return (n, class_count) probabilities of windows centered on ``cells``, with NaN for an unreadable one."""
    return classifier.classify_points(slide, shapely.get_coordinates([cell.center for cell in cells])).probabilities


def _classify_crops(classifier: CellClassifier, slide: Slide, cells: Sequence[Annotation]) -> np.ndarray:
    """Return (n, class_count) probabilities of crops around ``cells``, with NaN for one that has no crop."""
    crops = [_read_crop(slide, cell, classifier.card) for cell in cells]
    has_crop = np.array([crop is not None for crop in crops])
    probabilities = np.full((len(cells), len(classifier.card.classes)), np.nan, np.float32)
    probabilities[has_crop] = classifier.classify_images([crop for crop in crops if crop is not None])
    return probabilities


def _read_crop(slide: Slide, cell: Annotation, card: ModelCard) -> np.ndarray | None:
    """Crop and preprocess ``cell`` as the model's training images were."""
    assert card.input_size_px is not None
    if cell.geometry.geom_type == "Point":
        cell = outline_point(cell, slide)
    resampled = ResampledSlide.from_mpp(slide, CROP_MPP)
    level0_bounds = cell.geometry.buffer(CROP_MARGIN_UM / slide.require_mpp()).bounds
    left, top, right, bottom = (round(bound / resampled.scale) for bound in level0_bounds)
    width = right - left
    height = bottom - top
    if not cell.geometry.area or max(width, height) * resampled.mpp > MAX_CROP_SIZE_UM:
        return None
    rgb, unreadable = resampled.read_region(left, top, width, height)
    if unreadable is not None:
        return None
    return card.preprocessing.prepare_image(rgb, resampled.mpp / card.mpp, card.input_size_px, is_crop=True)


def _create_grade(cell: Annotation, class_probabilities: np.ndarray, card: ModelCard) -> Grade:
    """Sum the probabilities of classes that share a label, and select the best label on one side of the threshold."""
    if np.isnan(class_probabilities).any():
        return Grade(cell, "", 0)
    labels = list(dict.fromkeys(card.labels))
    label_probabilities = np.bincount([labels.index(label) for label in card.labels], class_probabilities)
    is_abnormal = np.isin(labels, np.array(card.labels)[card.is_abnormal_class])
    # The threshold favors abnormal, as it does in the model's evaluation.
    exceeds_threshold = is_abnormal.any() and label_probabilities[is_abnormal].sum() >= card.threshold
    is_candidate = is_abnormal if exceeds_threshold else ~is_abnormal
    best_index = int(np.argmax(np.where(is_candidate, label_probabilities, -1)))
    return Grade(cell, labels[best_index], float(label_probabilities[best_index]))
