"""Writing the model directory of trained networks: its weight files, its calibration, its card and its test."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from napari_cervix.datasets.samples import ID_LENGTH
from napari_cervix.evaluation.outputs import METRICS_FILENAME
from napari_cervix.evaluation.screener import evaluate_screener
from napari_cervix.inference.nucleus_detector import Detections
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.io.records import write_json
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.card import ModelCard, SecondStage, TrainingData
from napari_cervix.models.directory import ONNX_FILENAME, WEIGHTS_FILENAME, Model, load_model, write_card
from napari_cervix.models.head import Head, save_head, save_reference_cells
from napari_cervix.models.kinds import SCREENER
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.networks.screener import CLASSES, NORMALIZATION
from napari_cervix.models.screener_spec import SCREENER_MPP
from napari_cervix.models.serialization import save_classifier_network
from napari_cervix.storage.slide_record import compute_fingerprint
from napari_cervix.training.bundled import calibration
from napari_cervix.training.bundled.fields import Field, Label
from napari_cervix.training.bundled.quantization import quantize_classifier
from napari_cervix.training.bundled.recipe import InferenceSettings, TrainingRecipe
from napari_cervix.training.bundled.sources import CREDITS
from napari_cervix.training.provenance import get_training_versions
from napari_cervix.training.screener.pipeline import DETAIL_METRIC_FIELDS

REFERENCE_FIELD_STRIDE = 4
"""The reference cells come from every fourth training field."""
LIMITATIONS = (
    "The model was trained on squamous cells in fields from three laboratories, and on no whole slide. It cannot "
    "judge glandular lesions, endometrial cells or organisms."
)


def write_model_directory(
    directory: Path,
    detector: Model,
    classifier: CandidateClassifier,
    fields: Sequence[Field],
    recipe: TrainingRecipe,
    settings: InferenceSettings,
) -> None:
    """Write a model with the first stage of `detector` to the existing `directory`.

    `recipe` divides `fields` into the training and validation fields of `classifier`.
    """
    training_fields = [field for field in fields if field.group not in recipe.validation_groups]
    validation_fields = [field for field in fields if field.group in recipe.validation_groups]
    for filename in (WEIGHTS_FILENAME, ONNX_FILENAME):
        shutil.copyfile(detector.directory / filename, directory / filename)
    save_classifier_network(directory, classifier)
    quantize_classifier(directory, training_fields, recipe.seed)
    save_head(directory, Head(classifier.head.weight.detach().numpy(), classifier.head.bias.detach().numpy()))

    # The threshold, the tail and the distance are measured with the model itself, and affect none of its scores.
    stage_settings = asdict(settings)
    del stage_settings["false_per_mm2"]
    second_stage = SecondStage(**stage_settings, normal_tail_scale=0, ood_threshold=0)
    card = ModelCard(
        kind=SCREENER.name,
        network=detector.card.network,
        mpp=SCREENER_MPP,
        classes=CLASSES,
        normalization=NORMALIZATION,
        threshold=0,
        second_stage=second_stage,
        limitations=LIMITATIONS,
        training_data=_describe_training_data(fields, training_fields),
        metrics={},
        options={"kind": SCREENER.name, "false_per_mm2": settings.false_per_mm2, "recipe": asdict(recipe)},
        versions=get_training_versions(),
    )
    session = ScreenerSession.from_model(Model(directory, card))

    training_findings = calibration.screen_fields(session, training_fields[::REFERENCE_FIELD_STRIDE])
    reference_cells = calibration.select_reference_cells(training_findings, recipe.seed)
    save_reference_cells(directory, reference_cells)
    validation_findings = calibration.screen_fields(session, validation_fields)
    normal_indices = np.flatnonzero([field.label == Label.NORMAL for field in validation_fields])
    normal_findings = Detections.concatenate([validation_findings[index] for index in normal_indices])
    tail = calibration.fit_normal_tail(
        session.require_candidate_scorer().compute_logits(normal_findings.embeddings, normal_findings.abnormal_logit),
        sum(validation_fields[index].area_mm2 for index in normal_indices),
        settings.false_per_mm2,
    )
    ood_threshold = calibration.calibrate_ood_threshold(validation_fields, validation_findings, reference_cells)
    second_stage = replace(second_stage, normal_tail_scale=tail.scale, ood_threshold=ood_threshold)
    write_card(directory, replace(card, threshold=tail.threshold, second_stage=second_stage))


def record_test_metrics(directory: Path, test_directory: Path) -> None:
    """Evaluate the model in `directory` on the CRIC fields in `test_directory`, and add the metrics to its card.

    No report is written, since a report shows the test fields' cells.
    """
    model = load_model(directory)
    report = run_to_completion(evaluate_screener(model, [test_directory], None, "cpu"))
    metrics = report.evaluation.model_dump(mode="json", exclude=DETAIL_METRIC_FIELDS)
    write_json(directory / METRICS_FILENAME, metrics)
    write_card(directory, replace(model.card, metrics=metrics))


def _describe_training_data(fields: Sequence[Field], training_fields: Sequence[Field]) -> TrainingData:
    label_counts = Counter(label for field in training_fields for label in field.point_labels.tolist())
    return TrainingData(
        slide_ids=sorted({compute_fingerprint(field.path)[:ID_LENGTH] for field in fields}),
        class_counts={
            "low grade": label_counts[Label.LOW_GRADE],
            "high grade": label_counts[Label.HIGH_GRADE],
            "ungraded abnormal": 0,
            "normal": label_counts[Label.NORMAL],
        },
        is_synthetic=False,
        credits=list(CREDITS),
    )
