"""The order of the gallery."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.screening.findings import Finding, FindingTable
from napari_cervix.screening.ranking import Ranking

MPP = 0.25
FINDINGS = st.builds(Finding, st.floats(0, 5000), st.floats(0, 5000), st.floats(0, 1), st.just("Low grade"), st.just(0))


@given(st.lists(FINDINGS, max_size=40))
def test_order_contains_every_finding(findings):
    features = np.reshape([(finding.x, finding.y, finding.score) for finding in findings], (-1, 3))
    table = FindingTable.from_findings(findings, features).select_highest()
    rejections = [Annotation(shapely.Point(finding.x, finding.y), "NILM") for finding in findings[::2]]
    assert sorted(Ranking(table, MPP).compute_order(rejections)) == list(range(len(findings)))


@pytest.mark.parametrize(
    ("label", "expected_features"),
    [("HSIL", [0, 0, 0, 0]), ("Artefact", [1, 1, 1, 1]), ("NILM", [1, 1, 1, 1]), ("Unsure", [1, 0, 1, 0])],
)
def test_decision_moves_similar_findings(label, expected_features):
    findings = [Finding(2000 * index, 0, 0.5 - index / 1000, "Low grade") for index in range(10)]
    features = np.arange(10) % 2
    ranking = Ranking(FindingTable.from_findings(findings, features[:, None]), MPP)
    order = ranking.compute_order([Annotation(shapely.Point(0, 0), label)])
    undecided_order = order[order != 0]
    assert features[undecided_order[:4]].tolist() == expected_features


def test_one_cluster_cannot_fill_the_gallery():
    clustered = [Finding(x, y, 0.99, "High grade") for x, y in np.random.default_rng(0).uniform(3000, 3600, (300, 2))]
    isolated = [Finding(9000 + 2000 * index, 500, 0.6, "Low grade") for index in range(10)]
    order = Ranking(FindingTable.from_findings(clustered + isolated), MPP).compute_order()
    assert set(range(300, 310)) <= set(order[:24])
