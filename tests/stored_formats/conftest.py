import shutil

import pytest

from napari_cervix import open_slide
from tests.stored_formats.format_1 import FIXTURE_DIRECTORY


@pytest.fixture
def fixture_directory(tmp_path):
    """A copy of the fixtures, since opening some of them writes."""
    return shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "format_1")


@pytest.fixture
def clean_slide(fixture_directory):
    with open_slide(fixture_directory / "slides" / "clean.png") as slide:
        yield slide


@pytest.fixture
def inked_slide(fixture_directory):
    with open_slide(fixture_directory / "slides" / "inked.png") as slide:
        yield slide
