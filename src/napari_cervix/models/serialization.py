"""Conversion between a torch network and the weight files of a model directory."""

import logging
import warnings
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from napari_cervix.errors import CervixError
from napari_cervix.models.directory import (
    CARD_FILENAME,
    CLASSIFIER_ONNX_FILENAME,
    CLASSIFIER_WEIGHTS_FILENAME,
    ONNX_FILENAME,
    WEIGHTS_FILENAME,
    Model,
)
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier, EmbeddingNetwork
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, CROP_SIZE_PX


def load_network(model: Model) -> nn.Module:
    """Return the network of ``model``, or its first stage, with its weights, on the CPU and in evaluation mode."""
    return _load_weights(model.kind.build_network(model.card), model, WEIGHTS_FILENAME)


def load_classifier_network(model: Model) -> CandidateClassifier:
    """Return the second stage of ``model``, like `load_network`. Its head is that of training, not `load_head`."""
    return _load_weights(CandidateClassifier(), model, CLASSIFIER_WEIGHTS_FILENAME)


def _load_weights[N: nn.Module](network: N, model: Model, filename: str) -> N:
    try:
        network.load_state_dict(safetensors.torch.load((model.directory / filename).read_bytes()))
    except RuntimeError as error:
        raise CervixError(
            f"{model.directory / CARD_FILENAME} is corrupt: its network, {model.card.network}, "
            f"does not match {filename}."
        ) from error
    return network.eval()


def save_network(directory: Path, network: nn.Module, input_size_px: int | None) -> None:
    """Write both weight files of ``network`` to ``directory``, and leave it on the CPU in evaluation mode.

    The ONNX graph takes square images of ``input_size_px``, or images of any size if that is None.
    """
    _save_weights(directory / WEIGHTS_FILENAME, network)
    (directory / ONNX_FILENAME).write_bytes(_export_onnx(network, input_size_px))


def save_classifier_network(directory: Path, network: CandidateClassifier) -> None:
    """Write both weight files of the second stage ``network``, like `save_network`. The ONNX graph has no head."""
    _save_weights(directory / CLASSIFIER_WEIGHTS_FILENAME, network)
    (directory / CLASSIFIER_ONNX_FILENAME).write_bytes(_export_onnx(EmbeddingNetwork(network).eval(), CROP_SIZE_PX))


def _save_weights(path: Path, network: nn.Module) -> None:
    network.cpu().eval()
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    path.write_bytes(safetensors.torch.save(tensors))


def _export_onnx(network: nn.Module, input_size_px: int | None) -> bytes:
    if input_size_px:
        example_size = (input_size_px, input_size_px)
        dynamic_axes = {0: "n"}
    else:
        example_size = (8 * BLOCK_SIZE_PX, 9 * BLOCK_SIZE_PX)
        dynamic_axes = {0: "n", 1: "height", 2: "width"}
    example = torch.zeros(2, *example_size, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (example,), input_names=["rgb"], dynamic_shapes=(dynamic_axes,), verbose=False
        )
    assert program is not None
    proto = program.model_proto
    # The exporter records a stack trace on every node, which contains paths of the user's machine.
    messages: list[Any] = [proto, proto.graph, *proto.graph.node]
    for message in messages:
        del message.metadata_props[:]
    return proto.SerializeToString()
