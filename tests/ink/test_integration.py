"""The effect of ink, regions and paired scans on screening, patch export and data splits."""

import numpy as np
import pytest
import shapely

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import read_annotation_file
from napari_cervix.datasets.detection.loading import load_detection_splits
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys
from napari_cervix.datasets.warnings import RESCANS_DROPPED_WARNING
from napari_cervix.demo.synthetic.inked_scan import ScanParameters, write_inked_scan
from napari_cervix.demo.synthetic.pen_marks import PenMark
from napari_cervix.demo.workflow import INKED_SCAN_FILENAME, prepare_demo_slide
from napari_cervix.geometry.transforms import transform_points
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.registration.alignment import Alignment
from napari_cervix.registration.scan_pairs import pair_scans
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.training.classifier.data import load_labeled_data
from napari_cervix.training.options import TrainOptions
from tests.support.annotation_factories import open_document
from tests.support.slide_factories import create_texture, write_slide
from tests.support.synthetic_scans import detect_ink

REVIEWED_AREA = Annotation(shapely.box(0, 0, 2048, 1536), "Reviewed")
LEFT_REGION = Annotation(shapely.box(0, 0, 600, 1536), "Region")


@pytest.fixture(params=["screener", "patch classifier"])
def model(request):
    return load_model() if request.param == "screener" else request.getfixturevalue("patch_model")


@pytest.fixture(scope="module")
def abnormal_centers(annotated_slide_path):
    cells = (annotation for annotation in open_document(annotated_slide_path) if annotation.category == "abnormal")
    return shapely.get_coordinates([cell.geometry.centroid for cell in cells])


@pytest.fixture(scope="module")
def dotted_scan(annotated_slide_path, abnormal_centers, tmp_path_factory):
    """The path of a scan with an ink dot on its most central abnormal cell, and the dot's center on that scan."""
    clean_slide = open_slide(annotated_slide_path)
    hidden_center = abnormal_centers[np.linalg.norm(abnormal_centers - 3072, axis=1).argmin()]
    dot = PenMark("dot", *hidden_center * clean_slide.mpp, width=240)
    path = tmp_path_factory.mktemp("dotted") / "inked.ndpi"
    matrix = run_to_completion(write_inked_scan(path, clean_slide, ScanParameters(3072, 0.456), [dot]))
    return path, transform_points(np.linalg.inv(matrix), hidden_center)


def sample_heatmap(run, slide, points):
    relative_points = np.reshape(points, (-1, 2)) / (slide.width, slide.height)
    columns, rows = np.transpose(relative_points * run.heatmap.shape[::-1]).astype(int)
    return run.heatmap[rows, columns]


def measure_finding_distances_um(run, slide, point):
    return np.linalg.norm(run.findings[["x", "y"]].to_numpy() - point, axis=1) * slide.mpp


def plan_patches(slide_paths, **options):
    return run_to_completion(plan_patch_export(slide_paths, PatchOptions(**options)))


def test_screening_skips_ink_and_reports_its_area(dotted_scan, model):
    path, dot_center = dotted_scan
    slide = open_slide(path)
    run = run_to_completion(run_screening(slide, model))
    assert run.record.status == "complete"
    assert np.pi * 0.18**2 < run.record.ink_mm2 < np.pi * 0.24**2
    assert measure_finding_distances_um(run, slide, dot_center).min() > 180
    assert np.isnan(sample_heatmap(run, slide, dot_center)).all()
    assert np.isnan(run.heatmap).mean() < 0.12
    assert f"Ink hides {run.record.ink_mm2:.2f} mm²" in (run.directory / "report.html").read_text(encoding="utf-8")


def test_screening_can_include_ink(dotted_scan, model):
    path, _ = dotted_scan
    run = run_to_completion(run_screening(open_slide(path), model, ScreenOptions(ink="screen")))
    assert run.record.ink_mm2 == 0
    assert np.isfinite(run.heatmap).all()


def test_screening_within_regions_requires_a_region(synthetic_slide_path, model):
    with pytest.raises(CervixError, match="has no regions"):
        run_to_completion(run_screening(open_slide(synthetic_slide_path), model, ScreenOptions(within="regions")))


def test_regions_limit_screening(synthetic_slide_path, abnormal_centers, model):
    center = abnormal_centers[0]
    document = open_document(synthetic_slide_path)
    document.put([Annotation(shapely.Point(center).buffer(300), "Region")])
    run = run_to_completion(run_screening(document.slide, model, ScreenOptions(within="regions")))
    distances_um = measure_finding_distances_um(run, document.slide, center)
    assert distances_um.min() < 40
    assert distances_um.max() < 250
    distant_centers = abnormal_centers[np.linalg.norm(abnormal_centers - center, axis=1) > 1200]
    assert np.isnan(sample_heatmap(run, document.slide, distant_centers)).all()


class TestRegionsInPatchExport:
    @pytest.fixture
    def slide_paths(self, textured_document):
        textured_document.put(Annotation(shapely.Point(x, 700).buffer(110), "HSIL") for x in (300, 1800))
        return [textured_document.slide.path]

    def test_export_within_regions_requires_a_region(self, textured_document, slide_paths):
        textured_document.put([REVIEWED_AREA])
        with pytest.raises(CervixError, match="has no regions"):
            plan_patches(slide_paths, within="regions")

    def test_region_does_not_change_a_whole_slide_export(self, textured_document, slide_paths):
        textured_document.put([REVIEWED_AREA])
        expected_counts = plan_patches(slide_paths).count_patches()
        textured_document.put([LEFT_REGION])
        assert plan_patches(slide_paths).count_patches() == expected_counts

    def test_patches_lie_within_the_region_and_its_margin(self, textured_document, slide_paths):
        textured_document.put([REVIEWED_AREA, LEFT_REGION])
        _, _, right, _ = plan_patches(slide_paths, within="regions").get_level0_bounds().T
        assert 600 < right.max() < 600 + 150 / 0.228

    def test_region_does_not_make_its_cells_normal(self, textured_document, slide_paths):
        textured_document.put([LEFT_REGION])
        with pytest.raises(CervixError, match="no normal patches"):
            plan_patches(slide_paths, within="regions")

    def test_published_rule_takes_normal_patches_from_inside_the_region(self, textured_document, slide_paths):
        textured_document.put([LEFT_REGION])
        plan = plan_patches(slide_paths, within="regions", rule="paper", split="leaky")
        _, _, right, _ = plan.get_level0_bounds().T
        assert right.max() <= 600
        assert plan.is_abnormal.mean() == 0.5


def test_inked_demo_scan_has_rings_around_three_abnormal_cells(tmp_path):
    clean_path = run_to_completion(prepare_demo_slide(tmp_path))
    annotations = read_annotation_file(tmp_path / "truth.geojson")
    cell_area = shapely.union_all([cell.geometry for cell in annotations if cell.kind == "cell"]).buffer(150)
    regions = detect_ink(tmp_path / INKED_SCAN_FILENAME, clean_path).regions
    assert [region.target_geometry.centroid.intersects(cell_area) for region in regions] == [True] * 3


def test_patient_ids_and_paired_scans_group_slides_transitively():
    scans = [("/a", "ab"), ("/c", "c"), ("7", "db"), ("7", "e"), ("/f", "f")]
    origins = [SlideOrigin(key, frozenset(scan_ids)) for key, scan_ids in scans]
    assert compute_group_keys(origins) == ["7", "/c", "7", "7", "/f"]


def write_annotated_pairs(directory, pair_count):
    """Return the paths of ``pair_count`` pairs of scans, with the two scans of each pair adjacent."""
    documents = []
    for index in range(2 * pair_count):
        document = open_document(write_slide(directory / f"{index}.ndpi", create_texture(4096, 2048, index)))
        cells = [Annotation(shapely.Point(x, y), "HSIL") for x in range(300, 4096, 1150) for y in (400, 1600)]
        document.put([*cells, Annotation(shapely.box(0, 0, 4096, 2048), "Reviewed")])
        documents.append(document)
    for inked_document, clean_document in zip(documents[::2], documents[1::2], strict=True):
        pair_scans(inked_document, clean_document, Alignment(np.eye(3), 0.1, 50, "features"))
    return [document.slide.path for document in documents]


@pytest.fixture(scope="module")
def three_pair_paths(tmp_path_factory):
    return write_annotated_pairs(tmp_path_factory.mktemp("three_pairs"), 3)


@pytest.fixture(scope="module")
def single_pair_paths(three_pair_paths):
    return three_pair_paths[:2]


@pytest.mark.parametrize("seed", range(3))
def test_paired_scans_share_a_patch_split(three_pair_paths, seed):
    plan = plan_patches(three_pair_paths, seed=seed)
    assert [len(set(plan.splits[plan.slide_indices // 2 == pair_index])) for pair_index in range(3)] == [1, 1, 1]


def test_paired_scans_share_a_detection_split(three_pair_paths):
    slide_ids = [open_slide(path).id for path in three_pair_paths]
    splits = run_to_completion(load_detection_splits(three_pair_paths, None, 0, None))
    pair_indices = [
        {slide_ids.index(sample.source_id) // 2 for sample in samples}
        for samples in (splits.train, splits.val, splits.test)
    ]
    assert sorted(map(sorted, pair_indices)) == [[0], [1], [2]]


def test_patch_split_by_block_uses_one_scan_of_a_pair(single_pair_paths):
    plan = plan_patches(single_pair_paths)
    assert plan.split_by == "block"
    assert set(plan.slide_indices) == {0}
    assert RESCANS_DROPPED_WARNING in plan.get_warnings()


def test_detection_split_by_block_uses_one_scan_of_a_pair(single_pair_paths):
    splits = run_to_completion(load_detection_splits(single_pair_paths, None, 0, None))
    assert len({sample.source_id for sample in splits.train + splits.val + splits.test}) == 1
    assert RESCANS_DROPPED_WARNING in splits.warnings


def test_separate_exports_of_a_pair_cannot_be_combined(single_pair_paths, tmp_path):
    for path in single_pair_paths:
        run_to_completion(run_patch_export(plan_patches([path], max_normal_count=20), tmp_path / path.stem))
    with pytest.raises(CervixError, match="share a slide"):
        load_labeled_data([tmp_path / path.stem for path in single_pair_paths], TrainOptions(), None, None)
