import cv2
import numpy as np
import pytest

from napari_cervix import CervixError, open_slide
from napari_cervix.demo.synthetic.inked_scan import ScanParameters, write_scan
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.pipeline import run_alignment
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.registration.errors import LandmarkError, ScanMismatchError
from tests.support.cell_mosaics import CricSpecimen
from tests.support.slide_factories import write_slide
from tests.support.synthetic_scans import (
    CLEAN_SCAN,
    DISC_DIAMETER_UM,
    PEN_MARKS,
    ROTATED_SCAN,
    SPECIMEN_SIZE_UM,
    detect_ink,
    map_to_scan,
    measure_max_error_um,
    render_specimen,
    write_specimen_scan,
)

LANDMARKS_UM = np.array([(1000, 3000), (3000, 800), (4500, 4800)])


def create_landmarks(error_um=0):
    errors_um = np.random.default_rng(0).normal(0, error_um, LANDMARKS_UM.shape)
    inked_points = map_to_scan(ROTATED_SCAN, LANDMARKS_UM + errors_um)
    return np.stack([inked_points, map_to_scan(CLEAN_SCAN, LANDMARKS_UM)], axis=1)


def align_paths(inked_path, clean_path, options=None, landmarks=None):
    return run_to_completion(run_alignment(open_slide(inked_path), open_slide(clean_path), options, landmarks))


@pytest.mark.parametrize(
    "scan",
    [
        ScanParameters(2048, 2.9, 184.5, (200, 100)),
        ScanParameters(2048, 2.9, 90),
        ScanParameters(2048, 1.8, -5, (700, -600), (1.05, 1.05, 1.05)),
        ScanParameters(2048, 2.9, 1, (0, 0), (0.6, 0.65, 0.7), 7),
    ],
    ids=["upside down", "rotated 90 degrees", "partial and finer", "dim and blurred"],
)
def test_alignment_is_accurate_to_one_micrometer(clean_scan_path, tmp_path, scan):
    alignment = align_paths(write_specimen_scan(tmp_path / "inked.ndpi", scan, PEN_MARKS), clean_scan_path)
    assert measure_max_error_um(alignment.matrix, scan) < 1
    assert alignment.residual_um < 1


def test_stretched_scan_gets_an_affine_transform(clean_scan_path, tmp_path):
    inked_path = write_specimen_scan(tmp_path / "inked.ndpi", ROTATED_SCAN, PEN_MARKS, stretch=1.004)
    assert measure_max_error_um(align_paths(inked_path, clean_scan_path).matrix, ROTATED_SCAN, 1.004) < 1


def test_sparse_slide_aligns_without_orb_features(tmp_path, monkeypatch):
    no_matches = np.empty((0, 2)), np.empty((0, 2))
    monkeypatch.setattr("napari_cervix.registration.coarse.match_orb_features", lambda *_, **__: no_matches)
    scan = ScanParameters(2048, 2.8, 176.2, (150, 90))
    specimen = render_specimen(cell_count=40)
    result = detect_ink(
        write_specimen_scan(tmp_path / "a.ndpi", scan, PEN_MARKS, specimen),
        write_specimen_scan(tmp_path / "b.ndpi", CLEAN_SCAN, (), specimen),
    )
    assert measure_max_error_um(result.alignment.matrix, scan) < 1
    assert len(result.regions) == len(PEN_MARKS)


def test_published_method_is_coarser_and_its_residual_reflects_that(inked_scan_path, clean_scan_path):
    alignment = align_paths(inked_scan_path, clean_scan_path, InkOptions(method="paper"))
    max_error_um = measure_max_error_um(alignment.matrix, ROTATED_SCAN)
    assert 1 < max_error_um < 100
    assert max_error_um / 8 < alignment.residual_um < max_error_um


@pytest.fixture(scope="module")
def same_rim_paths(tmp_path_factory):
    """Two different specimens whose discs have the same dark rim."""
    directory = tmp_path_factory.mktemp("same_rim")
    paths = []
    for seed in (0, 1):
        specimen = cv2.circle(render_specimen(seed).copy(), (1200, 1200), 1080, (110, 110, 160), 12)
        paths.append(write_specimen_scan(directory / f"{seed}.ndpi", CLEAN_SCAN, [PEN_MARKS[seed]], specimen))
    return paths


@pytest.mark.parametrize("method", ["default", "paper"])
def test_different_specimen_with_the_same_rim_is_rejected(same_rim_paths, method):
    with pytest.raises(ScanMismatchError, match=r"0\.ndpi and .*1\.ndpi are different slides"):
        detect_ink(same_rim_paths[0], same_rim_paths[1], InkOptions(method=method))


@pytest.fixture(scope="module")
def three_cell_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("three_cells")
    specimen = render_specimen(cell_count=3)
    return (
        write_specimen_scan(directory / "inked.ndpi", ROTATED_SCAN, PEN_MARKS, specimen),
        write_specimen_scan(directory / "clean.ndpi", CLEAN_SCAN, (), specimen),
    )


def test_scans_with_too_few_cells_are_rejected(three_cell_paths):
    with pytest.raises(ScanMismatchError):
        detect_ink(*three_cell_paths)


def test_scans_with_too_few_cells_align_by_landmarks_alone(three_cell_paths):
    result = detect_ink(*three_cell_paths, landmarks=create_landmarks(10))
    assert measure_max_error_um(result.alignment.matrix, ROTATED_SCAN) < 40
    assert "points alone" in result.format_summary()


def test_imprecise_landmarks_are_refined_on_the_cells(inked_scan_path, clean_scan_path):
    alignment = align_paths(inked_scan_path, clean_scan_path, landmarks=create_landmarks(50))
    assert measure_max_error_um(alignment.matrix, ROTATED_SCAN) < 1


def test_landmarks_in_different_orders_are_rejected(inked_scan_path, clean_scan_path):
    inked_points, clean_points = create_landmarks().swapaxes(0, 1)
    landmarks = np.stack([inked_points, clean_points[[1, 0, 2]]], axis=1)
    with pytest.raises(LandmarkError, match="not the same places"):
        align_paths(inked_scan_path, clean_scan_path, landmarks=landmarks)


def test_coincident_landmarks_are_rejected(inked_scan_path, clean_scan_path):
    with pytest.raises(LandmarkError, match="too close together"):
        align_paths(inked_scan_path, clean_scan_path, landmarks=create_landmarks()[[0, 0, 0]])


def test_same_scan_given_twice_is_rejected(inked_scan_path):
    with pytest.raises(CervixError, match="are the same scan"):
        detect_ink(inked_scan_path, inked_scan_path)


def test_swapped_scans_are_rejected(inked_scan_path, clean_scan_path):
    with pytest.raises(CervixError, match="the other way round"):
        detect_ink(clean_scan_path, inked_scan_path)


def test_dark_scan_is_rejected(clean_scan_path, tmp_path):
    dark_path = write_slide(tmp_path / "dark.ndpi", np.full((512, 512, 3), 10, np.uint8))
    with pytest.raises(CervixError, match=r"dark\.ndpi is not a brightfield"):
        detect_ink(dark_path, clean_scan_path)


def test_scan_smaller_than_an_orb_patch_is_rejected(clean_scan_path, tmp_path):
    tiny_path = write_slide(tmp_path / "tiny.ndpi", np.full((8, 512, 3), 240, np.uint8))
    with pytest.raises(ScanMismatchError):
        detect_ink(tiny_path, clean_scan_path, InkOptions(method="paper"))


@pytest.mark.realdata
class TestRealCells:
    INKED_SCAN = ScanParameters(2048, 2.8, 182, (90, 40), blur_um=2)

    @pytest.fixture(scope="class")
    @classmethod
    def scan_directory(cls, data_directory, tmp_path_factory):
        directory = tmp_path_factory.mktemp("real_cells")
        image_paths = sorted((data_directory / "cric/train/images").iterdir())[:12]
        for name, seed, scan, pen_marks in (
            ("inked", 0, cls.INKED_SCAN, PEN_MARKS),
            ("clean", 0, CLEAN_SCAN, []),
            ("other", 1, CLEAN_SCAN, []),
        ):
            specimen = CricSpecimen(image_paths, SPECIMEN_SIZE_UM, DISC_DIAMETER_UM, 1, seed)
            run_to_completion(write_scan(directory / f"{name}.ndpi", specimen, SPECIMEN_SIZE_UM, scan, pen_marks))
        return directory

    def test_same_specimen_aligns_and_gives_every_region(self, scan_directory):
        result = detect_ink(scan_directory / "inked.ndpi", scan_directory / "clean.ndpi")
        assert measure_max_error_um(result.alignment.matrix, self.INKED_SCAN) < 1
        assert [region.kind for region in result.regions] == [mark.shape for mark in PEN_MARKS]

    def test_different_specimen_is_rejected(self, scan_directory):
        with pytest.raises(ScanMismatchError):
            detect_ink(scan_directory / "inked.ndpi", scan_directory / "other.ndpi")
