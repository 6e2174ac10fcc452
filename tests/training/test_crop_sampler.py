import numpy as np
import pytest
import shapely

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.detection.from_slides import extract_detection_samples
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.screener_spec import ABNORMAL_CHANNEL, MAP_STRIDE_PX
from napari_cervix.training.screener import crop_sampler
from napari_cervix.training.screener.crop_sampler import CropSampler
from napari_cervix.training.screener.stain_augmentation import StainAugmenter
from tests.support.slide_factories import copy_file, create_background, write_slide

POINTS = {
    "HSIL": (100, 100),
    "NILM": (300, 100),
    "Artefact": (500, 100),
    "Unsure": (700, 100),
    "Endometrial": (900, 100),
    "unannotated": (1100, 100),
    "reviewed": (200, 700),
    "unsure within reviewed": (600, 700),
}
BORDER_MAP_PIXELS = 3


def extract_samples(slide_path, annotations):
    document = Document(open_slide(slide_path))
    document.put(annotations)
    return run_to_completion(extract_detection_samples(document, lambda _: np.empty((0, 2)), 0))


@pytest.fixture(scope="module")
def sample(textured_slide_template, tmp_path_factory):
    labels = ("HSIL", "NILM", "Artefact", "Unsure", "Endometrial")
    annotations = [Annotation(shapely.Point(POINTS[label]), label) for label in labels]
    annotations += [
        Annotation(shapely.Point(POINTS["unsure within reviewed"]), "Unsure"),
        Annotation(shapely.box(0, 500, 1000, 900), "Reviewed"),
        Annotation(shapely.box(750, 650, 950, 850), "AGC"),
    ]
    (only_sample,) = extract_samples(copy_file(textured_slide_template, tmp_path_factory.mktemp("slide")), annotations)
    return only_sample


def test_only_abnormal_benign_artifact_and_reviewed_positions_are_supervised(sample):
    points = (np.array(list(POINTS.values())) - sample.corner) / sample.scale
    valid_names = [name for name, is_valid in zip(POINTS, sample.is_valid_at(points), strict=True) if is_valid]
    assert valid_names == ["HSIL", "NILM", "Artefact", "reviewed"]


def test_annotations_become_abnormal_and_rejected_points(sample):
    assert len(sample.abnormal_points) == 2
    assert len(sample.rejected_points) == 2


def test_crops_have_abnormal_targets_and_no_loss_on_unreviewed_pixels(sample):
    batch = CropSampler([sample], np.random.default_rng(0)).sample_batch(20)
    assert 0 < batch.weights[:, ABNORMAL_CHANNEL].mean() < 0.9
    assert batch.targets[:, ABNORMAL_CHANNEL].max() == 1


def test_targets_lie_on_the_nuclei_at_any_rotation(tmp_path, monkeypatch):
    monkeypatch.setattr(StainAugmenter, "augment_image", lambda _self, rgb, _mask: rgb)
    monkeypatch.setattr(crop_sampler, "OVERLAY_PROBABILITY", 0)
    rgb = create_background(1024, 1024)
    rgb[380:420, 580:620] = 40
    slide_path = write_slide(tmp_path / "slide.ndpi", rgb)
    samples = extract_samples(slide_path, [Annotation(shapely.box(520, 350, 720, 550), "HSIL")])
    batch = CropSampler(samples, np.random.default_rng(0)).sample_batch(20)

    interior = slice(BORDER_MAP_PIXELS, -BORDER_MAP_PIXELS)
    checked_count = 0
    for image, target in zip(batch.images, batch.targets[:, ABNORMAL_CHANNEL], strict=True):
        touches_border = np.count_nonzero(target) > np.count_nonzero(target[interior, interior])
        if target.max() == 1 and not touches_border:
            nucleus_center = np.argwhere(image[..., 0] < 140).mean(0) + 0.5
            target_center = np.argwhere(target > 0.5).mean(0) + 0.5
            assert np.linalg.norm(nucleus_center - target_center * MAP_STRIDE_PX) < 1.5
            checked_count += 1
    assert checked_count > 8
