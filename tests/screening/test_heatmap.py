"""Drawing the heatmap."""

import numpy as np
import pytest

from napari_cervix.screening.heatmap import colorize_heatmap, downsample_heatmap, overlay_heatmap


@pytest.fixture
def downsampled_alpha():
    heatmap = np.zeros((1000, 1000), np.float32)
    heatmap[501, 333] = 0.9
    heatmap[:100] = np.nan
    return colorize_heatmap(downsample_heatmap(heatmap, 100), 0.5)[..., 3]


def test_downsampling_preserves_an_isolated_cell(downsampled_alpha):
    assert downsampled_alpha[50, 33]
    assert np.count_nonzero(downsampled_alpha[10:]) == 1


def test_unscreened_area_is_never_transparent(downsampled_alpha):
    assert downsampled_alpha[:10].all()


@pytest.mark.parametrize("stain_rgb", [(255, 255, 255), (250, 150, 70), (240, 130, 170), (90, 190, 190), (50, 30, 90)])
def test_isolated_cell_stands_out_in_the_overview_on_any_stain(stain_rgb):
    heatmap = np.zeros((2000, 2000), np.float32)
    heatmap[1001, 777] = 0.9
    rgb = np.full((200, 200, 3), stain_rgb, np.uint8)
    brightness_change = (overlay_heatmap(rgb, heatmap, 0.5) - rgb.astype(float)) @ (0.3, 0.59, 0.11)
    assert np.count_nonzero(abs(brightness_change) > 100) >= 32
