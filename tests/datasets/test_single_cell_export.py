import csv

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.cli import main
from napari_cervix.models.directory import load_model
from tests.support.slide_factories import SENTINEL_NAME, copy_file

CENTERS = [shapely.Point(x, y) for x in range(380, 6000, 1536) for y in range(380, 6000, 1152)]
CELLS = [
    Annotation(
        center.buffer(40 + 3 * index), ("NILM", "HSIL")[index % 2], nucleus=center.buffer(20), note=SENTINEL_NAME
    )
    for index, center in enumerate(CENTERS)
]


@pytest.fixture(scope="module")
def slide_path(annotated_slide_path, tmp_path_factory):
    """A slide with `CELLS` and one point."""
    path = copy_file(annotated_slide_path, tmp_path_factory.mktemp("single_cells"))
    Document(open_slide(path)).put([*CELLS, Annotation(shapely.Point(6100, 20), "LSIL")])
    return path


@pytest.fixture(scope="module")
def export_directories(slide_path):
    directories = {rule: slide_path.with_name(rule) for rule in ("cells", "centred")}
    for rule, directory in directories.items():
        main(["patches", str(slide_path), "--rule", rule, "--out", str(directory)])
    return directories


def read_manifest(directory):
    with (directory / "manifest.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_outlined_cell_gives_a_crop_with_its_label(export_directories):
    for row, cell in zip(read_manifest(export_directories["cells"]), CELLS, strict=True):
        x, y, width, height = (int(row[name]) for name in ("x", "y", "width", "height"))
        assert shapely.box(x, y, x + width, y + height).covers(cell.geometry)
        assert np.shape(Image.open(export_directories["cells"] / row["path"])) == (height // 2, width // 2, 3)
        assert row["bethesda"] == cell.label


def test_each_crop_has_a_mask_in_herlev_colors(export_directories):
    directory = export_directories["cells"]
    for row, cell in zip(read_manifest(directory), CELLS, strict=True):
        mask = np.asarray(Image.open(directory / row["mask"]))
        _, _, blue = np.moveaxis(mask, 2, 0)
        assert mask.shape == np.shape(Image.open(directory / row["path"]))
        assert 4 * (mask == (0, 0, 255)).all(2).sum() == pytest.approx(cell.nucleus.area, rel=0.03)
        assert 4 * (blue > 0).sum() == pytest.approx(cell.geometry.area, rel=0.03)


def test_export_contains_no_note(export_directories):
    assert not any(SENTINEL_NAME.encode() in file.read_bytes() for file in export_directories["cells"].rglob("*.*"))


def test_point_without_an_outline_is_reported(slide_path, run_cli, tmp_path):
    status, output, _ = run_cli("patches", slide_path, "--rule", "cells", "--out", tmp_path / "cells", "--preview")
    assert status == 0
    assert "no outline" in output


def test_centered_patches_have_their_cell_at_the_center(export_directories):
    rows = read_manifest(export_directories["centred"])
    patch_centers = np.array([(int(row["x"]), int(row["y"])) for row in rows]) + 128
    assert len(rows) == len(CELLS) + 1
    for cell in CELLS:
        distances = np.linalg.norm(patch_centers - cell.center.coords[0], axis=1)
        assert distances.min() < 5
        assert rows[distances.argmin()]["label"] == cell.category


@pytest.mark.parametrize(("rule", "expected_size_px", "is_cropped"), [("cells", 192, True), ("centred", 128, False)])
def test_training_reads_the_export(export_directories, run_cli, tmp_path, rule, expected_size_px, is_cropped):
    arguments = "--network", "small-cnn", "--epochs", 1, "--batch", 4
    status, _, _ = run_cli("train", export_directories[rule], "--out", tmp_path / "model", *arguments)
    assert status == 0
    card = load_model(tmp_path / "model").card
    assert card.input_size_px == expected_size_px
    assert card.preprocessing.is_cropped == is_cropped


def test_slide_with_only_points_is_rejected(textured_document, run_cli, tmp_path):
    textured_document.put([Annotation(shapely.Point(300, 300), "HSIL")])
    status, _, error = run_cli("patches", textured_document.slide.path, "--rule", "cells", "--out", tmp_path / "cells")
    assert status == 1
    assert "outline some" in error
