"""The sequence of training stages, from fields to a trained classifier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.networks.candidate_detector import CandidateDetector
from napari_cervix.training.bundled.atlas import FieldAtlas
from napari_cervix.training.bundled.cell_table import Stratum, build_cell_table
from napari_cervix.training.bundled.classifier_training import (
    predict_pseudo_labels,
    train_classifier,
)
from napari_cervix.training.bundled.detector_training import train_detector
from napari_cervix.training.bundled.fields import Field
from napari_cervix.training.bundled.recipe import TrainingRecipe


def add_pseudo_labeled_points(atlas: FieldAtlas, table: pd.DataFrame) -> list[Field]:
    """Return the fields of `atlas`, with the pseudo-labeled rows of the cell table `table` as annotated points."""
    fields = list(atlas.fields)
    pseudo_labeled = table[table["stratum"].isin([Stratum.PSEUDO_POSITIVE, Stratum.PSEUDO_NEGATIVE])]
    for index in np.unique(pseudo_labeled["field_index"]):
        rows = pseudo_labeled[pseudo_labeled["field_index"] == index]
        points = rows[["x", "y"]].to_numpy() - atlas.origins[index]
        fields[index] = replace(fields[index], points=points, point_labels=rows["label"].to_numpy())
    return fields


def train_second_stage(
    fields: Sequence[Field], recipe: TrainingRecipe, device: torch.device, pretrained_path: Path | None
) -> CandidateClassifier:
    """Train the classifier, and return it on `device` in evaluation mode.

    Its hard negatives are the candidates of a small mining detector, which is trained here and then discarded.

    Args:
        fields: The prepared fields. Those of `recipe.validation_groups` are not trained on.
        recipe: The hyperparameters.
        device: Holds the fields, up to 8 GB, and the networks.
        pretrained_path: A safetensors file of the classifier's ImageNet trunk. If None, it is downloaded.
    """
    torch.manual_seed(recipe.seed)
    atlas = FieldAtlas([field for field in fields if field.group not in recipe.validation_groups], device)
    detector = CandidateDetector()
    classifier = CandidateClassifier(pretrained_path or True)
    table = None
    for round_recipe in recipe.rounds:
        if round_recipe.detector_steps:
            detector_atlas = atlas
            if table is not None:
                table = predict_pseudo_labels(classifier, atlas, table, round_recipe.positives_per_field)
                detector_atlas = FieldAtlas(add_pseudo_labeled_points(atlas, table), device)
            train_detector(detector, detector_atlas, round_recipe)
        table = build_cell_table(atlas, detector)
        train_classifier(classifier, atlas, table, round_recipe)
    return classifier
