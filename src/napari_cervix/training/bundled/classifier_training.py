"""Training of the cell classifier."""

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from napari_cervix.models.networks.candidate_classifier import CandidateClassifier
from napari_cervix.models.screener_spec import ABNORMAL_LOGIT, CROP_SIZE_PX, HIGH_GRADE_LOGIT
from napari_cervix.training.bundled.atlas import FieldAtlas
from napari_cervix.training.bundled.cell_batches import CellBatchSampler, sample_plain_crops
from napari_cervix.training.bundled.cell_table import Stratum, assign_pseudo_labels
from napari_cervix.training.bundled.fields import Label
from napari_cervix.training.bundled.optimization import enable_mixed_precision, minimize_loss
from napari_cervix.training.bundled.recipe import RoundRecipe

HEAD_LEARNING_RATE = 1e-3
WEIGHT_DECAY = 0.05
GRADE_LOSS_WEIGHT = 0.5
INFERENCE_BATCH_SIZE = 16
SMALL_CROP_SIZE_PX = 64
EARLY_LAYER_NAMES = ("conv1", "bn1", "layer1")


def compute_label_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Return the cross-entropy of (n, 2) `logits` against (n,) `Label` values. Normal cells have no grade loss."""
    is_abnormal = (labels > Label.NORMAL).float()
    is_high_grade = (labels == Label.HIGH_GRADE).float()
    abnormal_loss = functional.binary_cross_entropy_with_logits(logits[:, ABNORMAL_LOGIT], is_abnormal)
    grade_loss = functional.binary_cross_entropy_with_logits(logits[:, HIGH_GRADE_LOGIT], is_high_grade, is_abnormal)
    return abnormal_loss + GRADE_LOSS_WEIGHT * grade_loss


@torch.no_grad()
def predict_pseudo_labels(
    classifier: CandidateClassifier, atlas: FieldAtlas, table: pd.DataFrame, positives_per_field: int
) -> pd.DataFrame:
    """Return the cell table `table` with pseudo-labels from `classifier`, which is left in evaluation mode."""
    rows = table[table["stratum"] == Stratum.UNLABELED_IN_ABNORMAL_LIQUID]
    points = rows[["x", "y"]].to_numpy()
    logits = np.empty(len(rows))
    classifier.eval()
    for start in range(0, len(rows), INFERENCE_BATCH_SIZE):
        batch = slice(start, start + INFERENCE_BATCH_SIZE)
        logits[batch] = classifier(sample_plain_crops(atlas, points[batch]))[1][:, ABNORMAL_LOGIT].cpu().numpy()
    return assign_pseudo_labels(table, pd.Series(logits, rows.index), positives_per_field)


def train_classifier(
    classifier: CandidateClassifier, atlas: FieldAtlas, table: pd.DataFrame, recipe: RoundRecipe
) -> None:
    """Train `classifier` in place on the rows of the cell table `table`, and leave it in evaluation mode."""
    classifier.to(atlas.device)
    for name in EARLY_LAYER_NAMES:
        classifier.trunk.get_submodule(name).requires_grad_(not recipe.freeze_early_layers)
    sampler = CellBatchSampler(atlas, table, recipe.stratum_weights, recipe.augmentation)
    pseudo_label_steps = {round(fraction * recipe.classifier_steps) for fraction in recipe.pseudo_label_progress}

    def compute_loss(step: int) -> torch.Tensor:
        nonlocal sampler
        if step in pseudo_label_steps:
            labeled_table = predict_pseudo_labels(classifier, atlas, table, recipe.positives_per_field)
            sampler = CellBatchSampler(atlas, labeled_table, recipe.stratum_weights, recipe.augmentation)
        is_small = step < recipe.small_crop_fraction * recipe.classifier_steps
        batch = sampler.sample_batch(recipe.classifier_batch_size, SMALL_CROP_SIZE_PX if is_small else CROP_SIZE_PX)
        with enable_mixed_precision(atlas.device):
            _, logits = classifier.train()(batch.rgb)
        if recipe.mines_hard_negatives:
            sampler.update_negative_weights(batch.indices, logits[:, ABNORMAL_LOGIT].detach().float().sigmoid())
        return compute_label_loss(logits.float(), batch.labels)

    parameter_groups: list[dict[str, object]] = [
        {"params": [*classifier.trunk.parameters(), *classifier.projection.parameters()]},
        {"params": list(classifier.head.parameters()), "lr": HEAD_LEARNING_RATE},
    ]
    optimizer = torch.optim.AdamW(
        parameter_groups, recipe.classifier_learning_rate, weight_decay=WEIGHT_DECAY, fused=True
    )
    minimize_loss("classifier", compute_loss, optimizer, recipe.classifier_steps)
    classifier.eval()
