import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.datasets.splits.assignment import TEST, TRAIN, VAL
from napari_cervix.jobs.job import run_to_completion
from tests.support.patch_plans import REVIEWED_SLIDE, create_cell, create_patch_boxes, plan_patches
from tests.support.slide_factories import create_texture, write_slide

ABNORMAL_CELLS = st.builds(create_cell, st.floats(0, 2048), st.floats(0, 1536), st.sampled_from([0, 30, 100, 300]))
SMALL_CELL = create_cell(400, 400, 40)
LARGE_LESION = Annotation(shapely.box(900, 0, 2048, 1536), "LSIL")


@given(cells=st.lists(ABNORMAL_CELLS, min_size=1, max_size=4))
def test_plan_leaks_neither_between_classes_nor_between_splits(textured_document, cells):
    plan = plan_patches(textured_document, REVIEWED_SLIDE, *cells)
    boxes = create_patch_boxes(plan)
    for cell in cells:
        assert shapely.intersects(boxes[plan.is_abnormal], cell.geometry).any()
        assert not shapely.intersects(boxes[~plan.is_abnormal], cell.geometry).any()
    split_areas = [shapely.union_all(boxes[plan.splits == split]) for split in (TRAIN, VAL, TEST)]
    assert shapely.union_all(split_areas).area == pytest.approx(sum(shapely.area(split_areas)))


@pytest.mark.parametrize(("rule", "expected_is_abnormal"), [("paper", False), ("default", True)])
def test_only_the_paper_rule_labels_a_small_high_grade_cell_normal(textured_document, rule, expected_is_abnormal):
    plan = plan_patches(textured_document, REVIEWED_SLIDE, SMALL_CELL, LARGE_LESION, rule=rule, split="leaky")
    contains_cell = shapely.contains(create_patch_boxes(plan), SMALL_CELL.geometry)
    assert set(plan.is_abnormal[contains_cell]) == {expected_is_abnormal}


def test_paper_rule_requires_a_fifth_of_a_patch_to_be_abnormal(textured_document):
    plan = plan_patches(textured_document, REVIEWED_SLIDE, SMALL_CELL, LARGE_LESION, rule="paper", split="leaky")
    abnormal_boxes = create_patch_boxes(plan)[plan.is_abnormal]
    assert (shapely.area(shapely.intersection(abnormal_boxes, LARGE_LESION.geometry)) > 0.2 * 256**2).all()


def test_paper_rule_balances_the_classes(textured_document):
    plan = plan_patches(textured_document, REVIEWED_SLIDE, create_cell(1400, 900, 300), rule="paper", split="leaky")
    assert plan.is_abnormal.sum() == (~plan.is_abnormal).sum() > 10


def test_unannotated_area_gives_no_normal_patches(textured_document):
    with pytest.raises(CervixError, match="no normal patches: mark an area as Reviewed"):
        plan_patches(textured_document, create_cell(300, 300), create_cell(900, 900, label="My own label"))


def test_normal_patch_outside_reviewed_areas_is_centered_on_a_normal_cell(textured_document):
    reviewed_area = Annotation(shapely.box(1024, 0, 2048, 700), "Reviewed")
    normal_cell = create_cell(500, 1200, label="NILM")
    plan = plan_patches(textured_document, create_cell(300, 300), normal_cell, reviewed_area, split="leaky")
    boxes = create_patch_boxes(plan)
    (box,) = boxes[~plan.is_abnormal & ~shapely.covers(reviewed_area.geometry, boxes)]
    assert box.centroid == normal_cell.geometry


def test_excluded_label_is_in_no_patch(textured_document):
    excluded_cell = create_cell(1500, 900, label="ASC-US")
    annotations = REVIEWED_SLIDE, create_cell(300, 300), excluded_cell
    plan = plan_patches(textured_document, *annotations, excluded_labels="ascus", split="leaky")
    assert not shapely.intersects(create_patch_boxes(plan), excluded_cell.geometry).any()


def test_slides_of_one_patient_stay_in_one_split(tmp_path):
    slide_paths = [write_slide(tmp_path / f"{seed}.ndpi", create_texture(1024, 1024, seed)) for seed in range(8)]
    for index, slide_path in enumerate(slide_paths):
        document = Document(open_slide(slide_path))
        document.put([REVIEWED_SLIDE, create_cell(200, 200)])
        document.set_patient_id(f"P-{index // 2}" if index % 2 else f"p {index // 2}")
    plan = run_to_completion(plan_patch_export(slide_paths, PatchOptions()))
    assert plan.split_by == "patient"
    assert set(plan.splits) == {TRAIN, VAL, TEST}
    assert len(set(zip(plan.slide_indices // 2, plan.splits, strict=True))) == 4


def test_preview_prints_counts_and_writes_nothing(annotated_slide_path, tmp_path, run_cli):
    status, output, _ = run_cli("patches", annotated_slide_path, "--out", tmp_path / "out", "--preview")
    assert status == 0
    assert "abnormal" in output
    assert "say little about a new slide" in output
    assert list(tmp_path.iterdir()) == []
