import csv
import json

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import load_run
from napari_cervix.slide.resampling import ResampledSlide
from tests.support.slide_factories import copy_file, create_texture, write_focal_stack

IMAGES_BY_OFFSET_NM = {
    offset_nm: create_texture(1024, 512, seed) for seed, offset_nm in enumerate((900, -900, 300, -1500))
}


def read_full_resolution(slide):
    return slide.read_region(*slide.box).astype(int)


@pytest.fixture(scope="module")
def four_plane_slide(tmp_path_factory):
    return open_slide(write_focal_stack(tmp_path_factory.mktemp("planes") / "a.ndpi", IMAGES_BY_OFFSET_NM))


def test_default_plane_is_nearest_to_zero_offset(four_plane_slide):
    assert four_plane_slide.planes == range(-2, 2)
    assert np.abs(four_plane_slide.levels[0].compute().astype(int) - IMAGES_BY_OFFSET_NM[300]).mean() < 4


def test_each_plane_has_its_own_pixels(four_plane_slide):
    for plane, offset_nm in zip(four_plane_slide.planes, sorted(IMAGES_BY_OFFSET_NM), strict=True):
        rgb = read_full_resolution(four_plane_slide.select_plane(plane))
        assert np.abs(rgb - IMAGES_BY_OFFSET_NM[offset_nm]).mean() < 4


def test_info_reports_the_plane_count(four_plane_slide, run_cli):
    _, stdout, _ = run_cli("info", four_plane_slide.path, "--json")
    assert json.loads(stdout)["planes"] == 4


def test_tiff_pages_are_planes(tmp_path):
    first_page, second_page = (Image.fromarray(create_texture(300, 200, seed)) for seed in (0, 1))
    first_page.save(tmp_path / "a.tif", save_all=True, append_images=[second_page])
    np.testing.assert_array_equal(read_full_resolution(open_slide(tmp_path / "a.tif").select_plane(1)), second_page)


@pytest.fixture(scope="module")
def stack_slide(focal_stack_template, tmp_path_factory):
    path, _ = focal_stack_template
    return open_slide(copy_file(path, tmp_path_factory.mktemp("screened")))


@pytest.fixture(scope="module")
def all_planes_run(stack_slide):
    return load_run(run_to_completion(run_screening(stack_slide)).directory)


@pytest.fixture(scope="module")
def default_plane_run(stack_slide):
    return run_to_completion(run_screening(stack_slide, options=ScreenOptions(focus="default-plane")))


def test_screening_finds_each_cell_in_its_plane(all_planes_run, focal_stack_cells):
    assert {cell.plane for cell in focal_stack_cells} == {-1, 0, 1}
    for cell in focal_stack_cells:
        findings = [
            finding
            for finding in all_planes_run.finding_table
            if shapely.intersects_xy(cell.geometry, finding.x, finding.y)
        ]
        assert max(findings, key=lambda finding: finding.score).plane == cell.plane


def test_run_records_the_number_of_screened_planes(all_planes_run, default_plane_run):
    assert all_planes_run.record.plane_count == 3
    assert default_plane_run.record.plane_count == 1


def test_screening_only_the_default_plane_gives_a_warning(default_plane_run):
    assert "Only the default one" in default_plane_run.record.warnings[-1]


def test_focus_stacking_reduces_the_out_of_focus_fraction(all_planes_run, default_plane_run):
    assert all_planes_run.record.quality.out_of_focus_fraction < 0.2
    assert default_plane_run.record.quality.out_of_focus_fraction > 0.2


@pytest.fixture(scope="module")
def annotated_cells(focal_stack_cells):
    """The cells of the stack, and a point next to the first that is annotated in another plane."""
    first_cell = focal_stack_cells[0]
    point = shapely.Point(first_cell.center.x + 20, first_cell.center.y + 20)
    return [*focal_stack_cells, Annotation(point, "HSIL", plane=1 if first_cell.plane == 0 else 0)]


@pytest.fixture(scope="module")
def dataset_directory(focal_stack_template, annotated_cells, tmp_path_factory):
    template_path, _ = focal_stack_template
    slide = open_slide(copy_file(template_path, tmp_path_factory.mktemp("exported")))
    Document(slide).put([*annotated_cells, Annotation(shapely.box(*slide.box.bounds), "Reviewed")])
    plan = run_to_completion(plan_patch_export([slide.path], PatchOptions(split="leaky")))
    directory = slide.path.with_name("dataset")
    run_to_completion(run_patch_export(plan, directory))
    return directory


@pytest.fixture(scope="module")
def manifest_rows(dataset_directory):
    rows = csv.DictReader((dataset_directory / "manifest.csv").read_text().splitlines())
    return [row | {name: int(row[name]) for name in ("x", "y", "plane")} for row in rows]


def test_each_cell_has_a_patch_from_its_plane(manifest_rows, annotated_cells):
    for cell in annotated_cells:
        rows = [row for row in manifest_rows if row["plane"] == cell.plane]
        assert any(
            shapely.box(row["x"], row["y"], row["x"] + 256, row["y"] + 256).contains(cell.center) for row in rows
        )


def test_unannotated_patches_come_from_the_sharpest_plane(manifest_rows):
    normal_rows = [row for row in manifest_rows if row["label"] == "normal"]
    assert np.mean([row["plane"] == (row["x"] + 128) // 1024 - 1 for row in normal_rows]) > 0.7


def test_patch_has_the_pixels_of_its_recorded_plane(manifest_rows, dataset_directory, stack_slide):
    for row in manifest_rows[::10]:
        resampled = ResampledSlide.from_mpp(stack_slide.select_plane(row["plane"]), 0.456)
        expected = resampled.read_region(row["x"] // 2, row["y"] // 2, 128, 128).rgb
        np.testing.assert_array_equal(Image.open(dataset_directory / row["path"]), expected)


@pytest.mark.realdata
def test_real_nuclei_are_sharper_after_focus_stacking_than_in_the_best_plane(data_directory, tmp_path):
    directory = data_directory / "isbi2015_frame011"
    images = [cv2.imread(str(path)) for path in sorted((directory / "frame011_stack").glob("*.png"))]
    planes = {500 * index - 4750: image for index, image in enumerate(images)}
    slide = open_slide(write_focal_stack(tmp_path / "a.ndpi", planes, 0.25))
    nucleus_mask = cv2.imread(str(directory / "frame011_NUGT.png"), cv2.IMREAD_GRAYSCALE)
    _, nucleus_labels = cv2.connectedComponents(cv2.dilate(nucleus_mask, np.ones((5, 5), np.uint8)))

    def measure_nucleus_sharpness(plane):
        green = cv2.GaussianBlur(read_full_resolution(slide.select_plane(plane))[..., 1].astype(float), (0, 0), 1)
        return np.bincount(nucleus_labels.ravel(), np.square(np.gradient(green)).sum(0).ravel())[1:]

    sharpness_by_plane = np.array([measure_nucleus_sharpness(plane) for plane in slide.planes])
    max_sharpness = sharpness_by_plane.max(0)
    stacked_sharpness = measure_nucleus_sharpness(None) / max_sharpness
    best_plane_sharpness = sharpness_by_plane[sharpness_by_plane.sum(1).argmax()] / max_sharpness
    assert len(slide.planes) == 20
    assert np.quantile(stacked_sharpness, 0.1) > max(0.8, np.quantile(best_plane_sharpness, 0.1))
    assert stacked_sharpness.mean() > best_plane_sharpness.mean()
