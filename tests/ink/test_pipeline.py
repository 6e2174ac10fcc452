import cv2
import numpy as np
import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.demo.synthetic.pen_marks import BLACK, BLUE, GREEN, RED, PenMark
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.pipeline import run_ink_detection
from napari_cervix.ink.region_merge import compute_iou
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.jobs.job import run_to_completion
from tests.support.cell_mosaics import write_field_mosaic
from tests.support.synthetic_scans import (
    BACKGROUND_INTENSITY,
    CLEAN_SCAN,
    PEN_MARKS,
    ROTATED_SCAN,
    detect_ink,
    map_to_scan,
    render_specimen,
    write_specimen_scan,
)

RING, OPEN_RING, DOT, DOTTED_RING, BRACKET = PEN_MARKS


def create_circle(scan, mark, radius_um):
    """Return the circle around ``mark`` in level-0 pixels of ``scan``."""
    return shapely.Point(map_to_scan(scan, (mark.x, mark.y))).buffer(radius_um / scan.mpp)


@pytest.mark.parametrize("has_clean_scan", [True, False])
def test_each_pen_mark_gives_its_region(inked_scan_path, clean_scan_path, has_clean_scan):
    scan = CLEAN_SCAN if has_clean_scan else ROTATED_SCAN
    regions = detect_ink(inked_scan_path, clean_scan_path if has_clean_scan else None).regions
    assert sorted(region.kind for region in regions) == sorted(mark.shape for mark in PEN_MARKS)
    areas = {region.kind: region.target_geometry for region in regions}
    for mark in (RING, OPEN_RING, DOTTED_RING):
        assert compute_iou(areas[mark.shape], create_circle(scan, mark, mark.radius - mark.width / 2)) > 0.75
    assert compute_iou(areas["dot"], create_circle(scan, DOT, 1000)) > 0.75
    assert areas["bracket"].contains(create_circle(scan, BRACKET, 300))


class TestFourPensWithoutCleanScan:
    DOT = PenMark("dot", 3000, 5000)

    @pytest.fixture(scope="class")
    @classmethod
    def regions(cls, tmp_path_factory):
        marks = [
            PenMark("ring", 1900, 1500, 500, BLUE, 200),
            PenMark("ring", 4100, 1700, 500, GREEN, 200),
            PenMark("ring", 1900, 3700, 500, BLACK, 200),
            PenMark("ring", 4100, 3900, 500, RED, 200),
            cls.DOT,
        ]
        path = write_specimen_scan(tmp_path_factory.mktemp("pens") / "inked.ndpi", CLEAN_SCAN, marks)
        return detect_ink(path, options=InkOptions(field_um=1200)).regions

    def test_every_pen_color_is_detected(self, regions):
        assert [region.kind for region in regions[:-1]] == ["ring"] * 4

    def test_field_size_sets_the_region_of_a_dot(self, regions):
        assert compute_iou(regions[-1].target_geometry, create_circle(CLEAN_SCAN, self.DOT, 600)) > 0.9


def test_faint_pen_of_another_color_is_detected_only_with_a_clean_scan(clean_scan_path, tmp_path):
    ring = PenMark("ring", 3000, 3000, 700, (215, 165, 230))
    inked_path = write_specimen_scan(tmp_path / "inked.ndpi", ROTATED_SCAN, [ring])
    assert [region.kind for region in detect_ink(inked_path, clean_scan_path).regions] == ["ring"]
    assert not detect_ink(inked_path).regions


def test_cells_missing_from_the_clean_scan_are_not_ink(tmp_path):
    specimen = render_specimen(cell_count=14000)
    partial_specimen = specimen.copy()
    partial_specimen[900:1300, 1500:1900] = BACKGROUND_INTENSITY
    inked_path = write_specimen_scan(tmp_path / "inked.ndpi", ROTATED_SCAN, [RING], specimen)
    clean_path = write_specimen_scan(tmp_path / "clean.ndpi", CLEAN_SCAN, (), partial_specimen)
    assert len(detect_ink(inked_path, clean_path).regions) == 1


def test_published_method_boxes_only_blue_marks(inked_scan_path, clean_scan_path):
    result = detect_ink(inked_scan_path, clean_scan_path, InkOptions(method="paper"))
    boxes = [region.target_geometry for region in result.regions]
    assert compute_iou(boxes[0], create_circle(CLEAN_SCAN, RING, RING.radius).envelope) > 0.85
    for mark in (DOT, DOTTED_RING):
        assert not shapely.intersects(boxes, create_circle(CLEAN_SCAN, mark, 50)).any()


def test_coverslip_label_and_handwriting_give_no_regions(tmp_path):
    rgb = np.full((1280, 2560, 3), BACKGROUND_INTENSITY, np.uint8)
    rgb[340:940, 1300:1900] = cv2.resize(render_specimen(cell_count=9000), (600, 600), interpolation=cv2.INTER_AREA)
    rgb[:, :400] = 70, 110, 200
    cv2.putText(rgb, "C24 081", (20, 600), cv2.FONT_HERSHEY_SIMPLEX, 2.5, BLACK, 9)
    cv2.rectangle(rgb, (1050, 60), (2400, 1220), (60, 60, 60), 12)
    ink = np.full_like(rgb, 255)
    for text, left, top, scale in (("LSIL", 480, 250, 4), ("30%", 520, 750, 4), ("HSIL", 1420, 680, 3.2)):
        letters = cv2.putText(np.zeros((60, 120), np.uint8), text, (2, 45), cv2.FONT_HERSHEY_SIMPLEX, 1.5, 255)
        letter_mask = cv2.resize(letters, None, fx=scale, fy=scale) > 110
        height, width = letter_mask.shape
        ink[top : top + height, left : left + width][letter_mask] = BLUE
    cv2.circle(ink, (1600, 490), 70, BLUE, 16)
    path = tmp_path / "cluttered.png"
    cv2.imwrite(str(path), cv2.cvtColor(cv2.multiply(rgb, ink, scale=1 / 255), cv2.COLOR_RGB2BGR))
    (region,) = run_to_completion(run_ink_detection(open_slide(path, 14))).regions
    assert region.target_geometry.contains(shapely.Point(1600, 490))


def test_round_clump_of_blue_cells_is_not_a_dot(tmp_path):
    rgb = render_specimen().copy()
    cv2.circle(rgb, (1200, 1200), 90, (50, 110, 170), cv2.FILLED)
    for x, y in np.random.default_rng(0).uniform(-85, 85, (500, 2)):
        thickness = cv2.FILLED if np.hypot(x, y) < 86 else 0
        cv2.circle(rgb, (int(1200 + x), int(1200 + y)), 2, (15, 30, 90), thickness)
    assert detect_ink_area(open_slide(write_specimen_scan(tmp_path / "clump.ndpi", CLEAN_SCAN, (), rgb))).is_empty


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("image_directory", "field_width_um", "stride"), [("cric/train/images", 292, 5), ("lbc/images", 240, 3)]
)
def test_real_cells_are_not_ink(data_directory, tmp_path, image_directory, field_width_um, stride):
    image_paths = sorted((data_directory / image_directory).iterdir())[::stride]
    path = write_field_mosaic(tmp_path / "cells.ndpi", image_paths, field_width_um, layer_count=2, size_px=1536)
    assert detect_ink_area(open_slide(path)).is_empty


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("filename", "interior_point"),
    [
        ("mskcc/thumbnail_00017.jpg", (620, 420)),
        ("mskcc/thumbnail_00153.jpg", (450, 350)),
        ("histoqc/pen_green.png", (480, 260)),
    ],
)
def test_real_ring_is_the_only_large_region(data_directory, filename, interior_point):
    regions = run_to_completion(run_ink_detection(open_slide(data_directory / "ink" / filename, 25))).regions
    (ring,) = (region for region in regions if region.kind != "dot")
    assert "ring" in ring.kind
    assert ring.target_geometry.contains(shapely.Point(interior_point))
