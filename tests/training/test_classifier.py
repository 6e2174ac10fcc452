import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from napari_cervix import CervixError
from napari_cervix.evaluation.outputs import read_id_index
from napari_cervix.inference.backends.base import open_backend
from napari_cervix.inference.backends.torch import TorchBackend
from napari_cervix.jobs.job import make_cancellable, run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.training.classifier.task import ClassifierTask
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.pipeline import run_training
from napari_cervix.training.recipes.default import DefaultRecipe
from tests.support.evaluation_files import read_first_report_warning, read_metrics, run_command
from tests.support.synthetic_datasets import write_class_directories, write_herlev

QUICK_OPTIONS = TrainOptions(network="small-cnn", epochs=3, batch_size=8, learning_rate=0.004)
IMAGE_MPP = 0.456


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory):
    return write_class_directories(tmp_path_factory.mktemp("images") / "images")


@pytest.fixture(scope="module")
def single_cell_model(image_directory):
    """The result of an uninterrupted run with `QUICK_OPTIONS`."""
    job = run_training([image_directory], image_directory.with_name("model"), QUICK_OPTIONS, mpp=IMAGE_MPP)
    return run_to_completion(job).model


def assert_backends_agree(model):
    size_px = model.card.input_size_px
    images = np.random.default_rng(0).integers(256, size=(5, size_px, size_px, 3), dtype=np.uint8)
    torch_probabilities = TorchBackend(model, torch.device("cpu"))(images)
    np.testing.assert_allclose(open_backend(model, "cpu")(images), torch_probabilities, atol=1e-4)


def test_onnx_export_of_a_patch_model_agrees_with_torch(patch_model):
    assert_backends_agree(patch_model)


def test_onnx_export_with_test_time_augmentation_agrees_with_torch(single_cell_model):
    assert_backends_agree(single_cell_model)


def test_single_cell_model_cannot_screen(single_cell_model, synthetic_slide_path, run_cli):
    status, _, error = run_cli("screen", synthetic_slide_path, "--model", single_cell_model.directory)
    assert status == 1
    assert "would miss the others" in error


class TestResuming:
    @pytest.fixture(scope="class")
    @staticmethod
    def resumed_run(image_directory, tmp_path_factory):
        """A run that is cancelled after epoch 1, crashes in epoch 3, and is then resumed to its end."""
        output_directory = tmp_path_factory.mktemp("resumed") / "model"

        def start_training(options=QUICK_OPTIONS):
            return run_training([image_directory], output_directory, options, mpp=IMAGE_MPP)

        first_steps = []

        def has_finished_first_epoch():
            history = first_steps[-1].partial
            return history is not None and history.finished_epoch_count == 1

        cancelled_job = make_cancellable(start_training(), has_finished_first_epoch)
        cancelled_result = run_to_completion(cancelled_job, first_steps.append)
        with pytest.raises(CervixError) as other_options_error:
            run_to_completion(start_training(replace(QUICK_OPTIONS, seed=1)))

        crashing_job = start_training()
        next(step for step in crashing_job if step.message == "Epoch 3 of 3")
        crashing_job.close()

        final_steps = []
        return SimpleNamespace(
            cancelled_result=cancelled_result,
            other_options_error=other_options_error.value,
            final_result=run_to_completion(start_training(), final_steps.append),
            final_steps=final_steps,
        )

    def test_summary_of_a_cancelled_run_counts_its_epochs(self, resumed_run):
        assert "cancelled after 1 of 3 epochs" in resumed_run.cancelled_result.format_summary()

    def test_other_options_cannot_overwrite_a_cancelled_run(self, resumed_run):
        assert "already exists" in str(resumed_run.other_options_error)

    def test_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(self, resumed_run, single_cell_model):
        assert resumed_run.final_result.model.id == single_cell_model.id

    def test_finished_epochs_are_not_repeated(self, resumed_run):
        messages = {step.message for step in resumed_run.final_steps if "epoch" in step.message.lower()}
        assert messages == {"Resuming after epoch 2", "Epoch 3 of 3"}

    def test_checkpoints_are_deleted_at_the_end(self, resumed_run):
        assert not list(resumed_run.final_result.output_directory.parent.glob("*.checkpoint"))


def test_two_processes_under_torchrun_train_one_model(image_directory, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    options = ["--network", "small-cnn", "--epochs", "2", "--batch", "8", "--rate", "0.004"]
    command = [*torchrun, "-m", "napari_cervix", "train", image_directory, "--out", tmp_path / "model", *options]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("Model: ") == 1
    assert load_model(tmp_path / "model").card.metrics["auc"] > 0.9


class TestFolds:
    @pytest.fixture(scope="class")
    @staticmethod
    def three_fold_run(image_directory, tmp_path_factory):
        """A run of up to nine epochs for each fold, whose validation loss never improves."""

        def compute_constant_loss(*_):
            yield from ()
            return 0.5

        output_directory = tmp_path_factory.mktemp("folds") / "model"
        options = replace(QUICK_OPTIONS, fold_count=3, epochs=9)
        steps = []
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(ClassifierTask, "compute_validation_loss", compute_constant_loss)
            monkeypatch.setattr(DefaultRecipe, "min_steps_per_epoch", 4)
            run_to_completion(run_training([image_directory], output_directory, options), steps.append)
        return SimpleNamespace(metrics=read_metrics(output_directory), messages=[step.message for step in steps])

    def test_test_splits_are_pooled_over_every_image(self, three_fold_run):
        assert len(three_fold_run.metrics["folds"]) == 3
        assert three_fold_run.metrics["images"] == 48
        assert three_fold_run.metrics["groups"] == 12

    def test_grouped_folds_give_no_split_warning(self, three_fold_run):
        # Four training steps may leave the model degenerate.
        assert three_fold_run.metrics["cautions"] == three_fold_run.metrics["model_warnings"]

    def test_training_stops_after_four_epochs_without_improvement(self, three_fold_run):
        assert max(message for message in three_fold_run.messages if "Epoch" in message) == "Fold 3 of 3: Epoch 5 of 9"


class TestEvaluatingTheSavedModel:
    @pytest.fixture(scope="class")
    @staticmethod
    def training_data_evaluation(single_cell_model, image_directory, tmp_path_factory):
        directory = tmp_path_factory.mktemp("training_data") / "evaluation"
        run_command("evaluate", single_cell_model.directory, image_directory, "--mpp", IMAGE_MPP, "--out", directory)
        return directory

    @pytest.fixture(scope="class")
    @staticmethod
    def new_data_evaluation(single_cell_model, tmp_path_factory):
        herlev_directory = write_herlev(tmp_path_factory.mktemp("new_data") / "herlev")
        directory = herlev_directory.with_name("evaluation")
        run_command("evaluate", single_cell_model.directory, herlev_directory, "--out", directory)
        return directory

    def test_training_images_are_counted_and_make_the_split_leaky(self, training_data_evaluation):
        metrics = read_metrics(training_data_evaluation)
        assert metrics["split"] == "leaky"
        assert metrics["images"] == 48
        assert 30 < metrics["trained_on"] < 48

    def test_training_images_are_the_first_warning(self, training_data_evaluation):
        assert read_first_report_warning(training_data_evaluation).startswith("The model was trained on")

    def test_new_data_gives_no_warning(self, new_data_evaluation):
        metrics = read_metrics(new_data_evaluation)
        assert metrics["split"] == "grouped"
        assert metrics["cautions"] == []

    def test_grouped_data_gives_an_interval(self, new_data_evaluation):
        assert len(read_metrics(new_data_evaluation)["intervals"]["accuracy"]) == 2

    def test_id_of_each_misclassification_resolves_to_its_image(self, new_data_evaluation):
        paths_by_id = read_id_index(new_data_evaluation)
        assert all(paths_by_id[sample["id"]].is_file() for sample in read_metrics(new_data_evaluation)["mistakes"])

    def test_images_without_a_scale_are_rejected(self, single_cell_model, image_directory, tmp_path, run_cli):
        _, _, error = run_cli("evaluate", single_cell_model.directory, image_directory, "--out", tmp_path / "scores")
        assert "states no scale" in error


def test_summary_names_a_degenerate_model_and_then_a_small_test_split(tmp_path, run_cli, monkeypatch):
    monkeypatch.setattr(DefaultRecipe, "min_steps_per_epoch", 1)
    monkeypatch.setattr(DefaultRecipe, "select_threshold", lambda *_: 0.0)
    directory = write_class_directories(tmp_path / "images", patient_count=10)
    _, output, _ = run_cli("train", directory, "--network", "small-cnn", "--epochs", 1, "--out", tmp_path / "model")
    assert output.splitlines()[-3].startswith(
        "This model is degenerate: it calls everything abnormal (8 of 8 test images). Do not use it. "
        "The test data has too few images for reliable metrics: only 4 normal and 4 abnormal."
    )


class TestInvalidPatches:
    @pytest.fixture
    def dataset_copy(self, patch_dataset_directory, tmp_path):
        return shutil.copytree(patch_dataset_directory, tmp_path / "copy")

    def assert_rejected(self, data_paths, tmp_path, expected_message):
        with pytest.raises(CervixError, match=expected_message):
            run_to_completion(run_training(data_paths, tmp_path / "model", QUICK_OPTIONS))
        assert not list(tmp_path.glob("model*"))

    def test_exports_that_share_a_slide_are_rejected(self, patch_dataset_directory, dataset_copy, tmp_path):
        self.assert_rejected([patch_dataset_directory, dataset_copy], tmp_path, "share a slide")

    def test_class_missing_from_a_split_is_rejected(self, dataset_copy, tmp_path):
        shutil.rmtree(dataset_copy / "val" / "abnormal")
        self.assert_rejected([dataset_copy], tmp_path, "no abnormal images in val")

    def test_truncated_image_is_rejected(self, dataset_copy, tmp_path):
        image_path = next(dataset_copy.glob("test/normal/*.png"))
        image_path.write_bytes(image_path.read_bytes()[:500])
        self.assert_rejected([dataset_copy], tmp_path, f"{image_path.name} is not a complete image")


@pytest.mark.parametrize(
    ("target", "exception", "expected_text"),
    [
        ("timm.create_model", OSError("no network"), "could not be fetched"),
        ("napari_cervix.training.classifier.fold.PatchClassifier", torch.OutOfMemoryError(), "lower the batch size"),
    ],
)
def test_failed_download_or_allocation_is_a_one_line_error(
    image_directory, tmp_path, monkeypatch, run_cli, target, exception, expected_text
):
    def raise_exception(*_, **__):
        raise exception

    # Cached weights would give another error, so the result must not depend on the cache of this host.
    monkeypatch.setattr("napari_cervix.models.networks.pretrained.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(target, raise_exception)
    status, output, error = run_cli("train", image_directory, "--out", tmp_path / "model")
    assert status == 1
    assert "Fetching ImageNet weights" in output
    assert expected_text in error
    assert error.count("\n") == 1
