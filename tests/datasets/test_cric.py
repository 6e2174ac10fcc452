import numpy as np
import pytest
from PIL import Image

from napari_cervix.datasets.readers.cric import TABLE_FILENAME, read_cric, read_cric_cells
from napari_cervix.models.screener_spec import SCREENER_MPP
from tests.support.slide_factories import create_texture


def write_cric(directory, width, nucleus_x=1000):
    (directory / "images").mkdir()
    Image.fromarray(create_texture(width, 1020)).save(directory / "images" / "a.bmp")
    header = "image_id,image_filename,bethesda_system,nucleus_x,nucleus_y"
    (directory / TABLE_FILENAME).write_text(f"{header}\n1,a.bmp,HSIL,{nucleus_x},500\n")
    return directory


def read_sample(directory):
    (image,) = read_cric(directory)
    return image.read_detection_sample()


def test_detection_samples_are_read_at_the_original_scale(tmp_path):
    sample = read_sample(write_cric(tmp_path, 1280))
    assert sample.abnormal_points * SCREENER_MPP == pytest.approx(np.array([[1000, 500]]) * 0.228)


def test_cells_are_read_at_the_original_scale(tmp_path):
    assert read_cric_cells(write_cric(tmp_path, 1280), None).samples[0].mpp == 0.228


def test_right_strip_of_an_original_is_not_reviewed(tmp_path):
    sample = read_sample(write_cric(tmp_path, 1376))
    points = np.array([[0, 0], [1278, 1019], [1282, 0], [1375, 1019]]) / sample.scale
    assert sample.is_valid_at(points).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("width", "nucleus_x"), [(1280, 1000), (1376, 1350), (1600, 1000)])
def test_other_images_are_reviewed_throughout(tmp_path, width, nucleus_x):
    assert read_sample(write_cric(tmp_path, width, nucleus_x)).valid_mask.all()
