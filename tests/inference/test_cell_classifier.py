"""Batched classification of images, and of points on a slide."""

import numpy as np
import pytest

from napari_cervix import open_slide
from napari_cervix.inference.cell_classifier import CellClassifier
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.models.errors import ModelKindError
from napari_cervix.slide.resampling import ResampledSlide
from tests.support.slide_factories import corrupt_level

POINTS_XY = np.array([(x, y) for x in (1500, 3000, 4500) for y in (1500, 3000, 4500)])
"""Their count is not a multiple of the batch size."""


@pytest.fixture(scope="module")
def classifier(patch_model):
    return CellClassifier.from_model(patch_model)


@pytest.fixture(scope="module")
def images(classifier, annotated_slide_path):
    resampled = ResampledSlide.from_mpp(open_slide(annotated_slide_path), classifier.card.mpp)
    return np.array([resampled.read_centered(x, y, classifier.card.input_size_px).rgb for x, y in POINTS_XY])


def test_batches_give_the_same_probabilities_as_single_images(classifier, images):
    expected_probabilities = [classifier.backend(image[None])[0] for image in images]
    np.testing.assert_allclose(classifier.classify_images(images), expected_probabilities, atol=1e-6)


def test_job_gives_the_same_probabilities_as_the_blocking_call(classifier, images):
    probabilities = run_to_completion(classifier.run_classification(images))
    np.testing.assert_array_equal(probabilities, classifier.classify_images(images))


def test_no_images_give_no_rows(classifier):
    assert classifier.classify_images([]).shape == (0, 2)


def test_points_are_classified_in_centered_windows(classifier, images, annotated_slide_path):
    predictions = classifier.classify_points(open_slide(annotated_slide_path), POINTS_XY)
    np.testing.assert_array_equal(predictions.probabilities, classifier.classify_images(images))


def test_unreadable_points_have_no_probabilities(classifier, textured_slide_path):
    slide = open_slide(corrupt_level(textured_slide_path))
    points_xy = np.array([(x, y) for x in range(128, 2048, 256) for y in (128, 768)])
    probabilities, is_readable = classifier.classify_points(slide, points_xy)
    assert 0 < is_readable.sum() < len(points_xy)
    np.testing.assert_array_equal(np.isfinite(probabilities).any(1), is_readable)


def test_screener_is_refused():
    with pytest.raises(ModelKindError, match="is a screener, but cell classification requires a patch classifier"):
        CellClassifier.from_model(load_model())
