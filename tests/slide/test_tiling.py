from fractions import Fraction

import numpy as np
import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.geometry.box import Box
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.tiling import TileGrid, split_area_evenly


@pytest.fixture(scope="module")
def resampled(textured_slide_template):
    return ResampledSlide(open_slide(textured_slide_template), Fraction(2))


def count_tiles_per_unit(grid, tiles):
    counts = np.zeros(grid.shape, int)
    for tile in tiles:
        counts[tile.slices] += 1
    return counts


def test_tiles_cover_the_slide_exactly_once(resampled):
    grid = TileGrid(resampled, tile_size=7, halo=2, unit_px=30)
    assert grid.shape == (26, 35)
    assert (count_tiles_per_unit(grid, grid.list_tiles()) == 1).all()


def test_tiles_of_a_box_cover_only_the_units_that_it_overlaps(resampled):
    grid = TileGrid(resampled, tile_size=3, unit_px=50)
    expected = np.zeros(grid.shape, int)
    expected[2:4, 1:7] = 1
    np.testing.assert_array_equal(count_tiles_per_unit(grid, grid.list_tiles(Box(150, 200, 500, 101))), expected)


@pytest.mark.parametrize("halo", [0, 2])
def test_tile_without_its_halo_equals_the_same_region(resampled, halo):
    grid = TileGrid(resampled, tile_size=4, halo=halo, unit_px=16)
    rgb = grid.read_tile(grid.get_tile(row=1, column=2)).rgb
    np.testing.assert_array_equal(rgb[grid.core_pixel_slices], resampled.read_region(128, 64, 64, 64).rgb)


def test_tile_geometry_is_in_level_0_pixels(resampled):
    grid = TileGrid(resampled, tile_size=4, halo=2, unit_px=16)
    tile = grid.get_tile(row=1, column=2)
    assert grid.get_halo_box(tile) == Box(192, 64, 256, 256)
    assert grid.get_center(tile) == (320, 192)


def test_even_split_partitions_an_area():
    area = shapely.Point(500, 500).buffer(450)
    parts = split_area_evenly(area, max_tile_size=200)
    assert sum(part.area for part in parts) == pytest.approx(area.area)
    boxes = [Box.from_bounds(*part.bounds) for part in parts]
    assert all(max(box.width, box.height) <= 200 for box in boxes)
