import pytest
import shapely
from PIL import Image

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.detection.loading import load_detection_splits, load_evaluation_samples
from napari_cervix.datasets.readers.cric import TABLE_FILENAME
from napari_cervix.datasets.readers.image_folder import read_image_folder
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from tests.support.slide_factories import create_texture, write_slide
from tests.support.synthetic_datasets import draw_cell, write_class_directories

GIVEN_MPP = 0.9


def annotate_slide(path):
    Document(open_slide(path)).put([Annotation(shapely.Point(200, 200), "HSIL")])
    return path


def write_annotated_slide(path, seed=0):
    return annotate_slide(write_slide(path, create_texture(512, 512, seed)))


def read_sample_scales(paths, mpp):
    """Return the level-0 pixels per screener pixel, by file name."""
    samples, _ = run_to_completion(load_evaluation_samples(paths, load_model(), mpp))
    return {sample.path.name: sample.scale for sample in samples}


def test_evaluating_a_directory_applies_mpp_only_to_the_slide_without_a_scale(tmp_path):
    stated_path = write_annotated_slide(tmp_path / "stated.ndpi")
    Image.fromarray(create_texture(512, 512, 1)).save(tmp_path / "unscaled.png")
    unscaled_path = annotate_slide(tmp_path / "unscaled.png")
    expected_scales = read_sample_scales([stated_path], None) | read_sample_scales([unscaled_path], GIVEN_MPP)
    assert read_sample_scales([tmp_path], GIVEN_MPP) == expected_scales


def test_training_on_several_slides_keeps_their_stated_scale(tmp_path):
    paths = [write_annotated_slide(tmp_path / f"{seed}.ndpi", seed) for seed in range(3)]
    splits = run_to_completion(load_detection_splits(paths, None, 0, GIVEN_MPP))
    scales = {sample.path.name: sample.scale for sample in splits.train + splits.val + splits.test}
    assert scales == read_sample_scales(paths, None)


def test_mpp_for_slides_does_not_rescale_cric(tmp_path):
    cric_directory = tmp_path / "cric"
    (cric_directory / "images").mkdir(parents=True)
    Image.fromarray(create_texture(512, 512, 1)).save(cric_directory / "images" / "a.png")
    (cric_directory / TABLE_FILENAME).write_text(
        "image_id,image_filename,bethesda_system,nucleus_x,nucleus_y\n1,a.png,HSIL,9,9\n"
    )
    paths = [cric_directory, write_annotated_slide(tmp_path / "stated.ndpi")]
    assert read_sample_scales(paths, GIVEN_MPP) == read_sample_scales(paths, None)


def test_mpp_overrides_the_scale_of_a_single_slide(tmp_path):
    paths = [write_annotated_slide(tmp_path / "stated.ndpi")]
    assert read_sample_scales(paths, GIVEN_MPP)["stated.ndpi"] < read_sample_scales(paths, None)["stated.ndpi"] / 3


def test_evaluate_warns_of_an_overridden_scale(tmp_path, run_cli):
    path = write_annotated_slide(tmp_path / "stated.ndpi")
    status, _, error = run_cli("evaluate", "bundled", path, "--mpp", GIVEN_MPP, "--out", tmp_path / "scores")
    assert status == 0
    assert "overrides the scale of stated.ndpi" in error


def test_image_in_a_class_directory_keeps_its_stated_scale(tmp_path):
    write_class_directories(tmp_path, patient_count=1, images_per_patient=1, has_patient_directories=False)
    Image.fromarray(draw_cell(6, 0)).save(tmp_path / "normal" / "0.png", dpi=(101_600, 101_600))
    scales = {sample.label: sample.mpp for sample in read_image_folder(tmp_path, GIVEN_MPP).samples}
    assert scales == pytest.approx({"normal": 0.25, "abnormal": GIVEN_MPP})
