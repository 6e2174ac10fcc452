"""The "more like this" query."""

import numpy as np
import pytest

from napari_cervix import CervixError, open_slide, screen_slide
from napari_cervix.models.screener_spec import EMBEDDING_SIZE
from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.similarity import find_similar_findings

SPACING_PX = 500


def create_table(features):
    findings = [Finding(SPACING_PX * (index + 1), SPACING_PX, 0.5, "Abnormal") for index in range(len(features))]
    return FindingTable.from_findings(findings, np.array(features, np.float16))


@pytest.fixture(scope="module")
def slide(annotated_slide_path):
    with open_slide(annotated_slide_path) as slide:
        yield slide


@pytest.fixture(scope="module")
def run(slide, tmp_path_factory):
    return screen_slide(slide, output_directory=tmp_path_factory.mktemp("run"))


def test_findings_are_ordered_by_feature_distance(slide):
    table = create_table([[0], [9], [1], [6]])
    assert find_similar_findings(slide, table, table.xy[1]).tolist() == [1, 3, 2, 0]


def test_queried_finding_precedes_an_identical_one(slide):
    table = create_table([[1], [1], [5]])
    assert find_similar_findings(slide, table, table.xy[1]).tolist() == [1, 0, 2]


def test_inactive_embedding_columns_are_not_amplified(slide):
    embeddings = np.random.default_rng(0).normal(0, 0.01, (10, EMBEDDING_SIZE))
    embeddings[::2, 0] = 1
    table = create_table(embeddings)
    assert sorted(find_similar_findings(slide, table, table.xy[0])[:5]) == [0, 2, 4, 6, 8]


def test_point_that_is_not_a_finding_is_embedded(slide, run):
    """The top finding is removed from the table, so that its embedding has to be computed from the slide."""
    table = run.finding_table
    expected_order = find_similar_findings(slide, table, table.xy[0])[1:] - 1
    order = find_similar_findings(slide, table[1:], table.xy[0], run.record.model.embedding_id)
    assert order[:10].tolist() == expected_order[:10].tolist()


def test_point_outside_the_slide_is_an_error(slide, run):
    with pytest.raises(CervixError, match="is outside"):
        find_similar_findings(slide, run.finding_table, (-500, 10), run.record.model.embedding_id)


def test_run_without_embeddings_uses_a_finding_in_the_same_cell(slide):
    table = create_table([[0], [9], [1], [6]])
    assert find_similar_findings(slide, table, table.xy[1] + (8 / slide.mpp, 0)).tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize("embedding_id", [None, "another model"])
def test_point_that_cannot_be_embedded_is_an_error(slide, embedding_id):
    with pytest.raises(CervixError, match="Screen the slide again"):
        find_similar_findings(slide, create_table([[0], [9]]), (3000, 3000), embedding_id)


def test_run_without_features_is_an_error(slide):
    with pytest.raises(CervixError, match="no features"):
        find_similar_findings(slide, create_table([[], []]), (SPACING_PX, SPACING_PX))


def test_run_without_findings_has_no_result(slide):
    assert find_similar_findings(slide, FindingTable.create_empty(), (0, 0)).tolist() == []
