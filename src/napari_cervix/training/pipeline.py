"""The training job: from data to a model directory, or to several and the table that compares them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_cervix.errors import InvalidOptionError
from napari_cervix.evaluation.adaptation_results import AdaptationEvaluation
from napari_cervix.evaluation.summary import format_model_summary
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.io.paths import get_sibling_path
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import Model, load_model
from napari_cervix.models.kinds import MODEL_KINDS, PATCH_CLASSIFIER, SCREENER
from napari_cervix.training.errors import ModelKindMismatchError
from napari_cervix.training.options import CHECKPOINT_SUFFIX, TrainOptions

# torch's threads spin while they wait for each other. When anything else needs a core, as the window does, that
# makes training ten times slower. OpenMP reads this once, when torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")


@dataclass(frozen=True)
class TrainingResult:
    """The models that a run saved under ``output_directory``."""

    output_directory: Path
    models: dict[str, Model]
    """By subdirectory name, which is empty for a single model. Under ``torchrun`` only the main process has any."""
    is_cancelled: bool
    device_warnings: tuple[str, ...] = ()
    adaptation: AdaptationEvaluation | None = None
    """The evaluation, if only the head of a screener was refitted."""

    @property
    def model(self) -> Model:
        """The only model, or the first of a comparison."""
        return next(iter(self.models.values()))

    def format_summary(self) -> str:
        """Return a line with the warnings and the main metrics of each model, and any notices about the run."""
        if self.adaptation:
            return self.adaptation.format_summary()
        lines = []
        for name, model in self.models.items():
            summary = format_model_summary(model.card)
            lines.append(f"{name}: {summary}" if name else summary)
        lines.extend(self.device_warnings)
        if self.is_cancelled:
            lines.append("The same training, started again, resumes from here.")
        return "\n".join(lines)


def run_training(
    data_paths: Sequence[Path],
    output_directory: Path,
    options: TrainOptions,
    base_model: Model | None = None,
    mpp: float | None = None,
) -> Job[TrainingResult]:
    """Train on ``data_paths``, from the weights of ``base_model`` if given, and save to ``output_directory``.

    ``mpp`` is the scale of slides and images that state none. Partial results are the `LossHistory` so far. Cancelling
    saves the best finished epoch, and a call with the same arguments resumes the run.
    """
    checkpoint_directory = get_sibling_path(output_directory, CHECKPOINT_SUFFIX)
    if not checkpoint_directory.is_dir():
        require_empty_directory(output_directory)
    if MODEL_KINDS[options.kind] is SCREENER and options.method != "full":
        yield Progress("Loading")
        options = _resolve_method(options, base_model, data_paths)
    options = _resolve_options(options, base_model)
    if base_model and options.method == "head":
        from napari_cervix.training.adaptation.output import get_adaptation_evaluation
        from napari_cervix.training.adaptation.pipeline import adapt_screener

        model = yield from adapt_screener(data_paths, output_directory, options, base_model, mpp)
        return TrainingResult(output_directory, {"": model}, False, adaptation=get_adaptation_evaluation(model))
    yield Progress("Loading torch")
    from napari_cervix.inference.backends.torch import select_device
    from napari_cervix.training.checkpoints import delete_checkpoints
    from napari_cervix.training.classifier.comparison import train_classifiers
    from napari_cervix.training.distributed import is_main_process, open_training_device
    from napari_cervix.training.request import TrainingRequest
    from napari_cervix.training.screener.pipeline import train_screener

    pipelines = {PATCH_CLASSIFIER: train_classifiers, SCREENER: train_screener}
    device_warnings = select_device(options.device).warnings
    for warning in device_warnings:
        yield Progress(warning)
    with open_training_device(options.device) as device:
        request = TrainingRequest(data_paths, output_directory, options, base_model, mpp, device)
        outcome = yield from pipelines[MODEL_KINDS[options.kind]](request)
        if not outcome.is_cancelled:
            delete_checkpoints(checkpoint_directory)
        models = {}
        if is_main_process():
            models = {name: load_model(output_directory / name) for name in outcome.model_names}
        return TrainingResult(output_directory, models, outcome.is_cancelled, device_warnings)


def _resolve_method(options: TrainOptions, base_model: Model | None, data_paths: Sequence[Path]) -> TrainOptions:
    """Return the screener's ``options`` with the method "head" or "full", and reject "head" where it cannot apply."""
    from napari_cervix.datasets.readers.cric import find_cric_splits

    obstacle = None
    if base_model is None:
        obstacle = "none is given"
    elif base_model.card.second_stage is None:
        obstacle = f"{base_model.directory} has no second stage"
    elif cric_paths := list(filter(find_cric_splits, data_paths)):
        obstacle = f"{cric_paths[0]} is CRIC"
    if options.method == "head":
        if obstacle:
            raise InvalidOptionError(f"The option method head needs slides and a two-stage base model, but {obstacle}.")
        return options
    has_full_options = bool(options.epochs or options.batch_size or options.learning_rate)
    return replace(options, method="full" if obstacle or has_full_options else "head")


def _resolve_options(options: TrainOptions, base_model: Model | None) -> TrainOptions:
    """Reject options that would have no effect, and fill in the values of the recipe and of ``base_model``."""
    if base_model is None:
        options.reject_unused_options()
        return options.resolve_defaults()
    base_card = base_model.card
    if base_model.kind is not MODEL_KINDS[options.kind]:
        raise ModelKindMismatchError(
            f"{base_model.directory} is a {base_card.kind} model, but the kind to train is {options.kind}.",
            base_card.kind,
        )
    options.reject_unused_options(_find_overridden_options(options, base_card))
    return replace(options.resolve_defaults(), network=base_card.network, use_imagenet=False, weights_path="")


def _find_overridden_options(options: TrainOptions, base_card: ModelCard) -> dict[str, str]:
    """Return the reason, by field name, for each option whose value the model with ``base_card`` replaces."""
    inherited_values = {
        "network": base_card.network,
        "taxonomy": base_card.options.get("classes"),
        "model_mpp": base_card.mpp,
        "input_mode": base_card.preprocessing.input_type,
        "enhancement": base_card.preprocessing.enhancement,
    }
    reasons = {"weights_path": "training starts from the weights of the base model"}
    for name, inherited_value in inherited_values.items():
        if getattr(options, name) != inherited_value:
            reasons[name] = f"the base model fixes it at {inherited_value}"
    if base_card.preprocessing.input_type == "colour":
        reasons["enhancement"] = "the base model uses no enhancement"
    return reasons
