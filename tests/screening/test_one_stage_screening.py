"""A screener without a second stage, such as one that was fine-tuned from an earlier release's."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_cervix.annotations.document import Document
from napari_cervix.inference.nucleus_detector import get_cached_detector
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.slide.slide import Slide
from tests.support.model_factories import write_one_stage_screener
from tests.support.slide_factories import read_balanced_level


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_one_stage_screener(tmp_path_factory.mktemp("one_stage") / "model")


@pytest.fixture(scope="module")
def run(model, annotated_slide_path, tmp_path_factory):
    job = run_screening(Slide(annotated_slide_path), model, output_directory=tmp_path_factory.mktemp("run"))
    return run_to_completion(job)


def test_card_has_format_1(model):
    assert model.card.format == 1


def test_every_abnormal_cell_is_found(run, annotated_slide_path):
    table = run.finding_table
    cells = [cell.geometry for cell in Document(Slide(annotated_slide_path)) if cell.category == "abnormal"]
    assert shapely.intersects(cells, shapely.multipoints(table.xy[table.score >= run.record.threshold])).all()


def test_findings_are_the_detectors_candidates(run, model, annotated_slide_path):
    candidates = get_cached_detector(model).screen_image(read_balanced_level(Slide(annotated_slide_path), 2))
    np.testing.assert_allclose(np.sort(candidates.score)[::-1], run.finding_table.score, atol=1e-5)


def test_run_has_no_embeddings_slide_score_or_grade(run):
    assert run.embeddings is None
    assert run.record.slide_score is None
    assert set(run.finding_table.label) == {"Abnormal"}


def test_stain_unlike_the_training_data_has_a_warning(model, synthetic_slide_path):
    training_data = replace(model.card.training_data, stain_descriptors=[[2, 2, 2, 2, 2, 2]])
    model = replace(model, card=replace(model.card, training_data=training_data))
    run = run_to_completion(run_screening(Slide(synthetic_slide_path), model))
    assert "stain is unlike" in " ".join(run.record.warnings)
