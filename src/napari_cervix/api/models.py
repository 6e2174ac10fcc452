"""Loading, training and evaluating models, and exporting the patches that they train on."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_cervix.api.slides import PathArgument, ProgressCallback, SlideArgument, resolve_paths
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.datasets.patches.record import MANIFEST_FILENAME
from napari_cervix.evaluation.pipeline import run_evaluation
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.jobs.cluster import BatchRunner
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import Model
from napari_cervix.models.reference import BUNDLED_MODEL_NAME, load_model_reference
from napari_cervix.options import Device
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import resolve_scale_arguments
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.pipeline import run_training

if TYPE_CHECKING:
    import pandas as pd

type ModelArgument = Model | PathArgument
type DataArgument = SlideArgument | Iterable[SlideArgument]

_logger = logging.getLogger(__name__)


def load_model(path: PathArgument = BUNDLED_MODEL_NAME) -> Model:
    """Load the model directory at ``path``, or the bundled screener for "bundled"."""
    return load_model_reference(Path(path))


def load_optional_model(model: ModelArgument | None) -> Model | None:
    """Load ``model`` if it is a path, and otherwise return it unchanged."""
    return model if model is None or isinstance(model, Model) else load_model(model)


def export_patches(
    slides: DataArgument,
    output_directory: PathArgument,
    *,
    mpp: float | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Export labeled patches of the annotated ``slides`` to a new ``output_directory``, and return the manifest.

    ``mpp`` supplies a missing scale, and ``options`` are the fields of `PatchOptions`. If a slide fails, the others
    are exported and its error is raised afterwards.
    """
    import pandas as pd

    dataset_directory = Path(output_directory)
    require_empty_directory(dataset_directory)
    paths, mpp = resolve_paths(slides, mpp)
    scale = resolve_scale_arguments(paths, mpp)
    listing = find_slides(paths)
    # Worker processes would import the caller's script again.
    with closing(BatchRunner.create_in_process()) as runner:
        planning_job = plan_patch_export(
            listing.slide_paths, PatchOptions(**options), scale.mpp, runner, fallback_mpp=scale.fallback_mpp
        )
        plan = run_to_completion(planning_job, on_progress)
        plan = run_to_completion(run_patch_export(plan, dataset_directory, runner), on_progress)
    for warning in (*listing.excluded, *plan.get_warnings()):
        _logger.warning("%s", warning)
    if plan.failures:
        raise plan.failures[0]
    return pd.read_csv(dataset_directory / MANIFEST_FILENAME, dtype={"slide_id": str})


def train_model(
    data: DataArgument,
    output_directory: PathArgument,
    *,
    base_model: ModelArgument | None = None,
    mpp: float | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Any,
) -> Model | dict[str, Model]:
    """Train on ``data``, from ``base_model`` if one is given, and return the model saved in ``output_directory``.

    ``data`` is what the ``train`` command takes, ``mpp`` supplies a missing scale, and ``options`` are the fields of
    `TrainOptions`. If they compare several networks or inputs, the result has each model by its name.
    """
    paths, mpp = resolve_paths(data, mpp)
    job = run_training(paths, Path(output_directory), TrainOptions(**options), load_optional_model(base_model), mpp)
    result = run_to_completion(job, on_progress)
    return result.model if len(result.models) == 1 else result.models


def evaluate_model(
    model: ModelArgument,
    data: DataArgument,
    output_directory: PathArgument,
    *,
    mpp: float | None = None,
    device: Device = "auto",
    on_progress: ProgressCallback | None = None,
) -> dict[str, Any]:
    """Score ``model`` on ``data``, or on its test split if it has one, and return the content of ``metrics.json``.

    That file and the report are written to a new ``output_directory``. ``mpp`` supplies a missing scale.
    """
    paths, mpp = resolve_paths(data, mpp)
    loaded_model = model if isinstance(model, Model) else load_model(model)
    job = run_evaluation(loaded_model, paths, Path(output_directory), mpp, device)
    return run_to_completion(job, on_progress).to_record()
