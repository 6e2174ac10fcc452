"""The evaluation job: a saved model on data of the user's choice. On the CPU it loads no torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_cervix.evaluation.results import Evaluation
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.io.records import get_package_versions
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.directory import Model
from napari_cervix.models.kinds import PATCH_CLASSIFIER, SCREENER
from napari_cervix.options import Device


def run_evaluation(
    model: Model, data_paths: Sequence[Path], output_directory: Path, mpp: float | None = None, device: Device = "auto"
) -> Job[Evaluation]:
    """Evaluate ``model`` on ``data_paths``, and write the metrics and the report to the new ``output_directory``.

    Data with a test split is scored on that split alone. ``mpp`` is the scale of slides and images that state none.
    """
    require_empty_directory(output_directory)
    yield Progress("Loading")
    # These load SciPy and the slide readers, which would block the caller's thread at import.
    from napari_cervix.evaluation.classifier import evaluate_classifier
    from napari_cervix.evaluation.screener import evaluate_screener

    evaluators = {PATCH_CLASSIFIER: evaluate_classifier, SCREENER: evaluate_screener}
    report = yield from evaluators[model.kind](model, data_paths, mpp, device)
    evaluation = report.evaluation.model_copy(update={"model_id": model.id, "versions": get_package_versions()})
    report = replace(report, evaluation=evaluation)
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        report.write_files(temporary_directory, model.card)
        report.write_id_index(output_directory)
    return evaluation
