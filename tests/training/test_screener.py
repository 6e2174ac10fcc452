import subprocess
import sys
from types import SimpleNamespace

import pytest
import shapely

from napari_cervix import load_model, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from tests.support.evaluation_files import read_metrics
from tests.support.slide_factories import SENTINEL_NAME, copy_file


@pytest.fixture(scope="module")
def fine_tuning(annotated_slide_path, tmp_path_factory):
    """The bundled screener, fine-tuned on three patients with eight abnormal cells and benign points each."""
    directory = tmp_path_factory.mktemp("fine_tuning")
    annotations = list(Document(open_slide(annotated_slide_path)))
    for index in range(3):
        slide_path = copy_file(annotated_slide_path, directory / "slides", f"{SENTINEL_NAME}{index}.ndpi")
        # Trailing bytes give each copy its own fingerprint.
        with slide_path.open("ab") as file:
            file.write(bytes(index + 1))
        document = Document(open_slide(slide_path))
        document.put(annotations[1:9])
        document.put(Annotation(shapely.Point(cell.center.x + 150, cell.center.y), "NILM") for cell in annotations[1:9])
        document.set_patient_id(f"{SENTINEL_NAME}{index}")
    model_directory = directory / "model"
    options = ["--kind", "screener", "--from", "bundled", "--epochs", "1", "--batch", "2", "--out", model_directory]
    command = [sys.executable, "-m", "napari_cervix", "train", directory / "slides", *options]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return SimpleNamespace(process=process, model_directory=model_directory, slide_path=slide_path)


def test_fine_tuning_writes_nothing_to_stderr(fine_tuning):
    assert fine_tuning.process.stderr == ""


def test_fine_tuning_holds_out_one_patient(fine_tuning):
    metrics = read_metrics(fine_tuning.model_directory)
    assert metrics["split"] == "grouped"
    assert metrics["split_by"] == "group"
    assert len(metrics["per_slide"]) == 1


def test_base_model_is_scored_on_the_same_cells(fine_tuning):
    metrics = read_metrics(fine_tuning.model_directory)
    assert metrics["abnormal_cells"] == metrics["before"]["abnormal_cells"] == 8
    assert "Before this training" in fine_tuning.process.stdout


def test_both_stages_are_trained_and_saved(fine_tuning):
    assert "Classifier: Epoch 1 of 1" in fine_tuning.process.stdout
    assert load_model(fine_tuning.model_directory).card.second_stage is not None


def test_threshold_is_not_above_that_of_the_base_model(fine_tuning):
    assert load_model(fine_tuning.model_directory).card.threshold <= load_model().card.threshold


def test_model_directory_names_no_patient(fine_tuning):
    assert not any(SENTINEL_NAME.encode() in path.read_bytes() for path in fine_tuning.model_directory.iterdir())


def test_fine_tuned_model_can_screen(fine_tuning, run_cli):
    arguments = ["--model", fine_tuning.model_directory, "--region", "0,0,2048,2048"]
    status, _, _ = run_cli("screen", fine_tuning.slide_path, *arguments)
    assert status == 0


def test_too_few_abnormal_cells_are_rejected(textured_document, tmp_path, run_cli):
    textured_document.put([Annotation(shapely.Point(99, 99), "HSIL")])
    arguments = ["--from", "bundled", "--kind", "screener", "--method", "full", "--out", tmp_path / "model"]
    _, _, error = run_cli("train", textured_document.slide.path, *arguments)
    assert "too few abnormal cells" in error


def test_base_model_of_another_kind_is_rejected_with_the_flag_to_use(textured_slide_path, tmp_path, run_cli):
    _, _, error = run_cli("train", textured_slide_path, "--from", "bundled", "--out", tmp_path / "model")
    assert "Continue it with --kind screener" in error
