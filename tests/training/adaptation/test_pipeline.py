"""Adaptation through the command line. The fields are the bundled screener's training data, so no accuracy is shown."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from napari_cervix import load_model, open_slide, screen_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.jobs.job import Cancelled, make_cancellable, run_to_completion
from napari_cervix.models.head import load_head
from napari_cervix.screening.negative_slides import describe_negative_slide_rank
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.pipeline import run_training
from tests.support.adaptation_slides import write_adaptation_slides
from tests.support.evaluation_files import read_metrics, read_report, run_command
from tests.support.slide_factories import SENTINEL_NAME, copy_file

pytestmark = pytest.mark.realdata

ADAPT_FLAGS = ("--kind", "screener", "--from", "bundled")


@pytest.fixture(scope="module")
def slides(data_directory, tmp_path_factory):
    return write_adaptation_slides(tmp_path_factory.mktemp("laboratory"), data_directory)


@pytest.fixture(scope="module")
def adaptation(slides, tmp_path_factory):
    """The command's run on one annotated and two negative slides, in a process that lists its imports on stderr."""
    directory = tmp_path_factory.mktemp("adaptation") / "model"
    arguments = ["train", slides.directory, *ADAPT_FLAGS, "--device", "cpu", "--out", directory]
    command = [sys.executable, "-X", "importtime", "-m", "napari_cervix", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-2000:]
    return SimpleNamespace(process=process, model=load_model(directory), metrics=read_metrics(directory))


@pytest.fixture(scope="module")
def annotated_slide_run(slides, adaptation, tmp_path_factory):
    slide_path = copy_file(slides.annotated_path, tmp_path_factory.mktemp("screening"))
    return screen_slide(slide_path, model=adaptation.model)


def copy_with_annotations(slides, directory, is_included):
    """Return the document of a copy of the annotated slide, with only the annotations that ``is_included``."""
    document = Document(open_slide(copy_file(slides.annotated_path, directory)))
    document.put(filter(is_included, Document(open_slide(slides.annotated_path))))
    return document


def test_adaptation_loads_no_torch(adaptation):
    imported_modules = {line.rpartition("|")[2].strip() for line in adaptation.process.stderr.splitlines()}
    assert "onnxruntime" in imported_modules
    assert "torch" not in imported_modules


def test_only_the_head_changes(adaptation):
    base_digests = load_model().card.sha256
    changed_filenames = [name for name, digest in adaptation.model.card.sha256.items() if digest != base_digests[name]]
    assert changed_filenames == ["head.safetensors"]


def test_before_and_after_are_scored_on_the_same_decisions(adaptation):
    metrics = adaptation.metrics
    assert metrics["abnormal_cells"] == metrics["before"]["abnormal_cells"] > 0
    assert f"AUC: {metrics['before']['auc']:.3f} -> {metrics['auc']:.3f}" in adaptation.process.stdout


def test_one_annotated_slide_is_split_into_blocks_with_a_warning(adaptation):
    assert adaptation.metrics["split_by"] == "block"
    assert "say little about a new slide" in read_report(adaptation.model.directory)


def test_default_threshold_loses_no_recall(adaptation):
    assert adaptation.model.card.threshold <= load_model().card.threshold
    assert adaptation.metrics["recall"] >= adaptation.metrics["before"]["recall"]


def test_negative_slides_suggest_a_threshold_that_is_not_set(adaptation):
    suggestion = adaptation.metrics["threshold_choices"][-1]
    assert suggestion["source"] == "negative slides"
    assert suggestion["metrics"]["false_per_mm2"] <= 2
    assert suggestion["metrics"]["threshold"] != adaptation.model.card.threshold


def test_stored_keys(adaptation):
    assert adaptation.metrics.keys() >= {"method", "head_refitted", "negative_slides", "split", "cautions", "accuracy"}
    assert '"negative_slide_scores"' in (adaptation.model.directory / "model.json").read_text()


def test_model_directory_names_no_slide(adaptation):
    assert not any(SENTINEL_NAME.encode() in path.read_bytes() for path in adaptation.model.directory.iterdir())


def test_adaptation_stores_no_run(adaptation, slides):
    assert not list(slides.directory.glob("*/runs/*"))


def test_stored_negative_score_is_the_one_that_screening_gives(adaptation, slides, tmp_path):
    record = screen_slide(copy_file(slides.negative_paths[0], tmp_path), model=adaptation.model).record
    assert adaptation.model.card.negative_slide_scores[record.slide_id] == pytest.approx(record.slide_score, abs=0.02)
    assert "your one negative slide" in describe_negative_slide_rank(record)


def test_abnormal_slide_is_compared_with_the_negative_slides(annotated_slide_run):
    assert "higher than 2 of your 2 negative slides" in describe_negative_slide_rank(annotated_slide_run.record)


def test_report_compares_the_slide_with_the_negative_slides(annotated_slide_run):
    assert "higher than 2 of your 2 negative slides" in read_report(annotated_slide_run.directory)


def test_partial_run_is_not_compared_with_the_negative_slides(annotated_slide_run):
    assert describe_negative_slide_rank(replace(annotated_slide_run.record, status="partial")) == ""


def test_negative_slides_alone_change_neither_ranking_nor_threshold(slides, tmp_path):
    output = run_command("train", *slides.negative_paths, *ADAPT_FLAGS, "--out", tmp_path / "model")
    model = load_model(tmp_path / "model")
    np.testing.assert_array_equal(load_head(model).weight, load_head(load_model()).weight)
    assert model.card.threshold == load_model().card.threshold
    assert "The ranking was not refitted" in output


def test_threshold_flag_is_applied_and_its_loss_is_shown(slides, tmp_path):
    output = run_command("train", slides.annotated_path, *ADAPT_FLAGS, "--threshold", 0.999, "--out", tmp_path / "m")
    assert load_model(tmp_path / "m").card.threshold == 0.999
    assert "Set: Threshold 0.999, as you set it. It loses" in output


@pytest.mark.parametrize("category", ["normal", "abnormal"])
def test_one_class_without_negative_slides_is_rejected(category, slides, tmp_path, run_cli):
    document = copy_with_annotations(slides, tmp_path, lambda annotation: annotation.category == category)
    status, _, error = run_cli("train", document.slide.path, *ADAPT_FLAGS, "--out", tmp_path / "model")
    assert status == 1
    assert "needs cells of both classes" in error
    assert not (tmp_path / "model").exists()


def test_findings_in_a_reviewed_area_count_as_benign(slides, tmp_path):
    document = copy_with_annotations(slides, tmp_path, lambda annotation: annotation.category == "abnormal")
    document.put([Annotation(shapely.box(*document.slide.box.bounds), "Reviewed")])
    run_command("train", document.slide.path, *ADAPT_FLAGS, "--out", tmp_path / "model")
    assert 0 < read_metrics(tmp_path / "model")["normal_cells"] <= 30


def test_nucleus_with_conflicting_labels_is_omitted(adaptation, slides, tmp_path):
    document = copy_with_annotations(slides, tmp_path, lambda _annotation: True)
    abnormal_cell = next(annotation for annotation in document if annotation.category == "abnormal")
    document.put([Annotation(abnormal_cell.geometry, "NILM")])
    run_command("train", document.slide.path, *ADAPT_FLAGS, "--out", tmp_path / "model")
    metrics = read_metrics(tmp_path / "model")
    assert metrics["abnormal_cells"] == adaptation.metrics["abnormal_cells"] - 1
    assert metrics["normal_cells"] == adaptation.metrics["normal_cells"]


def test_adapting_twice_to_the_same_slide_is_reported_as_leaky(adaptation, slides, tmp_path):
    flags = ("--kind", "screener", "--from", adaptation.model.directory, "--out", tmp_path / "model")
    run_command("train", slides.annotated_path, *flags)
    assert read_metrics(tmp_path / "model")["split"] == "leaky"


def test_cancelling_while_a_negative_slide_is_screened_saves_nothing(slides, tmp_path):
    messages = [""]
    job = run_training(slides.negative_paths, tmp_path / "model", TrainOptions(kind="screener"), load_model())
    job = make_cancellable(job, lambda: messages[-1].endswith("Screening"))
    with pytest.raises(Cancelled):
        run_to_completion(job, lambda progress: messages.append(progress.message))
    assert not (tmp_path / "model").exists()


def test_head_method_without_a_base_model_is_rejected(slides, tmp_path, run_cli):
    _, _, error = run_cli("train", slides.directory, "--kind", "screener", "--method", "head", "--out", tmp_path / "m")
    assert "method head needs slides and a two-stage base model, but none is given" in error


class TestEvaluation:
    @pytest.fixture(scope="class")
    @staticmethod
    def directory(slides, tmp_path_factory):
        output_directory = tmp_path_factory.mktemp("evaluation") / "scores"
        run_command("evaluate", "bundled", slides.directory, "--out", output_directory)
        return output_directory

    def test_slide_auc_is_over_whole_slides(self, directory):
        metrics = read_metrics(directory)
        assert (metrics["slide_auc"], metrics["abnormal_slides"], metrics["negative_slides"]) == (1, 1, 2)

    def test_false_findings_are_counted_on_the_negative_slides_only(self, directory, slides):
        slide = open_slide(slides.negative_paths[0])
        slide_area_mm2 = slide.width * slide.height * (slide.mpp / 1000) ** 2
        assert read_metrics(directory)["reviewed_area_mm2"] == pytest.approx(2 * slide_area_mm2, rel=0.02)

    def test_report_has_the_froc_curve_and_the_slide_auc(self, directory):
        assert 'aria-label="Recall against False findings per mm²"' in read_report(directory)
        assert "Slide-level AUC<td>1.000" in read_report(directory)
