import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_cervix import (
    CervixError,
    add_annotations,
    align_scans,
    detect_cells,
    export_patches,
    open_slide,
    screen_slide,
)
from tests.support.slide_factories import create_texture
from tests.support.synthetic_scans import ROTATED_SCAN, measure_max_error_um


def test_findings_equal_those_of_the_command(synthetic_slide_path, tmp_path, run_cli):
    run = screen_slide(synthetic_slide_path, region=(0, 0, 3000, 3000))
    run_cli("screen", synthetic_slide_path, "--region", "0,0,3000,3000", "--out", tmp_path)
    expected = pd.read_csv(tmp_path / synthetic_slide_path.stem / "findings.csv")
    assert len(expected) > 0
    np.testing.assert_allclose(run.findings[["x", "y"]], expected[["x", "y"]], atol=0.051)
    np.testing.assert_allclose(run.findings.score, expected.score, atol=1e-6)
    assert run.findings.label.tolist() == expected.label.tolist()


def test_heatmap_is_a_float_array(six_cell_slide):
    heatmap = screen_slide(six_cell_slide).heatmap
    assert (heatmap.ndim, heatmap.dtype) == (2, np.float32)


def test_progress_reaches_the_total(six_cell_slide):
    steps = []
    screen_slide(six_cell_slide, on_progress=steps.append)
    assert any(step.total and step.done == step.total for step in steps)


def test_invalid_option_is_refused(six_cell_slide):
    with pytest.raises(CervixError, match="preparation must be one of"):
        screen_slide(six_cell_slide, preparation="dry")


def test_cell_table_has_a_row_for_each_cell(six_cell_slide, six_cell_annotations):
    cells = detect_cells(six_cell_slide)
    assert len(cells) == len(six_cell_annotations)
    assert cells.nc_ratio.between(0, 1).all()


def test_alignment_maps_inked_to_clean_pixels(inked_scan_path, clean_scan_path):
    assert measure_max_error_um(align_scans(inked_scan_path, clean_scan_path).matrix, ROTATED_SCAN) < 10


@pytest.fixture
def unscaled_paths(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for seed, path in enumerate(paths):
        Image.fromarray(create_texture(512, 512, seed)).save(path)
        add_annotations(path, pd.DataFrame({"x": [256], "y": [256], "label": ["HSIL"]}))
    return paths


def test_single_open_slide_keeps_its_scale(unscaled_paths, tmp_path):
    manifest = export_patches(open_slide(unscaled_paths[0], mpp=0.912), tmp_path / "patches", rule="centred")
    assert manifest.width.tolist() == [64]


def test_scale_of_one_among_several_slides_is_not_dropped(unscaled_paths, tmp_path):
    slides = [open_slide(path, mpp=0.5) for path in unscaled_paths]
    with pytest.raises(CervixError, match=r"a\.png was opened with mpp=0\.5"):
        export_patches(slides, tmp_path / "patches", mpp=0.25)
