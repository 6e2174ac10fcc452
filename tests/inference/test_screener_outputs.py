import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import open_slide
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.inference.backends.base import open_backend
from napari_cervix.inference.backends.torch import TorchBackend
from napari_cervix.inference.peak_detection import detect_peaks, sigmoid
from napari_cervix.models.directory import load_model
from napari_cervix.models.screener_spec import ABNORMAL_CHANNEL, MAP_STRIDE_PX, SCREENER_MPP
from napari_cervix.slide.resampling import ResampledSlide


@given(st.floats(20, 100), st.floats(20, 100))
def test_peak_is_detected_once_at_its_position(x, y):
    centers = (np.arange(60) + 0.5) * MAP_STRIDE_PX
    logits = 2 - ((centers - x) ** 2 + (centers[:, None] - y) ** 2) / 3
    (peak_xy,) = detect_peaks(logits.astype(np.float32), 0.01).xy
    assert peak_xy == pytest.approx((x, y), abs=0.5)


def test_quantized_screener_agrees_with_torch(synthetic_slide_path):
    slide = open_slide(synthetic_slide_path)
    model = load_model()
    rgb = ResampledSlide.from_mpp(slide, SCREENER_MPP).read_region(400, 400, 512, 512).rgb
    batch = apply_white_balance(rgb, slide.background_color)[None]
    quantized_scores = sigmoid(open_backend(model, "cpu")(batch))[0, ABNORMAL_CHANNEL]
    float_scores = sigmoid(TorchBackend(model, torch.device("cpu"))(batch))[0, ABNORMAL_CHANNEL]
    assert float_scores.max() > 0.3
    assert np.abs(quantized_scores - float_scores).max() < 0.15
