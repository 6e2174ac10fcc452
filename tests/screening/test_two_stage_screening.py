"""What the second stage adds to a run: its budget, its embeddings, its labels and its gaps."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from napari_cervix.demo.synthetic.cells import INTERMEDIATE, LSIL, MPP, SUPERFICIAL
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.jobs.job import make_cancellable, run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.models.head import ReferenceCells, load_head
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import load_run
from napari_cervix.slide.errors import UnreadableBlockError
from napari_cervix.slide.slide import Slide
from tests.support.model_factories import write_screener_variant
from tests.support.synthetic_cells import write_cell_slide

SECOND_PASS_MESSAGE = "Classifying the remaining cells"


def screen_path(path, model=None, **arguments):
    return run_to_completion(run_screening(Slide(path), model, **arguments))


@pytest.fixture(scope="module")
def run(annotated_slide_path, tmp_path_factory):
    return screen_path(annotated_slide_path, output_directory=tmp_path_factory.mktemp("run"))


def test_stored_embeddings_and_detector_logits_reproduce_the_scores(run):
    stored_run = load_run(run.directory)
    scorer = get_cached_session().candidate_scorer
    logits = scorer.compute_logits(stored_run.embeddings, stored_run.finding_table.detector_logit)
    np.testing.assert_allclose(sigmoid(logits), stored_run.finding_table.score, atol=1e-6)


def test_run_has_the_stored_names(run):
    record = json.loads((run.directory / "run.json").read_text(encoding="utf-8"))
    assert record.keys() >= {
        *("slide_score", "screened_area_mm2", "cellular_area_mm2", "normal_nuclei"),
        *("unreadable_candidate_count", "skipped_candidate_count"),
    }
    assert record["model"].keys() >= {"embedding_id", "is_grade_validated"}
    assert record["normal_nuclei"][0].keys() == {"x", "y", "plane"}
    assert {"traits.npy", "detector_logits.npy", "crowded_groups.csv"} <= {
        path.name for path in run.directory.iterdir()
    }


def test_slide_with_abnormal_cells_has_a_higher_slide_score(run, tmp_path):
    slide, _ = write_cell_slide(tmp_path / "a.ndpi", [(INTERMEDIATE, (x, 400)) for x in range(300, 1900, 350)])
    assert screen_path(slide.path).record.slide_score < 0.5 < load_run(run.directory).record.slide_score


def test_one_nucleus_gives_one_finding(run):
    assert pdist(run.finding_table.xy).min() * MPP > load_model().card.second_stage.suppression_radius_um


def test_budget_selects_the_same_candidates_for_any_tile_size(synthetic_slide_path, tmp_path, monkeypatch):
    changes = {"always_classify_score": 1, "min_classified_count": 0, "classified_per_mm2": 10}
    model = write_screener_variant(tmp_path / "model", **changes)
    expected_run = screen_path(synthetic_slide_path, model)
    monkeypatch.setattr("napari_cervix.screening.nucleus_scorer.TILE_SIZE_BLOCKS", 16)
    table = screen_path(synthetic_slide_path, model).finding_table
    assert 10 < len(table) <= round(10 * expected_run.record.screened_area_mm2)
    np.testing.assert_allclose(table.xy, expected_run.finding_table.xy, atol=1e-3)


def test_abnormal_cells_lose_nothing_to_a_budget_of_zero(run, synthetic_slide_path, tmp_path):
    model = write_screener_variant(tmp_path / "model", min_classified_count=0, classified_per_mm2=0)
    table = screen_path(synthetic_slide_path, model).finding_table
    assert list(table[:15]) == list(run.finding_table[:15])


def test_findings_appear_before_the_second_pass(synthetic_slide_path):
    job = run_screening(Slide(synthetic_slide_path))
    progress = next(progress for progress in job if progress.partial)
    job.close()
    assert progress.message == "Screening"
    assert progress.partial.finding_table[0].score > load_model().card.threshold


def test_cancelling_the_second_pass_keeps_the_strong_findings(run, synthetic_slide_path):
    messages = []
    job = make_cancellable(run_screening(Slide(synthetic_slide_path)), lambda: SECOND_PASS_MESSAGE in messages)
    cancelled_run = run_to_completion(job, lambda progress: messages.append(progress.message))
    assert cancelled_run.record.status == "partial"
    assert list(cancelled_run.finding_table[:15]) == list(run.finding_table[:15])
    assert cancelled_run.record.skipped_candidate_count > 0
    assert "were not classified" in cancelled_run.format_summary()


def test_each_block_is_decoded_once(synthetic_slide_path, monkeypatch):
    slide = Slide(synthetic_slide_path)
    read_block = slide.reader.read_block
    blocks = []
    monkeypatch.setattr(slide.reader, "read_block", lambda *block: blocks.append(block) or read_block(*block))
    run_to_completion(run_screening(slide))
    assert set(Counter(blocks).values()) == {1}


def test_unreadable_crops_never_count_as_normal(run, synthetic_slide_path, monkeypatch):
    slide = Slide(synthetic_slide_path)
    read_block = slide.reader.read_block

    def read_coarse_block(level, *rectangle):
        if slide.reader.levels[level].downsample < 3:
            raise UnreadableBlockError
        return read_block(level, *rectangle)

    monkeypatch.setattr(slide.reader, "read_block", read_coarse_block)
    damaged_run = run_to_completion(run_screening(slide))
    assert damaged_run.record.status == "partial"
    assert damaged_run.record.unreadable_candidate_count >= len(run.finding_table)
    columns, rows = (run.finding_table.xy * len(run.heatmap) / slide.height).astype(int).T
    assert np.isnan(damaged_run.heatmap[rows, columns]).all()


@pytest.mark.parametrize(("grade_bias", "expected_label"), [(100, "High grade"), (-100, "Low grade")])
def test_validated_grade_is_the_label(six_cell_slide, tmp_path, grade_bias, expected_label):
    head = load_head(load_model())
    head = head._replace(bias=head.bias + np.array([0, grade_bias]))
    model = write_screener_variant(tmp_path / "model", head, is_grade_validated=True)
    assert set(screen_path(six_cell_slide.path, model).finding_table.label) == {expected_label}


@pytest.mark.parametrize(("sign", "is_expected"), [(1, False), (-1, True)])
def test_distance_from_the_reference_cells_flags_the_slide(run, synthetic_slide_path, tmp_path, sign, is_expected):
    reference_cells = ReferenceCells(sign * run.embeddings, run.finding_table.detector_logit)
    model = write_screener_variant(tmp_path / "model", reference_cells=reference_cells)
    record = screen_path(synthetic_slide_path, model).record
    assert record.quality.is_out_of_distribution == is_expected
    assert any("unlike" in warning for warning in record.warnings) == is_expected


def test_normal_nuclei_are_of_intermediate_cells(tmp_path):
    rows = {INTERMEDIATE: 400, SUPERFICIAL: 1000, LSIL: 1600}
    placements = [(cell_type, (x, y)) for cell_type, y in rows.items() for x in range(300, 1900, 350)]
    slide, _ = write_cell_slide(tmp_path / "a.ndpi", placements)
    positions = [(nucleus.x, nucleus.y) for nucleus in screen_path(slide.path).record.normal_nuclei]
    intermediate_positions = [center for cell_type, center in placements if cell_type is INTERMEDIATE]
    assert len(positions) >= 3
    assert cdist(positions, intermediate_positions).min(1).max() * MPP < 2
