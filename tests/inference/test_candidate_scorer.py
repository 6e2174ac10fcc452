"""The second stage's budget, its suppression of duplicates, and its scores at given points."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from napari_cervix.inference.backends.torch import TorchBackend
from napari_cervix.inference.candidate_scorer import suppress_non_maxima
from napari_cervix.inference.crops import read_slide_crops
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.models.directory import load_model
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import read_balanced_level

STRONG_LOGIT = 3


@pytest.fixture
def scorer():
    scorer = get_cached_session().candidate_scorer
    settings = replace(scorer.settings, always_classify_score=0.9, classified_per_mm2=2, min_classified_count=3)
    return replace(scorer, settings=settings)


def create_candidates(logits):
    logits = np.array(logits, np.float32)
    xy = np.column_stack([np.arange(len(logits)), np.zeros(len(logits))])
    return Detections(xy, logits, logits, logits, logits, np.empty((len(logits), 0), np.float16))


@pytest.mark.parametrize(("area_mm2", "expected_logits"), [(0.01, [0, -1]), (2.5, [0, -1, -2, -3])])
def test_best_weak_candidates_fill_the_budget(scorer, area_mm2, expected_logits):
    candidates = create_candidates([-4, -1, STRONG_LOGIT, -3, 0, -2])
    assert scorer.select_weak(candidates, area_mm2).abnormal_logit.tolist() == expected_logits


def test_strong_candidates_are_classified_beyond_the_budget(scorer):
    assert len(scorer.select_strong(create_candidates([STRONG_LOGIT] * 50 + [0]))) == 50


def test_tied_candidates_are_selected_whatever_their_order(scorer):
    candidates = create_candidates([0] * 10)
    reversed_candidates = candidates.select(np.arange(10)[::-1])
    np.testing.assert_array_equal(scorer.select_weak(candidates, 1).xy, scorer.select_weak(reversed_candidates, 1).xy)


def test_suppressed_point_suppresses_no_other():
    xy = np.array([(0.0, 0), (5, 0), (10, 0)])
    assert suppress_non_maxima(xy, np.array([0.9, 0.8, 0.7]), radius=7).tolist() == [0, 2]


def test_points_of_an_image_and_of_its_slide_get_the_scores_of_screening(six_cell_slide):
    session = get_cached_session()
    images = read_balanced_level(six_cell_slide, 2), read_balanced_level(six_cell_slide, 1)
    findings = session.screen_image(*images)
    assert len(findings) >= 2
    for points in (
        session.score_image_points(*images, findings.xy),
        session.score_slide_points(six_cell_slide, 4 * findings.xy),
    ):
        np.testing.assert_allclose(points.score, findings.score, atol=1e-3)
        np.testing.assert_allclose(points.embeddings, findings.embeddings, atol=0.01)


def test_quantized_classifier_agrees_with_torch(six_cell_slide, six_cell_annotations):
    xy = np.array([outline.centroid.coords[0] for outline in six_cell_annotations])
    crops = list(read_slide_crops(six_cell_slide, xy))
    scorer = get_cached_session().candidate_scorer
    float_scorer = replace(scorer, backend=TorchBackend(load_model(), torch.device("cpu"), is_second_stage=True))
    candidates = create_candidates(np.zeros(len(xy)))
    float_scores = float_scorer.score_candidates(candidates, crops).score
    assert np.ptp(float_scores) > 0.3
    np.testing.assert_allclose(scorer.score_candidates(candidates, crops).score, float_scores, atol=0.08)


def test_crop_of_a_focal_stack_comes_from_the_sharp_plane(focal_stack_path, focal_stack_cells):
    slide = Slide(focal_stack_path)
    cell = next(cell for cell in focal_stack_cells if cell.plane != 0)
    xy = np.array(cell.center.coords)
    session = get_cached_session()
    stacked_points = session.score_slide_points(slide.select_plane(None), xy)
    sharp_points = session.score_slide_points(slide.select_plane(cell.plane), xy)
    np.testing.assert_array_equal(stacked_points.embeddings, sharp_points.embeddings)
