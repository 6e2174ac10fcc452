"""Variants of the bundled screener."""

import shutil
from dataclasses import replace

from napari_cervix.models.directory import ONNX_FILENAME, WEIGHTS_FILENAME, load_model, write_card
from napari_cervix.models.head import load_head, write_model_copy


def write_screener_variant(directory, head=None, reference_cells=None, threshold=None, **second_stage_changes):
    """Copy the bundled screener to the new ``directory`` with the given changes, and load the copy."""
    model = load_model()
    second_stage = replace(model.card.second_stage, **second_stage_changes)
    card = replace(model.card, second_stage=second_stage, threshold=threshold or model.card.threshold)
    directory.mkdir()
    write_model_copy(model, directory, card, head or load_head(model), reference_cells)
    return load_model(directory)


def write_one_stage_screener(directory):
    """Write the bundled screener's first stage to the new ``directory`` as a model of format 1, and load it."""
    model = load_model()
    directory.mkdir()
    for filename in (WEIGHTS_FILENAME, ONNX_FILENAME):
        shutil.copyfile(model.directory / filename, directory / filename)
    write_card(directory, replace(model.card, second_stage=None, threshold=0.01))
    return load_model(directory)
