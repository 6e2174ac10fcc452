"""The directory of a two-stage screener."""

import json

import numpy as np
import pytest

from napari_cervix.errors import CervixError, NewerFormatError
from napari_cervix.io.records import read_record
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, SECOND_STAGE_FILENAMES, load_model
from napari_cervix.models.head import Head, load_head
from tests.support.model_factories import write_screener_variant


def test_reader_of_format_1_refuses_the_card():
    with pytest.raises(NewerFormatError):
        read_record(BUNDLED_MODEL_DIRECTORY / "model.json", ModelCard, max_format_version=1)


def test_card_has_the_stored_keys():
    stored_card = json.loads((BUNDLED_MODEL_DIRECTORY / "model.json").read_text(encoding="utf-8"))
    assert stored_card["second_stage"].keys() == {
        *("candidate_floor", "always_classify_score", "classified_per_mm2", "min_classified_count"),
        *("classifier_logit_weight", "detector_logit_weight", "suppression_radius_um"),
        *("normal_tail_scale", "ood_threshold", "is_grade_validated"),
    }
    assert stored_card["sha256"].keys() == {
        *("weights.safetensors", "model.onnx", "classifier.safetensors", "classifier.onnx"),
        *("head.safetensors", "reference.safetensors"),
    }


def test_identical_copy_has_the_same_id(tmp_path):
    assert write_screener_variant(tmp_path / "model").id == load_model().id


def test_another_head_changes_the_id_but_not_the_embedding_id(tmp_path):
    model = load_model()
    head = load_head(model)
    copy = write_screener_variant(tmp_path / "model", head._replace(bias=head.bias + 1))
    assert copy.id != model.id
    assert copy.embedding_id == model.embedding_id


def test_another_threshold_changes_the_id(tmp_path):
    assert write_screener_variant(tmp_path / "model", threshold=0.123).id != load_model().id


@pytest.mark.parametrize("filename", SECOND_STAGE_FILENAMES)
def test_corrupt_file_is_named(tmp_path, filename):
    directory = write_screener_variant(tmp_path / "model").directory
    (directory / filename).write_bytes(b"truncated")
    with pytest.raises(CervixError, match=f"{filename} is corrupt"):
        load_model(directory)


def test_head_of_the_wrong_shape_is_refused(tmp_path):
    model = write_screener_variant(tmp_path / "model", Head(np.zeros((2, 3)), np.zeros(2)))
    with pytest.raises(CervixError, match=r"head\.safetensors is corrupt"):
        load_head(model)
