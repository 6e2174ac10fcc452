import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import open_slide
from napari_cervix.cells.segmenters.polar_path import RAY_DIRECTIONS, find_optimal_path
from napari_cervix.cells.segmenters.registry import create_segmenter
from napari_cervix.datasets.readers.cric import CRIC_MPP, read_cric
from napari_cervix.geometry.box import Box
from tests.support.synthetic_cells import compute_dice


@pytest.fixture(scope="module")
def quickshift_segmenter(six_cell_template):
    slide, _ = six_cell_template
    return create_segmenter("paper", slide, Box(300, 300, 200, 200))


@given(st.floats(8, 30), st.floats(0, 0.4), st.floats(0, 6.3))
def test_optimal_path_closes_around_any_oval(radius, eccentricity, phase):
    radii = np.arange(1.0, 50)
    expected_radii = radius * (1 + eccentricity * np.cos(np.angle(RAY_DIRECTIONS) + phase))
    gains = -np.abs(radii - expected_radii[:, None])[None]
    assert np.abs(find_optimal_path(gains, radii, 0.01, 2)[0] - expected_radii).max() < 1


def test_quickshift_segments_a_nucleus_and_its_subgraph(quickshift_segmenter, six_cell_annotations):
    cells = quickshift_segmenter.segment_cells(59)
    assert len(cells) == 1
    assert compute_dice(cells.outlines[0], six_cell_annotations[0]) > 0.85
    assert 25 < cells.nuclei[0].area * quickshift_segmenter.slide.mpp**2 < 90


def test_quickshift_finds_no_cell_at_a_high_edge_threshold(quickshift_segmenter):
    assert not quickshift_segmenter.segment_cells(200)


def test_another_edge_threshold_reuses_the_graph(quickshift_segmenter):
    graph = quickshift_segmenter.graph
    quickshift_segmenter.segment_cells(100)
    assert quickshift_segmenter.graph is graph


@pytest.mark.realdata
def test_most_annotated_nuclei_of_real_fields_become_cells(data_directory):
    """The screener was trained on these fields, so this shows that no step loses nuclei, and nothing of accuracy."""
    distances_um = []
    for image in read_cric(data_directory / "cric" / "train")[::24]:
        slide = open_slide(image.path, CRIC_MPP)
        centers = create_segmenter("default", slide, slide.box).segment_cells(24).centers
        distances_um.append(np.linalg.norm(image.points[:, None] - centers, axis=2).min(1) * CRIC_MPP)
    assert np.mean(np.concatenate(distances_um) < 7) > 0.85
