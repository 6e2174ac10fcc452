import shutil

import pytest

from napari_cervix import CervixError
from napari_cervix.evaluation.comparison import write_comparison
from napari_cervix.evaluation.outputs import read_evaluation, read_id_index
from napari_cervix.evaluation.results import ClassifierEvaluation, Comparison
from napari_cervix.training.options import TrainOptions
from tests.support.evaluation_files import (
    copy_with_threshold,
    read_first_report_warning,
    read_metrics,
    read_report,
    run_command,
)


@pytest.fixture(scope="module")
def comparison_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("comparison")


@pytest.fixture(scope="module")
def degenerate_outputs(patch_model, patch_dataset_directory, comparison_directory, tmp_path_factory):
    """The stdout of ``evaluate`` for a model that predicts one class, by the name of that class and of its output."""
    outputs = {}
    for predicted_class, threshold in {"abnormal": 0, "normal": 1}.items():
        model_directory = copy_with_threshold(patch_model, tmp_path_factory.mktemp("copy") / "model", threshold)
        outputs[predicted_class] = run_command(
            "evaluate", model_directory, patch_dataset_directory, "--out", comparison_directory / predicted_class
        )
    return outputs


@pytest.fixture(scope="module")
def all_normal_directory(degenerate_outputs, comparison_directory):
    """The evaluation of `patch_model` at a threshold of 1."""
    return comparison_directory / "normal"


@pytest.fixture(scope="module")
def written_comparison(degenerate_outputs, patch_model, comparison_directory):
    shutil.copytree(patch_model.directory, comparison_directory / "trained")
    write_comparison(comparison_directory, ["trained", "abnormal"], {}, TrainOptions().to_record(), [])
    return comparison_directory


def test_trained_model_separates_the_classes(patch_model):
    assert read_metrics(patch_model.directory)["auc"] > 0.85


def test_trained_model_gets_no_model_warning(patch_model):
    assert read_metrics(patch_model.directory)["model_warnings"] == []


@pytest.mark.parametrize("expected_text", ["synthetic", "say little about a new slide"])
def test_training_report_states_the_limits_of_its_test_split(patch_model, expected_text):
    assert expected_text in read_report(patch_model.directory)


def test_metrics_file_is_read_back_as_a_classifier_evaluation(patch_model):
    evaluation = read_evaluation(patch_model.directory)
    assert isinstance(evaluation, ClassifierEvaluation)
    assert evaluation.to_record() == read_metrics(patch_model.directory)


@pytest.mark.parametrize("content", ["{", '{"auc": 1}'])
def test_corrupt_metrics_file_is_named(tmp_path, content):
    (tmp_path / "metrics.json").write_text(content)
    with pytest.raises(CervixError, match=r"metrics\.json is damaged"):
        read_evaluation(tmp_path)


def test_evaluation_reproduces_the_test_split_of_training(patch_model, all_normal_directory):
    metrics = read_metrics(all_normal_directory)
    assert metrics["split"] == "grouped"
    assert metrics["auc"] == pytest.approx(patch_model.card.metrics["auc"], abs=0.002)


def test_slide_without_an_abnormal_prediction_counts_as_missed(all_normal_directory):
    expected_metrics = {"abnormal": 1, "normal": 0, "sensitivity": 0, "specificity": None}
    assert read_metrics(all_normal_directory)["slide_level"] == expected_metrics


def test_id_of_a_missed_cell_resolves_to_its_slide(all_normal_directory, annotated_slide_path):
    misclassification = read_metrics(all_normal_directory)["mistakes"][0]
    assert misclassification["truth"] == "abnormal"
    assert read_id_index(all_normal_directory) == {misclassification["id"]: annotated_slide_path}


@pytest.mark.parametrize("predicted_class", ["abnormal", "normal"])
def test_degenerate_model_is_the_first_warning(degenerate_outputs, comparison_directory, predicted_class):
    expected_start = f"This model is degenerate: it calls everything {predicted_class}"
    assert degenerate_outputs[predicted_class].splitlines()[-2].startswith(expected_start)
    assert read_first_report_warning(comparison_directory / predicted_class).startswith(expected_start)


def test_comparison_names_its_degenerate_model_first(written_comparison):
    assert read_first_report_warning(written_comparison).startswith("abnormal: This model is degenerate")


def test_metrics_file_is_read_back_as_a_comparison(written_comparison):
    comparison = read_evaluation(written_comparison)
    assert isinstance(comparison, Comparison)
    assert comparison.to_record() == read_metrics(written_comparison)


def test_continuing_from_a_model_trained_on_the_test_slide_is_leaky(
    patch_model, patch_dataset_directory, tmp_path, run_cli
):
    arguments = ["--from", patch_model.directory, "--epochs", 1, "--batch", 4]
    status, output, _ = run_cli("train", patch_dataset_directory, "--out", tmp_path / "model", *arguments)
    assert status == 0
    assert "metrics are biased upward" in output
    assert read_metrics(tmp_path / "model")["split"] == "leaky"
