"""Crowded dark groups."""

import cv2
import numpy as np
import pytest

from napari_cervix import open_slide, screen_slide
from napari_cervix.datasets.readers.cric import read_cric
from napari_cervix.inference.nucleus_detector import HALO_BLOCKS, Detections, TileDetections
from napari_cervix.inference.stain_gate import average_spots
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, MAP_STRIDE_PX, SCREENER_MPP
from napari_cervix.screening.crowded_groups import MAX_GROUP_COUNT, detect_crowded_groups, select_crowded_groups
from napari_cervix.screening.findings import CROWDED_GROUP_LABEL
from napari_cervix.screening.runs import load_run
from tests.support.slide_factories import create_background, write_mosaic, write_slide

TILE_SIZE_PX = 1536
GRID_POINTS = [(x, y) for y in range(202, 1400, 120) for x in range(202, 1400, 120)]
GROUP_RADIUS_PX = 22
TRANSLUCENT_COLOR = (100, 100, 170)
OPAQUE_COLOR = (45, 30, 90)


def list_groups(crowded_points=(), opaque_points=(), anucleate_points=()):
    """Draw a disc at each point. The detector's maps show nuclei only at ``crowded_points``."""
    rgb = np.full((TILE_SIZE_PX, TILE_SIZE_PX, 3), 255, np.uint8)
    logits = np.full((TILE_SIZE_PX, TILE_SIZE_PX), -6, np.float32)
    for point in [*crowded_points, *anucleate_points]:
        cv2.circle(rgb, point, GROUP_RADIUS_PX, TRANSLUCENT_COLOR, cv2.FILLED)
    for point in opaque_points:
        cv2.circle(rgb, point, GROUP_RADIUS_PX, OPAQUE_COLOR, cv2.FILLED)
    for point in crowded_points:
        cv2.circle(logits, point, GROUP_RADIUS_PX, -1.5, cv2.FILLED)
    core_size_blocks = TILE_SIZE_PX // BLOCK_SIZE_PX - 2 * HALO_BLOCKS
    detections = TileDetections(
        candidates=Detections.create_empty(),
        nuclei=Detections.create_empty(),
        spot_colors=average_spots(rgb),
        block_mask=np.pad(np.ones((core_size_blocks, core_size_blocks), bool), HALO_BLOCKS),
        maps=np.array([logits[::MAP_STRIDE_PX, ::MAP_STRIDE_PX]] * 3),
    )
    return select_crowded_groups(detect_crowded_groups(detections), SCREENER_MPP)


def screen_groups(path):
    with open_slide(path) as slide:
        return screen_slide(slide).crowded_groups


def test_dark_object_is_listed_only_if_it_has_nuclei():
    groups = list_groups(crowded_points=[(402, 602)], anucleate_points=[(802, 602)])
    assert groups.xy.tolist() == [[402, 602]]


def test_opaque_group_is_listed_without_nuclei():
    (group,) = list_groups(opaque_points=[(402, 602)])
    assert (group.x, group.y, group.label) == (402, 602, CROWDED_GROUP_LABEL)


def test_group_that_is_both_crowded_and_opaque_is_listed_once():
    assert len(list_groups(crowded_points=[(402, 602)], opaque_points=[(402, 602)])) == 1


def test_group_in_the_halo_is_not_reported():
    assert len(list_groups(opaque_points=[(50, 602)])) == 0


def test_group_count_is_bounded():
    assert len(list_groups(crowded_points=GRID_POINTS)) == MAX_GROUP_COUNT < len(GRID_POINTS)


def test_crowded_groups_do_not_displace_an_opaque_one():
    *crowded_points, opaque_point = GRID_POINTS
    assert list(opaque_point) in list_groups(crowded_points, [opaque_point]).xy[:3].tolist()


def test_opaque_groups_do_not_displace_a_crowded_one():
    *opaque_points, crowded_point = GRID_POINTS
    assert list_groups([crowded_point], opaque_points).xy[0].tolist() == list(crowded_point)


def test_opaque_group_is_stored_with_the_run(tmp_path):
    rgb = create_background(2048, 1024)
    cv2.circle(rgb, (1200, 500), 110, OPAQUE_COLOR, cv2.FILLED)
    with open_slide(write_slide(tmp_path / "a.ndpi", rgb)) as slide:
        run = screen_slide(slide)
    (group,) = load_run(run.directory).crowded_groups
    assert (group.x, group.y) == pytest.approx((1200, 500), abs=40)


@pytest.mark.realdata
def test_groups_do_not_depend_on_tile_size(data_directory, tmp_path, monkeypatch):
    images = sorted(read_cric(data_directory / "cric" / "train"), key=lambda image: -image.labels.count("SCC"))
    path = tmp_path / "a.ndpi"
    write_mosaic(path, images[:4], column_count=2)
    expected_groups = screen_groups(path)
    monkeypatch.setattr("napari_cervix.screening.nucleus_scorer.TILE_SIZE_BLOCKS", 8)
    assert list(screen_groups(path)) == list(expected_groups)
    assert len(expected_groups) >= 6
