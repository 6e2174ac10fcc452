"""The command that trains the bundled screener, on a few fields and for a few steps."""

import pandas as pd
import pytest
import safetensors.torch
import timm
import torch

from napari_cervix.models.directory import ONNX_FILENAME, load_model
from napari_cervix.models.serialization import load_classifier_network
from napari_cervix.training.bundled import __main__ as command
from napari_cervix.training.bundled.recipe import InferenceSettings, TrainingRecipe
from napari_cervix.training.bundled.sources import read_lbc_fields

pytestmark = pytest.mark.realdata


def link_subset(data_directory, directory):
    """Return ``directory``, with the tables of ``data_directory`` cut to a few images of each kind."""
    for split in ("train", "test"):
        table = pd.read_csv(data_directory / "cric" / split / "classifications.csv")
        is_normal = table["bethesda_system"].str.startswith("Negative").groupby(table["image_id"]).transform("all")
        is_validation = ("cric_" + table["group"].astype(str)).isin(TrainingRecipe().validation_groups)
        image_ids = table.groupby([is_normal, is_validation])["image_id"].first()
        write_subset(
            table[table["image_id"].isin(image_ids)], data_directory, directory, f"cric/{split}", "classifications"
        )
    write_subset(
        pd.read_csv(data_directory / "lbc" / "labels.csv").groupby("label").head(2),
        data_directory,
        directory,
        "lbc",
        "labels",
    )
    (directory / "bttfa" / "images").mkdir(parents=True)
    (directory / "bttfa" / "masks").symlink_to(data_directory / "bttfa" / "masks")
    image_path = min((data_directory / "bttfa" / "images").glob("*.jpg"))
    (directory / "bttfa" / "images" / image_path.name).symlink_to(image_path)
    return directory


def write_subset(table, data_directory, directory, name, table_stem):
    (directory / name).mkdir(parents=True)
    (directory / name / "images").symlink_to(data_directory / name / "images")
    table.to_csv(directory / name / f"{table_stem}.csv", index=False)


def test_command_writes_a_model_that_loads(data_directory, tmp_path, monkeypatch):
    # The low floor gives candidates in every field, and the budget keeps their classification short.
    monkeypatch.setattr(
        command,
        "InferenceSettings",
        lambda: InferenceSettings(candidate_floor=1e-6, min_classified_count=8, always_classify_score=1),
    )
    monkeypatch.setattr("napari_cervix.training.bundled.quantization.BATCH_COUNT", 1)
    safetensors.torch.save_file(timm.create_model("resnet18").state_dict(), tmp_path / "initial.safetensors")
    command.train_bundled_screener(
        link_subset(data_directory, tmp_path / "data"),
        output_directory=tmp_path / "model",
        pretrained_path=tmp_path / "initial.safetensors",
        device="cpu",
        step_scale=0.0005,
        batch_scale=0.1,
    )
    model = load_model(tmp_path / "model")
    assert model.card.sha256[ONNX_FILENAME] == load_model().card.sha256[ONNX_FILENAME]
    assert 0 < model.card.threshold < 1
    assert len(model.card.training_data.credits) == 3
    assert "average_precision" in model.card.metrics
    assert all(torch.isfinite(weight).all() for weight in load_classifier_network(model).parameters())


def test_liquid_based_test_slides_are_not_read(data_directory, monkeypatch):
    monkeypatch.setattr("napari_cervix.training.bundled.sources.LBC_FIELD_SIZE_UM", (8, 8))
    slide_numbers = {int(field.group.split("_")[2]) for field in read_lbc_fields(data_directory / "lbc")}
    assert slide_numbers
    assert not any(number % 4 == 3 for number in slide_numbers)
