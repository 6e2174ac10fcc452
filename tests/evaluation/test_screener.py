import numpy as np
import pytest
import shapely

from napari_cervix import open_slide, screen_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.detection.sample import DetectionSample
from napari_cervix.datasets.taxonomy import HIGH_GRADE
from napari_cervix.evaluation.outputs import read_evaluation
from napari_cervix.evaluation.results import ScreenerEvaluation
from napari_cervix.evaluation.screener import score_screener
from napari_cervix.inference.nucleus_detector import NucleusDetector
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.jobs.job import Progress, run_to_completion
from tests.support.evaluation_files import read_metrics, read_report, run_command
from tests.support.slide_factories import copy_file


@pytest.fixture(scope="module")
def annotated_slide_evaluation(annotated_slide_path, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("annotated") / "evaluation"
    run_command("evaluate", "bundled", annotated_slide_path, "--out", output_directory)
    return output_directory


@pytest.fixture(scope="module")
def single_cell_evaluation(textured_slide_template, tmp_path_factory):
    """The directory of the bundled screener's evaluation on a slide whose only annotation is an abnormal cell."""
    slide_path = copy_file(textured_slide_template, tmp_path_factory.mktemp("single_cell"))
    Document(open_slide(slide_path)).put([Annotation(shapely.Point(500, 500), "HSIL")])
    run_command("evaluate", "bundled", slide_path, "--out", slide_path.with_name("evaluation"))
    return slide_path.with_name("evaluation")


def test_screener_is_scored_on_every_annotated_cell(annotated_slide_evaluation):
    metrics = read_metrics(annotated_slide_evaluation)
    assert metrics["abnormal_cells"] == 24
    assert metrics["split"] == "grouped"
    assert metrics["auc"] > 0.8


def test_recall_is_that_of_the_findings_of_screening(annotated_slide_evaluation, annotated_slide_path, tmp_path):
    run = screen_slide(copy_file(annotated_slide_path, tmp_path))
    findings = shapely.multipoints(run.finding_table.xy[run.finding_table.score >= run.record.threshold])
    cells = [cell for cell in Document(open_slide(annotated_slide_path)) if cell.category == "abnormal"]
    expected_recall = np.mean([findings.distance(cell.center) * run.record.mpp <= 7 for cell in cells])
    assert read_metrics(annotated_slide_evaluation)["recall"] == pytest.approx(expected_recall, abs=0.05)


def test_slide_auc_is_not_measurable_without_a_negative_slide(annotated_slide_evaluation):
    assert read_metrics(annotated_slide_evaluation)["slide_auc"] is None


def test_report_warns_of_synthetic_cells(annotated_slide_evaluation):
    assert "synthetic" in read_report(annotated_slide_evaluation)


def test_metrics_file_is_read_back_as_a_screener_evaluation(annotated_slide_evaluation):
    evaluation = read_evaluation(annotated_slide_evaluation)
    assert isinstance(evaluation, ScreenerEvaluation)
    assert evaluation.to_record() == read_metrics(annotated_slide_evaluation)


def test_single_abnormal_cell_gives_a_sample_size_warning(single_cell_evaluation):
    warnings = " ".join(read_metrics(single_cell_evaluation)["cautions"])
    assert "too few cells for reliable metrics: only 1 abnormal" in warnings


@pytest.mark.parametrize(
    "row_name",
    ["False findings per 1,000 normal cells", "Findings that are annotated abnormal", "False findings per mm²"],
)
def test_false_findings_are_not_measurable_without_normal_cells(single_cell_evaluation, row_name):
    assert f"{row_name}<td>not measurable" in read_report(single_cell_evaluation)


def predict_from_contrast(images):
    """Return maps with a peak on any pixel that is darker than white, however faintly."""
    logits = np.where(images[:, ::2, ::2, 0] < 255, np.float32(5), np.float32(-20))
    return np.stack([logits] * 3, axis=1)


@pytest.mark.parametrize(("intensity", "expected_recall"), [(40, 1), (250, 0)])
def test_cell_is_missed_where_the_stain_gate_of_screening_skips_it(intensity, expected_recall):
    pixels = np.full((256, 256, 4), 255, np.uint8)
    pixels[124:132, 124:132, :3] = intensity
    sample = DetectionSample(pixels, np.array([[64, 64]]), np.array([HIGH_GRADE]), np.empty((0, 2)), "field", "group")
    job = score_screener(ScreenerSession(NucleusDetector(predict_from_contrast)), [sample], 0.5, Progress("Scoring"))
    assert run_to_completion(job).metrics.recall == expected_recall
