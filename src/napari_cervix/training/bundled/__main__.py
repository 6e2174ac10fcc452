"""Train the bundled screener: `python -m napari_cervix.training.bundled DATA_DIRECTORY --out DIRECTORY`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cyclopts
import safetensors.torch
import torch

from napari_cervix.inference.backends.torch import select_device
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, load_model
from napari_cervix.models.kinds import SCREENER
from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.options import Device
from napari_cervix.training.bundled.model_directory import record_test_metrics, write_model_directory
from napari_cervix.training.bundled.pipeline import train_second_stage
from napari_cervix.training.bundled.recipe import InferenceSettings, TrainingRecipe
from napari_cervix.training.bundled.sources import read_training_fields


def train_bundled_screener(
    data_directory: Path,
    *,
    output_directory: Annotated[Path, cyclopts.Parameter(name="--out")],
    detector_directory: Annotated[Path, cyclopts.Parameter(name="--detector")] = BUNDLED_MODEL_DIRECTORY,
    classifier_path: Annotated[Path | None, cyclopts.Parameter(name="--classifier")] = None,
    pretrained_path: Annotated[Path | None, cyclopts.Parameter(name="--pretrained")] = None,
    device: Device = "auto",
    step_scale: float = 1,
    batch_scale: float = 1,
) -> None:
    """Train and quantize a second stage, then calibrate and test it together with an existing first stage.

    Args:
        data_directory: Contains cric/train, cric/test, lbc and bttfa.
        output_directory: The new model directory.
        detector_directory: The screener whose first stage is copied unchanged. The bundled first stage is the result
            of `napari-cervix train` on cric/train with `--kind screener --epochs 40`.
        classifier_path: Skips training, and takes the second stage's weights from this safetensors file.
        pretrained_path: ResNet-18's ImageNet weights. By default they are downloaded.
        device: Where to train.
        step_scale: Multiplies the step count of every stage.
        batch_scale: Multiplies the batch size of every stage.
    """
    require_empty_directory(output_directory)
    detector = load_model(detector_directory)
    detector.require_kind(SCREENER, "the first stage")
    recipe = TrainingRecipe()
    recipe = replace(recipe, rounds=tuple(part.scale_workload(step_scale, batch_scale) for part in recipe.rounds))
    fields = read_training_fields(data_directory)
    if classifier_path:
        classifier = CandidateClassifier()
        classifier.load_state_dict(safetensors.torch.load_file(classifier_path))
    else:
        classifier = train_second_stage(fields, recipe, select_device(device).device, pretrained_path)
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        write_model_directory(temporary_directory, detector, classifier, fields, recipe, InferenceSettings())
        record_test_metrics(temporary_directory, data_directory / "cric" / "test")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("napari_cervix.training").setLevel(logging.INFO)
    torch.set_flush_denormal(True)
    cyclopts.run(train_bundled_screener)
