import pytest

from napari_cervix import open_slide
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.jobs.job import run_to_completion
from tests.support.slide_factories import copy_file


@pytest.fixture(scope="module")
def detected_slide(six_cell_template, tmp_path_factory):
    """The six-cell slide after detection. Tests do not change it."""
    template_slide, _ = six_cell_template
    slide = open_slide(copy_file(template_slide.path, tmp_path_factory.mktemp("detected")))
    run_to_completion(run_cell_detection(slide))
    return slide
