"""Converting the second stage to 8 bits, with activation ranges from the training fields."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from napari_cervix.inference.backends.onnx import quantize_network
from napari_cervix.inference.crops import extract_image_crops
from napari_cervix.models.directory import CLASSIFIER_ONNX_FILENAME
from napari_cervix.training.bundled.fields import Field

BATCH_COUNT = 16
FIELDS_PER_BATCH = 4
CROPS_PER_FIELD = 8


def quantize_classifier(directory: Path, training_fields: Sequence[Field], seed: int) -> None:
    """Rewrite the classifier's ONNX file in `directory` in 8 bits."""
    generator = np.random.default_rng(seed)
    crop_batches = []
    for indices in generator.integers(len(training_fields), size=(BATCH_COUNT, FIELDS_PER_BATCH)):
        fields = [training_fields[index] for index in indices.tolist()]
        crops = [crop for field in fields for crop in extract_image_crops(field.rgb, _sample_points(field, generator))]
        crop_batches.append(_extend_to_full_range(np.array(crops)))
    path = directory / CLASSIFIER_ONNX_FILENAME
    quantize_network(path, crop_batches, averages_ranges=True, is_output_float=False)
    model = onnx.load(path)
    _remove_input_normalization(model.graph)
    onnx.save(model, path)


def _sample_points(field: Field, generator: np.random.Generator) -> np.ndarray:
    """Return annotated nuclei of `field` if it has any, and otherwise random positions."""
    if len(field.points):
        return generator.choice(field.points, CROPS_PER_FIELD)
    return generator.random((CROPS_PER_FIELD, 2)) * field.rgb.shape[1::-1]


def _extend_to_full_range(batch: np.ndarray) -> np.ndarray:
    """Set one pixel of the uint8 `batch` to black and one to white, so that the input is quantized without loss."""
    batch[0, 0, 0] = 0
    batch[0, 0, 1] = 255
    return batch


def _remove_input_normalization(graph: onnx.GraphProto) -> None:
    """Feed the uint8 input of `graph` directly to its first int8 convolution.

    `normalize_rgb` is exactly the dequantization with scale 1/64 and zero point 255, so the conversion to float32
    and back is redundant.
    """
    nodes = list(graph.node)
    quantize_node = next(node for node in nodes if node.op_type == "QuantizeLinear")
    initializers = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    scale, zero_point = (initializers[name] for name in quantize_node.input[1:])
    if not np.isclose(scale, 1 / 64, rtol=1e-4) or zero_point != 255:
        raise ValueError(f"The calibration batches do not span 0..255: scale={scale}, zero_point={zero_point}.")
    (graph_input,) = graph.input
    transpose_node = onnx.helper.make_node("Transpose", [graph_input.name], quantize_node.output, perm=[0, 3, 1, 2])
    quantize_node.CopyFrom(transpose_node)
    required_names = {output.name for output in graph.output}
    for node in reversed(nodes):
        if required_names.intersection(node.output):
            required_names.update(node.input)
        else:
            graph.node.remove(node)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in required_names]:
        graph.initializer.remove(tensor)
