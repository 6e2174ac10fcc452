"""Model directories in format 1 open with every value, and give the same outputs."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from napari_cervix.evaluation.summary import format_model_summary
from napari_cervix.inference.backends.base import open_backend
from napari_cervix.models.directory import load_model, write_card
from napari_cervix.models.serialization import load_network
from tests.stored_formats import format_1

EXPECTED_CARDS = {"classifier": format_1.CLASSIFIER_CARD, "screener": format_1.SCREENER_CARD}
MAX_ONNX_ERROR = {"classifier": 1e-5, "screener": 2.5}
"""The screener's ONNX file is quantized to 8 bits, and its logits span 31."""


@pytest.fixture(params=EXPECTED_CARDS)
def model_name(request):
    return request.param


@pytest.fixture
def model(fixture_directory, model_name):
    return load_model(format_1.unpack_model(fixture_directory / model_name))


@pytest.fixture
def expected_output(model_name):
    return np.load(format_1.FIXTURE_DIRECTORY / f"{model_name}_output.npy")


def test_card_keeps_every_value(model, model_name):
    assert replace(model.card, sha256={}) == EXPECTED_CARDS[model_name]


def test_card_is_written_with_the_same_keys(model, model_name):
    write_card(model.directory, model.card)
    format_1.assert_json_preserved(
        model.directory / "model.json", format_1.FIXTURE_DIRECTORY / model_name / "model.json"
    )


def test_summary_reads_the_stored_scores(model):
    assert "A stored warning." in format_model_summary(model.card)
    assert "0.750" in format_model_summary(model.card)


def test_network_has_the_stored_weight_keys_shapes_and_values(model):
    expected_weights = safetensors.torch.load_file(model.directory / "weights.safetensors")
    torch.testing.assert_close(dict(load_network(model).state_dict()), expected_weights, rtol=0, atol=0)


def test_torch_network_gives_the_stored_output(model, expected_output):
    with torch.no_grad():
        output = load_network(model)(torch.from_numpy(format_1.MODEL_INPUT))
    np.testing.assert_allclose(output, expected_output, rtol=1e-3, atol=1e-3)


def test_onnx_network_gives_the_stored_output(model, model_name, expected_output):
    output = open_backend(model, "cpu")(format_1.MODEL_INPUT)
    np.testing.assert_allclose(output, expected_output, rtol=0, atol=MAX_ONNX_ERROR[model_name])
