"""Screening with the bundled screener."""

import re

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.document import Document
from napari_cervix.cli import main
from napari_cervix.datasets.readers.cric import CRIC_MPP, read_cric
from napari_cervix.geometry.box import Box
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import load_run
from tests.support.slide_factories import corrupt_level, create_background, read_balanced_level, write_slide

SLIDE_SIZE_PX = 6144
HEATMAP_STEP_PX = 64


def screen_path(path, mpp=None, **arguments):
    with open_slide(path, mpp) as slide:
        return run_to_completion(run_screening(slide, **arguments))


def stack_positions_and_scores(finding_table):
    return np.column_stack([finding_table.xy, finding_table.score])


def get_heatmap_score(run, finding):
    return run.heatmap[int(finding.y / HEATMAP_STEP_PX), int(finding.x / HEATMAP_STEP_PX)]


@pytest.fixture(scope="module")
def stored_run(annotated_slide_path, tmp_path_factory):
    """Written by the command, with no model given, and read back."""
    output_directory = tmp_path_factory.mktemp("stored_run")
    # A failing command raises SystemExit.
    main(["screen", str(annotated_slide_path), "--out", str(output_directory)])
    return load_run(output_directory / annotated_slide_path.stem)


@pytest.fixture(scope="module")
def whole_slide_run(annotated_slide_path, tmp_path_factory):
    options = ScreenOptions(preparation="liquid-based")
    return screen_path(annotated_slide_path, options=options, output_directory=tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def abnormal_cells(annotated_slide_path):
    document = Document(open_slide(annotated_slide_path))
    return [annotation.geometry for annotation in document if annotation.category == "abnormal"]


def test_default_model_ranks_every_abnormal_cell_near_the_top(stored_run, abnormal_cells):
    top_findings = stored_run.finding_table[: 2 * len(abnormal_cells)]
    assert shapely.intersects(abnormal_cells, shapely.multipoints(top_findings.xy)).all()


def test_findings_at_the_threshold_are_the_abnormal_cells(stored_run, abnormal_cells):
    """The threshold is set by false findings, so it may leave out a few abnormal cells."""
    table = stored_run.finding_table
    flagged_xy = table.xy[table.score >= stored_run.record.threshold]
    assert shapely.intersects(abnormal_cells, shapely.multipoints(flagged_xy)).mean() >= 0.75
    assert shapely.contains_xy(shapely.union_all(abnormal_cells), flagged_xy).mean() >= 0.9


def test_findings_extend_far_below_the_threshold(stored_run):
    assert stored_run.finding_table[-1].score < stored_run.record.threshold / 3


def test_findings_are_ungraded(stored_run):
    assert set(stored_run.finding_table.label) == {"Abnormal"}


def test_heatmap_has_the_top_score_at_its_position(stored_run):
    top_finding = stored_run.finding_table[0]
    assert get_heatmap_score(stored_run, top_finding) == pytest.approx(top_finding.score, abs=1e-5)


def test_heatmap_is_zero_on_background(stored_run):
    assert stored_run.heatmap[0, 0] == 0


def test_findings_data_frame_has_the_stored_rows(stored_run):
    assert list(stored_run.findings.columns) == ["x", "y", "score", "label", "plane"]
    assert list(stored_run.findings.itertuples(index=False)) == list(stored_run.finding_table)


@pytest.mark.parametrize("tile_size_blocks", [8, 40])
def test_results_do_not_depend_on_tile_size(whole_slide_run, synthetic_slide_path, monkeypatch, tile_size_blocks):
    monkeypatch.setattr("napari_cervix.screening.nucleus_scorer.TILE_SIZE_BLOCKS", tile_size_blocks)
    run = screen_path(synthetic_slide_path)
    expected_table = whole_slide_run.finding_table
    assert len(run.finding_table) == len(expected_table) > 50
    np.testing.assert_allclose(
        stack_positions_and_scores(run.finding_table), stack_positions_and_scores(expected_table), atol=1e-3
    )
    np.testing.assert_allclose(run.heatmap, whole_slide_run.heatmap, atol=1e-5)
    np.testing.assert_allclose(run.finding_table.features, expected_table.features, atol=0.02)
    assert run.record.quality == whole_slide_run.record.quality


def test_screening_an_image_gives_the_same_findings_as_its_slide(whole_slide_run, annotated_slide_path):
    """Evaluation uses `screen_image`, and so scores what screening finds."""
    slide = open_slide(annotated_slide_path)
    detections = get_cached_session().screen_image(read_balanced_level(slide, 2), read_balanced_level(slide, 1))
    np.testing.assert_allclose(np.sort(detections.score)[::-1], whole_slide_run.finding_table.score, atol=1e-5)
    np.testing.assert_allclose(np.sort(4 * detections.xy, 0), np.sort(whole_slide_run.finding_table.xy, 0), atol=1e-3)


def test_region_gives_the_same_findings_as_that_part_of_the_slide(whole_slide_run, synthetic_slide_path):
    region = Box(1000, 2100, 2500, 1700)
    run = screen_path(synthetic_slide_path, region=region)
    table = whole_slide_run.finding_table
    expected_table = table[shapely.contains_xy(shapely.box(*region.bounds), table.x, table.y)]
    np.testing.assert_allclose(
        stack_positions_and_scores(run.finding_table), stack_positions_and_scores(expected_table), atol=1e-3
    )
    assert np.isfinite(run.heatmap).mean() == pytest.approx(2500 * 1700 / SLIDE_SIZE_PX**2, rel=0.1)


def test_empty_slide_has_no_findings_and_is_not_reported_as_negative(tmp_path):
    run = screen_path(write_slide(tmp_path / "a.ndpi", create_background(2048, 1024)))
    assert run.findings.empty
    assert (run.heatmap == 0).all()
    assert run.record.quality.squamous_cell_count == 0
    assert "does not make the slide negative" in (run.directory / "report.html").read_text()


def test_unreadable_area_has_no_score_and_no_finding(synthetic_slide_path):
    run = screen_path(corrupt_level(synthetic_slide_path, level=1))
    assert run.record.status == "partial"
    assert 0 < run.record.unreadable_fraction == pytest.approx(np.isnan(run.heatmap).mean())
    assert all(np.isfinite(get_heatmap_score(run, finding)) for finding in run.finding_table)


def test_cellularity_is_close_to_the_drawn_cell_count(whole_slide_run):
    drawn_cell_count = 300 * np.pi * (SLIDE_SIZE_PX * 0.46 * 0.228e-3) ** 2 + 24
    assert whole_slide_run.record.quality.squamous_cell_count == pytest.approx(drawn_cell_count, rel=0.3)


def test_report_states_cellularity_focus_model_and_limitations(whole_slide_run):
    report = (whole_slide_run.directory / "report.html").read_text()
    for text in ("liquid-based slide is 5,000", "Out of focus", load_model().id, "glandular", "automated device"):
        assert text in report


def test_report_embeds_all_its_images(whole_slide_run):
    report = (whole_slide_run.directory / "report.html").read_text()
    assert {source[:5] for source in re.findall(r'src="(.*?)"', report)} == {"data:"}


@pytest.mark.realdata
class TestQualityWarnings:
    @pytest.fixture(scope="class")
    @staticmethod
    def cric_rgb(data_directory):
        images = read_cric(data_directory / "cric" / "train")[::40]
        return np.vstack([np.asarray(Image.open(image.path))[:900, :1200] for image in images])

    @staticmethod
    def get_warning_text(rgb, directory):
        Image.fromarray(rgb).save(directory / "a.bmp")
        return " ".join(screen_path(directory / "a.bmp", CRIC_MPP, output_directory=directory).record.warnings)

    def test_training_fields_have_no_warning(self, cric_rgb, tmp_path):
        assert self.get_warning_text(cric_rgb, tmp_path) == ""

    def test_blurred_slide_has_a_warning(self, cric_rgb, tmp_path):
        assert "out of focus" in self.get_warning_text(cv2.GaussianBlur(cric_rgb, (0, 0), 8), tmp_path)

    def test_histology_slide_has_a_warning(self, data_directory, tmp_path):
        path = data_directory / "slides" / "CMU-1-Small-Region.svs"
        run = screen_path(path, region=Box(810, 1130, 600, 700), output_directory=tmp_path)
        assert "unlike" in " ".join(run.record.warnings)
