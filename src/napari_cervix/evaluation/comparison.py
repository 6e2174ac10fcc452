"""The table that compares several classifiers that were trained on one split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_cervix.errors import CervixError
from napari_cervix.evaluation.outputs import METRICS_FILENAME, REPORT_FILENAME, read_evaluation
from napari_cervix.evaluation.result_warnings import merge_warnings
from napari_cervix.evaluation.results import ClassifierEvaluation, Comparison
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.html import write_html
from napari_cervix.io.records import write_json


def write_comparison(
    output_directory: Path,
    model_names: Sequence[str],
    enhancement_scores: dict[str, float],
    options_record: dict[str, Any],
    untrained_names: Sequence[str],
) -> None:
    """Write the metrics and the report that compare the subdirectories ``model_names`` of ``output_directory``.

    ``options_record`` has the training options by public name. ``untrained_names`` are the models that a cancelled run
    did not reach.
    """
    evaluations = {name: _read_classifier_evaluation(output_directory / name) for name in model_names}
    warnings = merge_warnings(evaluations)
    if untrained_names:
        warnings.append(f"Not trained, as the run was cancelled: {', '.join(untrained_names)}.")
    is_leaky = any(evaluation.split == "leaky" for evaluation in evaluations.values())
    comparison = Comparison(
        models=evaluations,
        enhancement_scores=enhancement_scores,
        split="leaky" if is_leaky else "grouped",
        warnings=warnings,
        options=options_record,
    )
    with write_atomically(output_directory / METRICS_FILENAME) as temporary_path:
        write_json(temporary_path, comparison.to_record())
    with write_atomically(output_directory / REPORT_FILENAME) as temporary_path:
        write_html(temporary_path, "comparison.html", comparison=comparison)


def _read_classifier_evaluation(model_directory: Path) -> ClassifierEvaluation:
    evaluation = read_evaluation(model_directory)
    if not isinstance(evaluation, ClassifierEvaluation):
        raise CervixError(f"{model_directory / METRICS_FILENAME} is not the evaluation of a patch classifier.")
    return evaluation
