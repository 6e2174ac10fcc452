"""Sensor noise neither hides defocus nor misleads the choice of focal plane."""

import cv2
import numpy as np
import pytest

from napari_cervix import open_slide
from napari_cervix.datasets.readers.cric import read_cric
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.screener_spec import SCREENER_MPP
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.quality_control import UNFOCUSED_FRACTION_THRESHOLD, count_tile_quality
from napari_cervix.slide.focus_stacking import FocusStackReader
from tests.support.slide_factories import write_focal_stack, write_slide

CRIC_MPP = 0.228
FIELD_MPPS = {"cric/train/images": CRIC_MPP, "lbc/images": 0.375, "tct": 0.5, "bttfa/images": 0.6}
SCANNERS = [(0.228, 80), (0.456, 75), (0.912, None), (1.0, 90)]
"""Scale in µm/px, and JPEG quality."""


def rescale(image, source_mpp, target_mpp):
    scale = source_mpp / target_mpp
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


def simulate_scan(image, image_mpp, scan_mpp, blur_um, jpeg_quality=None, noise_std=3, seed=0):
    image = rescale(image, image_mpp, scan_mpp).astype(np.float32)
    if blur_um:
        image = cv2.GaussianBlur(image, (0, 0), blur_um / scan_mpp)
    noise = noise_std * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    image = (image + noise).round().clip(0, 255).astype(np.uint8)
    if jpeg_quality is None:
        return image
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)


def measure_blurred_fraction(gray_images, mpp):
    counts = [
        count_tile_quality(cv2.cvtColor(rescale(gray, mpp, SCREENER_MPP), cv2.COLOR_GRAY2RGB), 0)
        for gray in gray_images
    ]
    return sum(count.blurred_block_count for count in counts) / max(
        sum(count.cellular_block_count for count in counts), 1
    )


def load_fields(directory, field_count):
    paths = sorted(path for path in directory.rglob("*") if path.suffix in {".jpg", ".png", ".bmp"})
    return [cv2.imread(str(path))[..., 1] for path in paths[:: len(paths) // field_count]]


@pytest.fixture(scope="module")
def cric_fields(data_directory):
    return [field[:, :1024] for field in load_fields(data_directory / "cric/train/images", 6)]


@pytest.mark.realdata
@pytest.mark.parametrize("blur_um", [1.5, 4, 20])
@pytest.mark.parametrize(("mpp", "jpeg_quality"), SCANNERS)
def test_noisy_blurred_fields_are_out_of_focus(cric_fields, mpp, jpeg_quality, blur_um):
    scans = [simulate_scan(field, CRIC_MPP, mpp, blur_um, jpeg_quality) for field in cric_fields]
    assert measure_blurred_fraction(scans, mpp) > (0.9 if blur_um >= 4 else 2 * UNFOCUSED_FRACTION_THRESHOLD)


@pytest.mark.realdata
@pytest.mark.parametrize("noise_std", [0, 3])
@pytest.mark.parametrize(("directory", "mpp"), FIELD_MPPS.items())
def test_sharp_fields_are_not_flagged(data_directory, directory, mpp, noise_std):
    fields = load_fields(data_directory / directory, 30)
    if directory == "lbc/images":
        fields = [cv2.resize(field, (640, 480)) for field in fields]
    scans = [simulate_scan(field, mpp, 1.0, 0, 80, noise_std) for field in fields]
    assert measure_blurred_fraction(scans, 1.0) < UNFOCUSED_FRACTION_THRESHOLD


def test_noisy_background_is_not_evaluated():
    rgb = simulate_scan(np.full((512, 512, 3), 230, np.uint8), SCREENER_MPP, SCREENER_MPP, 0, noise_std=5)
    assert count_tile_quality(rgb, 0).cellular_block_count == 0


@pytest.mark.realdata
def test_screening_warns_of_a_noisy_blurred_slide(cric_fields, tmp_path):
    rgb = cv2.cvtColor(simulate_scan(np.vstack(cric_fields), CRIC_MPP, 0.456, 4), cv2.COLOR_GRAY2RGB)
    run = run_to_completion(run_screening(open_slide(write_slide(tmp_path / "blurred.ndpi", rgb[:3072], 0.456))))
    assert run.record.quality.out_of_focus_fraction > 0.9
    assert "out of focus" in " ".join(run.record.warnings)


@pytest.mark.realdata
@pytest.mark.parametrize("mpp", [0.228, 0.912])
def test_sharpest_plane_is_selected_when_blurred_planes_are_noisier(data_directory, tmp_path, mpp):
    field = max(read_cric(data_directory / "cric" / "train"), key=lambda image: len(image.points))
    rgb = cv2.imread(str(field.path), cv2.IMREAD_COLOR_RGB)[:960, :1280]
    planes = {
        -1000: simulate_scan(rgb, CRIC_MPP, mpp, 1, noise_std=4, seed=1),
        0: simulate_scan(rgb, CRIC_MPP, mpp, 4, noise_std=4, seed=2),
        1000: simulate_scan(rgb, CRIC_MPP, mpp, 0, noise_std=3, seed=3),
    }
    slide = open_slide(write_focal_stack(tmp_path / "stack.ndpi", planes, mpp, segment_width=64)).select_plane(None)
    slide.pyramid.read_region(0, 0, 0, slide.width, slide.height)
    nuclei = field.points[field.points[:, 1] < len(rgb)] * CRIC_MPP / mpp
    assert isinstance(slide.reader, FocusStackReader)
    assert (slide.reader.get_planes_at(nuclei) == 1).mean() > 0.95
