"""The evaluation and threshold in an adapted screener's directory."""

from dataclasses import replace
from pathlib import Path

from napari_cervix.evaluation.adaptation_results import AdaptationEvaluation, ThresholdChoice
from napari_cervix.evaluation.outputs import METRICS_FILENAME, REPORT_FILENAME
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.html import write_html
from napari_cervix.io.records import write_json
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import CARD_FILENAME, Model, load_model
from napari_cervix.models.head import Head, load_head, write_model_copy


def write_adapted_model(
    directory: Path, base_model: Model, card: ModelCard, head: Head, evaluation: AdaptationEvaluation
) -> Model:
    """Write ``base_model`` to ``directory`` with ``card``, ``head`` and the threshold of ``evaluation``."""
    card = replace(card, threshold=evaluation.threshold, metrics=evaluation.to_record())
    with write_atomically(directory, marker_filename=CARD_FILENAME) as temporary_directory:
        temporary_directory.mkdir()
        write_model_copy(base_model, temporary_directory, card, head)
        write_json(temporary_directory / METRICS_FILENAME, evaluation.to_record())
        write_html(temporary_directory / REPORT_FILENAME, "adapted_model.html", evaluation=evaluation, card=card)
    return load_model(directory)


def get_adaptation_evaluation(model: Model) -> AdaptationEvaluation:
    """Return the evaluation that the card of the adapted screener ``model`` holds."""
    return AdaptationEvaluation.model_validate(model.card.metrics)


def apply_threshold_choice(model: Model, choice: ThresholdChoice) -> Model:
    """Give the adapted screener ``model`` the threshold of ``choice``, in its card, its metrics and its report."""
    if choice.metrics.threshold == model.card.threshold:
        return model
    evaluation = get_adaptation_evaluation(model).select_choice(choice)
    return write_adapted_model(model.directory, model, model.card, load_head(model), evaluation)
