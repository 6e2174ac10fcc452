"""Running a network on the CPU, and quantizing it for speed. This is the one module that imports ONNX Runtime."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from napari_cervix.errors import CervixError

# ONNX Runtime sends telemetry by default, and reads this variable when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

FATAL_LOG_SEVERITY = 4


class OnnxBackend:
    """Runs the ONNX file ``path``, whose input must be of ``input_size_px``, or of any size if that is None."""

    name = "cpu"
    batch_size = 4
    """Small enough for a layer's output to stay in the processor's cache."""

    def __init__(self, path: Path, input_size_px: int | None = None, warnings: tuple[str, ...] = ()) -> None:
        self.warnings = warnings
        session_options = onnxruntime.SessionOptions()
        # The pipeline runs one tile per core, which uses the cores better than splitting each layer between them.
        session_options.intra_op_num_threads = 1
        # Planning memory again for each tile shape would cost a sixth more of both time and memory.
        session_options.enable_mem_pattern = False
        session_options.log_severity_level = FATAL_LOG_SEVERITY
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), session_options, ["CPUExecutionProvider"])
        except Exception as error:
            raise CervixError(f"{path} cannot be run by ONNX Runtime {onnxruntime.__version__}.") from error
        # A dynamic dimension is a string.
        input_height = self._session.get_inputs()[0].shape[1]
        if input_size_px != (input_height if isinstance(input_height, int) else None):
            raise CervixError(
                f"{path.parent} is corrupt: its card gives the input size as {input_size_px or 'any'}, "
                f"and its network as {input_height}."
            )

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"rgb": rgb})[0]


def quantize_network(
    path: Path,
    calibration_batches: Iterable[np.ndarray],
    *,
    averages_ranges: bool = False,
    is_output_float: bool = True,
) -> None:
    """Rewrite the ONNX file ``path`` in 8 bits, with the activation ranges reached on ``calibration_batches``.

    ``averages_ranges`` keeps one outlier from coarsening every step. With ``is_output_float`` the last convolution
    stays in floating point, so that logits do not tie.
    """
    import onnx
    from onnxruntime import quantization

    proto = onnx.load(path)
    feeds = ({"rgb": batch} for batch in calibration_batches)
    convolution_names = [node.name for node in proto.graph.node if node.op_type == "Conv"]
    logging.getLogger().addFilter(_filter_preprocessing_advice)
    quantization.quantize_static(
        proto,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize", "MaxPool"],
        nodes_to_exclude=convolution_names[-1:] if is_output_float else [],
        per_channel=True,
        # Weights of 7 bits cannot saturate the accumulators of a processor without VNNI, so all processors agree.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        extra_options={"CalibMovingAverage": averages_ranges, "CalibMovingAverageConstant": 0.1},
    )


def _filter_preprocessing_advice(record: logging.LogRecord) -> bool:
    """Drop the quantizer's advice to run a step that the exporter has already run."""
    return "pre-processing before quantization" not in record.getMessage()
