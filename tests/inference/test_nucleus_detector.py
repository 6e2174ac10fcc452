"""The nucleus detector's padding, stain gate and decoding, with a backend that responds to black pixels."""

from unittest.mock import Mock

import numpy as np
import pytest

from napari_cervix.inference.nucleus_detector import NucleusDetector, get_cached_detector
from napari_cervix.models.directory import load_model
from napari_cervix.models.errors import ModelKindError
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, MAP_STRIDE_PX

PEAK_LOGITS = np.array([2, 3, -4], np.float32)
"""Abnormal, nucleus and high grade."""


def predict_maps(images):
    is_black = images[:, None, ::MAP_STRIDE_PX, ::MAP_STRIDE_PX, 0] == 0
    return np.where(is_black, PEAK_LOGITS[:, None, None], np.float32(-20))


@pytest.fixture
def backend():
    return Mock(side_effect=predict_maps)


@pytest.fixture
def background_rgb():
    """Neither dimension is a whole number of blocks."""
    return np.full((50, 70, 3), 255, np.uint8)


@pytest.fixture
def nucleus_rgb(background_rgb):
    """The nucleus is centered on (67, 21), in the last partial block."""
    background_rgb[20:22, 66:68] = 0
    return background_rgb


@pytest.mark.parametrize("method_name", ["screen_image", "detect_candidates", "detect_nuclei"])
def test_position_is_in_image_pixels(backend, nucleus_rgb, method_name):
    detections = getattr(NucleusDetector(backend), method_name)(nucleus_rgb)
    np.testing.assert_allclose(detections.xy, [(67, 21)])


def test_image_is_padded_to_whole_blocks(backend, nucleus_rgb):
    NucleusDetector(backend).detect_candidates(nucleus_rgb)
    (images,) = backend.call_args.args
    assert images.shape == (1, 4 * BLOCK_SIZE_PX, 5 * BLOCK_SIZE_PX, 3)


def test_detections_have_the_logit_of_each_map(backend, nucleus_rgb):
    detections = NucleusDetector(backend).screen_image(nucleus_rgb)
    assert [*detections.abnormal_logit, *detections.nucleus_logit, *detections.high_grade_logit] == [2, 3, -4]


def test_score_is_calibrated(backend, nucleus_rgb):
    assert NucleusDetector(backend, calibration=(2, -4)).screen_image(nucleus_rgb).score == pytest.approx([0.5])


def test_candidate_below_min_score_is_dropped(backend, nucleus_rgb):
    assert len(NucleusDetector(backend, calibration=(1, -4), min_score=0.2).screen_image(nucleus_rgb)) == 0


def test_network_is_not_run_on_background(backend, background_rgb):
    detector = NucleusDetector(backend)
    assert len(detector.screen_image(background_rgb)) == len(detector.detect_seeds(background_rgb, 0.05)) == 0
    backend.assert_not_called()


def test_detector_is_loaded_once_per_model():
    assert get_cached_detector(load_model()) is get_cached_detector(load_model())


def test_patch_classifier_is_refused(patch_model):
    with pytest.raises(ModelKindError, match="is a patch classifier, but nucleus detection requires a screener"):
        get_cached_detector(patch_model)
