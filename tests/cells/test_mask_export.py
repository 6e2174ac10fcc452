import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.mask_export import CYTOPLASM_VALUES

HSIL_CYTOPLASM_VALUE = 11
HSIL_NUCLEUS_VALUE = 12


@pytest.fixture
def outlined_slide(textured_document):
    """An abnormal cell with a hole and a nucleus, which overlaps a normal cell."""
    outline = shapely.box(480, 490, 600, 560).difference(shapely.box(560, 500, 580, 520))
    abnormal_cell = Annotation(outline, "HSIL", nucleus=shapely.box(500, 500, 530, 530))
    textured_document.put([abnormal_cell, Annotation(shapely.box(400, 400, 540, 540), "NILM")])
    return textured_document.slide


@pytest.fixture
def expected_mask():
    mask = np.zeros((1536, 2048), np.uint8)
    mask[400:540, 400:540] = CYTOPLASM_VALUES["NILM"]
    mask[490:560, 480:600] = HSIL_CYTOPLASM_VALUE
    mask[500:520, 560:580] = 0
    mask[500:530, 500:530] = HSIL_NUCLEUS_VALUE
    return mask


def test_png_of_a_region_matches_the_outlines(outlined_slide, expected_mask, run_cli, tmp_path):
    output_path = tmp_path / "mask.png"
    status, _, _ = run_cli("annotations", "masks", outlined_slide.path, output_path, "--region", "450,300,200,400")
    assert status == 0
    with Image.open(output_path) as png:
        assert np.array_equal(png, expected_mask[300:700, 450:650])
        assert json.loads(png.info["values"])[str(HSIL_NUCLEUS_VALUE)] == "HSIL nucleus"


def test_pyramid_of_the_slide_matches_the_outlines(outlined_slide, expected_mask, run_cli, tmp_path):
    output_path = tmp_path / "mask.ome.tif"
    status, _, _ = run_cli("annotations", "masks", outlined_slide.path, output_path)
    assert status == 0
    with tifffile.TiffFile(output_path) as tiff:
        levels = [level.asarray() for level in tiff.series[0].levels]
        assert f'PhysicalSizeX="{outlined_slide.mpp}"' in tiff.ome_metadata
    assert [level.shape for level in levels] == [(1536, 2048), (768, 1024), (384, 512)]
    assert np.array_equal(levels[0], expected_mask)
    assert np.array_equal(levels[1], expected_mask[::2, ::2])


def test_slide_without_outlines_is_rejected(textured_slide_path, run_cli, tmp_path):
    status, _, error = run_cli("annotations", "masks", textured_slide_path, tmp_path / "mask.png")
    assert status == 1
    assert "no outlined cells" in error
    assert not (tmp_path / "mask.png").exists()
