"""From slides of real cells to a heatmap, through the command line alone."""

import numpy as np
import pytest
import shapely
import tifffile
from sklearn.metrics import roc_auc_score

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.datasets.readers.cric import read_cric
from tests.support.slide_factories import write_mosaic

TRAINING_SLIDE_COUNT = 10
FIELD_STRIDE = 2
"""Every second field bounds the run time, and nearly every group is still represented."""


@pytest.mark.realdata
def test_heatmap_separates_abnormal_from_normal_cells_of_unseen_groups(data_directory, tmp_path, run_cli):
    training_images = read_cric(data_directory / "cric" / "train")
    test_images = read_cric(data_directory / "cric" / "test")
    training_groups = sorted({image.group for image in training_images}, key=int)
    assert {image.group for image in test_images}.isdisjoint(training_groups)

    slide_directory = tmp_path / "slides"
    slide_directory.mkdir()
    for index in range(TRAINING_SLIDE_COUNT):
        slide_path = slide_directory / f"{index}.ndpi"
        groups = training_groups[index::TRAINING_SLIDE_COUNT]
        images = [image for image in training_images[::FIELD_STRIDE] if image.group in groups]
        annotations = write_mosaic(slide_path, images, column_count=2)
        annotations.append(Annotation(shapely.box(*open_slide(slide_path).box.bounds), "Reviewed"))
        write_annotation_file(tmp_path / f"{index}.geojson", annotations)
        assert run_cli("annotations", "import", slide_path, tmp_path / f"{index}.geojson")[0] == 0
    test_slide_path = tmp_path / "unseen.ndpi"
    test_cells = write_mosaic(test_slide_path, test_images[::FIELD_STRIDE], column_count=6)

    assert run_cli("patches", slide_directory, "--out", tmp_path / "patches", "--size", 64, "--max-normal", 300)[0] == 0
    assert run_cli("train", tmp_path / "patches", "--out", tmp_path / "model", "--epochs", 2)[0] == 0
    assert run_cli("screen", test_slide_path, "--model", tmp_path / "model", "--out", tmp_path)[0] == 0

    heatmap = tifffile.imread(tmp_path / "unseen" / "heatmap.ome.tif")
    test_slide = open_slide(test_slide_path)
    cell_xy = shapely.get_coordinates([cell.geometry for cell in test_cells])
    columns, rows = np.transpose(cell_xy / (test_slide.width, test_slide.height) * heatmap.shape[::-1]).astype(int)
    auc = roc_auc_score([cell.category == "abnormal" for cell in test_cells], heatmap[rows, columns])
    print(f"AUC {auc:.3f} on {len(test_cells)} cells")
    assert auc >= 0.90
