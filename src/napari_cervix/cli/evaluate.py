"""The ``evaluate`` command."""

from pathlib import Path
from typing import Annotated

from napari_cervix.cli.arguments import OUT_FLAG, MppArgument, warn_of_scale_override
from napari_cervix.cli.console import run_with_progress
from napari_cervix.models.reference import load_model_reference
from napari_cervix.options import Device


def run_evaluate_command(
    model: Path,
    data: list[Path],
    /,
    *,
    output_directory: Annotated[Path, OUT_FLAG],
    mpp: MppArgument = None,
    device: Device = "auto",
) -> None:
    """Score a model on labelled data: all of it, or its test split if it has one.

    Parameters
    ----------
    model
        A model directory, or the word bundled for the bundled screener.
    data
        What the train command takes for that kind of model.
    output_directory
        A new directory for metrics.json and report.html.
    device
        Where the model runs; auto takes a GPU if there is one.
    """
    from napari_cervix.evaluation.outputs import REPORT_FILENAME
    from napari_cervix.evaluation.pipeline import run_evaluation

    warn_of_scale_override(data, mpp)
    evaluation = run_with_progress(run_evaluation(load_model_reference(model), data, output_directory, mpp, device))
    print(f"{evaluation.format_summary()}\nReport: {output_directory / REPORT_FILENAME}")
