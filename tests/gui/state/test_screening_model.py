import shutil

import pytest

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.state.settings import SCREENING_MODEL_DIRECTORY
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY


def test_selected_screener_is_used_for_cells(tmp_path):
    model_directory = shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "screener")
    SCREENING_MODEL_DIRECTORY.save(str(model_directory))
    assert load_selected_screener().directory == model_directory


def test_selected_patch_classifier_leaves_cells_to_the_bundled_screener(patch_model):
    SCREENING_MODEL_DIRECTORY.save(str(patch_model.directory))
    assert load_selected_screener() is None


def test_missing_model_error_names_the_directory_and_the_tab(tmp_path):
    SCREENING_MODEL_DIRECTORY.save(str(tmp_path / "moved"))
    with pytest.raises(CervixError, match=r"moved.*Screen tab"):
        load_selected_screener()
