import pytest
import safetensors.torch
import timm
import torch

from napari_cervix.models.directory import load_model
from napari_cervix.models.networks.patch_classifier import PatchClassifier
from napari_cervix.training.classifier.comparison import list_variants
from napari_cervix.training.options import TrainOptions
from tests.support.evaluation_files import read_metrics, read_report, run_command
from tests.support.synthetic_datasets import write_herlev


@pytest.fixture(scope="module")
def weights_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("weights")
    safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), directory / "test_resnet.safetensors")
    return directory


@pytest.fixture(scope="module")
def paper_a_arguments(patch_dataset_directory, annotated_slide_path, weights_directory):
    centered_directory = weights_directory / "centered"
    run_command("patches", annotated_slide_path, "--rule", "centred", "--out", centered_directory)
    recipe = ["--recipe", "paper-a", "--epochs", 1, "--share", 0.1, "--split", "leaky"]
    return ["train", patch_dataset_directory, *recipe, "--centred", centered_directory, "--weights", weights_directory]


@pytest.fixture(scope="module")
def paper_a_directory(paper_a_arguments, weights_directory):
    output_directory = weights_directory / "comparison"
    run_command(*paper_a_arguments, "--network", "small-cnn, test_resnet", "--out", output_directory)
    return output_directory


@pytest.fixture(scope="module")
def paper_b_directory(tmp_path_factory):
    herlev_directory = write_herlev(tmp_path_factory.mktemp("paper_b") / "herlev")
    output_directory = herlev_directory.with_name("comparison")
    schedule = ["--per-class", 100, "--epochs", 3, "--batch", 16]
    run_command("train", herlev_directory, "--recipe", "paper-b", "--classes", 3, *schedule, "--out", output_directory)
    return output_directory


def test_network_starts_from_local_weights(weights_directory):
    weights_path = weights_directory / "test_resnet.safetensors"
    network = PatchClassifier("test_resnet", 2, 128, weights_path)
    expected_weights = safetensors.torch.load_file(weights_path)
    assert torch.equal(network.body.state_dict()["conv1.0.weight"], expected_weights["conv1.0.weight"])


def test_missing_weights_stop_a_comparison_before_any_training(paper_a_arguments, tmp_path, run_cli):
    status, _, error = run_cli(*paper_a_arguments, "--network", "small-cnn,resnet18", "--out", tmp_path / "comparison")
    assert status == 1
    assert "resnet18.safetensors does not exist" in error
    assert not (tmp_path / "comparison").exists()


def test_paper_a_compares_each_network(paper_a_directory):
    assert list(read_metrics(paper_a_directory)["models"]) == ["small-cnn", "test_resnet"]


def test_leaky_split_is_stated_before_the_results(paper_a_directory):
    assert read_metrics(paper_a_directory)["split"] == "leaky"
    report = read_report(paper_a_directory)
    assert report.index("leaky") < report.index("<table") < report.index("ROC")


def test_centered_test_scores_every_abnormal_cell(paper_a_directory):
    assert read_metrics(paper_a_directory)["models"]["test_resnet"]["centred"]["cells"] == 24


@pytest.mark.parametrize("key", ["roc", "confusion"])
def test_comparison_repeats_the_metrics_of_each_model(paper_a_directory, key):
    expected_value = read_metrics(paper_a_directory / "test_resnet")[key]
    assert read_metrics(paper_a_directory)["models"]["test_resnet"][key] == expected_value


def test_comparison_contains_no_local_path(paper_a_directory, weights_directory):
    assert not any(str(weights_directory).encode() in path.read_bytes() for path in paper_a_directory.rglob("*.*"))


def test_paper_b_trains_each_input_mode(paper_b_directory):
    assert list(read_metrics(paper_b_directory)["models"]) == ["enhanced-3", "contour-3", "nucleus-3"]


def test_paper_b_ranks_the_enhancements(paper_b_directory):
    scores = read_metrics(paper_b_directory)["enhancements"]
    assert len(scores) == 6
    assert min(scores.values()) > 0.5


def test_paper_b_card_has_bethesda_labels(paper_b_directory):
    assert load_model(paper_b_directory / "nucleus-3").card.labels == ("NILM", "LSIL", "HSIL")


def test_paper_b_uses_only_superficial_normal_cells(paper_b_directory):
    assert load_model(paper_b_directory / "nucleus-3").card.training_data.normal_labels == ["superficial"]


def test_paper_b_ends_with_its_data_ablation():
    variants = list_variants(TrainOptions(recipe="paper-b").resolve_defaults())
    fractions = {name: options.data_fraction for name, options in list(variants.items())[12:]}
    assert fractions == {"enhanced-5-25pc": 0.25, "enhanced-5-50pc": 0.5, "enhanced-5-75pc": 0.75}
