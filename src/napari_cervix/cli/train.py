"""The ``train`` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from napari_cervix.cli.arguments import OUT_FLAG, MppArgument, expand_to_flags, warn_of_scale_override
from napari_cervix.cli.console import interrupt_event, run_with_progress
from napari_cervix.jobs.job import Cancelled
from napari_cervix.models.reference import load_model_reference
from napari_cervix.training.options import TrainOptions


def run_train_command(
    data: list[Path],
    /,
    *,
    output_directory: Annotated[Path, OUT_FLAG],
    base_model_path: Annotated[Path | None, Parameter(name="--from")] = None,
    mpp: MppArgument = None,
    options: Annotated[TrainOptions, expand_to_flags(TrainOptions)] = TrainOptions(),
) -> None:
    """Train one classifier or compare several, or train a screener or adapt it to your laboratory.

    Parameters
    ----------
    data
        Exported patches, directories of class directories, Herlev or CRIC; for a screener, slides or CRIC.
    output_directory
        A new directory for the model; or that of the same run, cancelled or crashed, to resume it.
    base_model_path
        A model directory to continue from, or the word bundled for the bundled screener.
    """
    from napari_cervix.evaluation.outputs import REPORT_FILENAME
    from napari_cervix.training.pipeline import run_training

    warn_of_scale_override(data, mpp)
    base_model = load_model_reference(base_model_path) if base_model_path else None
    result = run_with_progress(run_training(data, output_directory, options, base_model, mpp))
    # Under torchrun, only the main process has models.
    if result.models:
        print(f"{result.format_summary()}\nModel: {output_directory}\nReport: {output_directory / REPORT_FILENAME}")
    if result.adaptation and len(result.adaptation.threshold_choices) > 1:
        print("To set another threshold, run this again with --threshold and a new --out.")
    if interrupt_event.is_set():
        raise Cancelled
