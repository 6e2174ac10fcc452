"""Training each classifier that the options ask for on one split, so that they can be compared."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from napari_cervix.datasets.samples import hash_content
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.evaluation.classifier import open_centered_dataset
from napari_cervix.evaluation.comparison import write_comparison
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.io.paths import get_sibling_path
from napari_cervix.jobs.job import Cancelled, Job, prefix_progress
from napari_cervix.models.networks.patch_classifier import PAPER_CNN, PatchClassifier
from napari_cervix.training.classifier.data import LabeledData, load_labeled_data
from napari_cervix.training.classifier.pipeline import train_classifier
from napari_cervix.training.distributed import is_main_process
from napari_cervix.training.initial_weights import report_weights_download, resolve_pretrained_weights
from napari_cervix.training.options import CHECKPOINT_SUFFIX, NETWORKS_WITHOUT_PRETRAINED_WEIGHTS, TrainOptions
from napari_cervix.training.request import SINGLE_MODEL_NAME, TrainingOutcome, TrainingRequest


def train_classifiers(request: TrainingRequest) -> Job[TrainingOutcome]:
    """Train the one classifier of ``request``, or each of its variants and then the table that compares them."""
    variants = list_variants(request.options, has_base_model=request.base_model is not None)
    if request.options.centered_directory:
        # Reject an unusable directory before training, not after it.
        open_centered_dataset(Path(request.options.centered_directory))
    if len(variants) > 1:
        return (yield from _train_variants(request, variants))
    (options,) = variants.values()
    history = yield from train_classifier(replace(request, options=options), request.output_directory)
    return TrainingOutcome([SINGLE_MODEL_NAME], history.is_cancelled)


def list_variants(options: TrainOptions, has_base_model: bool = False) -> dict[str, TrainOptions]:
    """Return the options of each model that ``options`` asks for, by subdirectory name.

    With ``has_base_model``, the input and the classes are fixed, so the recipe adds no variants.
    """
    recipe = options.get_recipe()
    network_names = options.network_names
    if not network_names or (PAPER_CNN in network_names and not recipe.supports_paper_cnn):
        raise CervixError(f"The network '{options.network}' cannot be trained with the recipe {recipe.name}.")
    options_by_network = {
        name: replace(
            options, network=name, use_imagenet=options.use_imagenet and name not in NETWORKS_WITHOUT_PRETRAINED_WEIGHTS
        )
        for name in network_names
    }
    return options_by_network if has_base_model else recipe.list_variants(options_by_network, options)


def _train_variants(request: TrainingRequest, variants: dict[str, TrainOptions]) -> Job[TrainingOutcome]:
    data = load_labeled_data(request.data_paths, next(iter(variants.values())), request.mpp, None)
    marker_directory = _get_marker_directory(request, data)
    if not marker_directory.exists():
        require_empty_directory(request.output_directory)
    yield from _check_pretrained_weights(variants.values(), data.size_px)
    with translate_os_errors(marker_directory, "written"):
        marker_directory.mkdir(parents=True, exist_ok=True)

    saved_names = []
    is_cancelled = False
    enhancement_scores: dict[str, float] = {}
    try:
        for name, options in variants.items():
            completion_marker = marker_directory / name
            if not completion_marker.exists():
                job = train_classifier(replace(request, options=options), request.output_directory / name)
                history = yield from prefix_progress(name, job)
                is_cancelled = history.is_cancelled
                if not is_cancelled and is_main_process():
                    completion_marker.mkdir()
            saved_names.append(name)
            if is_cancelled:
                break
        if not is_cancelled and is_main_process():
            enhancement_scores = yield from request.options.get_recipe().rank_enhancements(data.samples)
    except Cancelled:
        if not saved_names:
            raise
        is_cancelled = True
    if is_main_process():
        untrained_names = [name for name in variants if name not in saved_names]
        options_record = request.options.redact_paths().to_record()
        write_comparison(request.output_directory, saved_names, enhancement_scores, options_record, untrained_names)
    return TrainingOutcome(saved_names, is_cancelled)


def _get_marker_directory(request: TrainingRequest, data: LabeledData) -> Path:
    """Return the directory that marks this comparison as started. It has a subdirectory for each finished model."""
    sample_listing = [(sample.file.name, sample.label, sample.split) for sample in data.samples]
    digest = hash_content(json.dumps([request.options.to_record(), request.mpp, sample_listing]).encode())
    return get_sibling_path(request.output_directory, CHECKPOINT_SUFFIX) / digest


def _check_pretrained_weights(variants: Iterable[TrainOptions], input_size_px: int) -> Job[None]:
    """Build each pretrained network once, so that missing weights stop the run now and not after hours."""
    options_by_network = {options.network: options for options in variants if options.use_imagenet}
    for network_name, options in options_by_network.items():
        yield from report_weights_download(options)
        PatchClassifier(network_name, 2, input_size_px, resolve_pretrained_weights(options, network_name))
