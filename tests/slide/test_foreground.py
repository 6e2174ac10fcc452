import cv2
import pytest

from napari_cervix import open_slide
from napari_cervix.slide.foreground import measure_foreground
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.window_grid import WindowGrid
from tests.support.slide_factories import create_background, write_slide


@pytest.fixture(scope="module")
def statistics(tmp_path_factory):
    """Of a slide that is empty except for one small nucleus."""
    rgb = cv2.circle(create_background(2048, 1024), (700, 500), 16, (110, 90, 150), -1)
    slide = open_slide(write_slide(tmp_path_factory.mktemp("nucleus") / "a.ndpi", rgb))
    grid = WindowGrid(ResampledSlide.from_mpp(slide, 0.456), 128)
    (tile,) = grid.list_tiles(slide.box)
    return measure_foreground(grid, tile)


def test_windows_with_an_isolated_nucleus_are_not_background(statistics):
    assert statistics.is_mostly_background.all()
    assert not statistics.is_background[2:4, 4:6].any()


def test_empty_windows_are_background(statistics):
    assert statistics.is_background.mean() > 0.9
