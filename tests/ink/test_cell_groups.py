"""A thick, nearly opaque group of cells is not ink."""

from itertools import product

import cv2
import numpy as np
import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.demo.synthetic.pen_marks import BLACK, BLUE, GREEN, RED, InkLayer, PenMark
from napari_cervix.geometry.transforms import create_similarity
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.pipeline import run_screening
from tests.support.cell_mosaics import CricSpecimen
from tests.support.slide_factories import write_slide
from tests.support.synthetic_cell_groups import MPP, STAIN_DENSITIES, add_group, load_hsil_densities, stack_cells
from tests.support.synthetic_scans import detect_ink

pytestmark = pytest.mark.realdata

SIZE_PX = 2048
SIZE_UM = SIZE_PX * MPP
GROUP_CENTERS_UM = list(product(range(450, 3500, 700), repeat=2))
RING = PenMark("ring", 1800, 1800, 900, BLACK, 220)
TOUCHING_GROUP_CENTER_UM = (1800, 1150)


@pytest.fixture(scope="module")
def crops(data_directory):
    return load_hsil_densities(data_directory / "cric" / "train")


@pytest.fixture(scope="module")
def background(data_directory):
    paths = sorted((data_directory / "cric" / "train" / "images").iterdir())[::24]
    return CricSpecimen(paths, SIZE_UM, SIZE_UM, 0.7, 0)(create_similarity(MPP), SIZE_PX, SIZE_PX)


@pytest.fixture(scope="module")
def groups_rgb(crops, background):
    """Every stain, in groups that are stacked, multiplied in density, elongated and defocused."""
    rng = np.random.default_rng(1)
    densities = [
        stack_cells(crops, (330, 300), 8, rng),
        stack_cells(crops, (480, 420), 25, rng),
        2 * stack_cells(crops, (300, 280), 6, rng),
        stack_cells(crops, (160, 600), 20, rng),
        cv2.GaussianBlur(stack_cells(crops, (350, 350), 15, rng), (0, 0), 3 / MPP),
    ]
    rgb = background.copy()
    for center_um, (density, stain) in zip(GROUP_CENTERS_UM, product(densities, STAIN_DENSITIES), strict=True):
        add_group(rgb, center_um, density, stain)
    return rgb


@pytest.fixture
def groups_path(groups_rgb, tmp_path):
    return write_slide(tmp_path / "groups.ndpi", groups_rgb, MPP)


@pytest.fixture
def touching_group_path(crops, background, tmp_path):
    rgb = background.copy()
    add_group(rgb, TOUCHING_GROUP_CENTER_UM, stack_cells(crops, (450, 420), 15, np.random.default_rng(2)), "black")
    return write_slide(tmp_path / "touching.ndpi", draw_marks(rgb, [RING]), MPP)


def draw_marks(rgb, marks):
    return InkLayer(marks, SIZE_UM).composite_over(rgb, create_similarity(MPP))


def create_point(x_um, y_um):
    return shapely.Point(x_um / MPP, y_um / MPP)


def test_thick_groups_are_not_ink(groups_path):
    assert detect_ink_area(open_slide(groups_path)).is_empty


def test_thick_groups_give_no_regions(groups_path):
    assert detect_ink(groups_path).regions == []


def test_thick_groups_give_no_regions_when_the_scans_differ_in_black_level(groups_rgb, groups_path, tmp_path):
    clean_rgb = cv2.convertScaleAbs(groups_rgb, alpha=0.88, beta=30)
    assert detect_ink(groups_path, write_slide(tmp_path / "clean.ndpi", clean_rgb, MPP)).regions == []


def test_thick_group_is_screened(groups_rgb, tmp_path):
    run = run_to_completion(
        run_screening(open_slide(write_slide(tmp_path / "group.ndpi", groups_rgb[384:896, :512], MPP)))
    )
    assert run.record.ink_mm2 == 0
    assert np.isfinite(run.heatmap).all()


def test_group_that_touches_a_ring_is_not_hidden_with_it(touching_group_path):
    ink = detect_ink_area(open_slide(touching_group_path))
    assert ink.contains(create_point(RING.x, RING.y + RING.radius))
    assert not ink.intersects(create_point(*TOUCHING_GROUP_CENTER_UM).buffer(60 / MPP))


def test_group_that_touches_a_ring_is_inside_its_region(touching_group_path):
    (region,) = detect_ink(touching_group_path).regions
    assert region.kind == "ring"
    assert region.target_geometry.contains(create_point(*TOUCHING_GROUP_CENTER_UM).buffer(60 / MPP))


def test_pen_dots_over_real_cells_are_still_found(background, tmp_path):
    colors = (BLUE, GREEN, BLACK, RED)
    marks = [PenMark("dot", 700 + 750 * index, 1800, color=color) for index, color in enumerate(colors)]
    path = write_slide(tmp_path / "dots.ndpi", draw_marks(background, marks), MPP)
    assert [region.kind for region in detect_ink(path).regions] == ["dot"] * len(marks)
    ink = detect_ink_area(open_slide(path))
    assert all(ink.contains(create_point(mark.x, mark.y)) for mark in marks)
