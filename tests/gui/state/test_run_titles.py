import shutil
from dataclasses import replace

from napari_cervix.gui.state.run_titles import resolve_model_name
from napari_cervix.gui.state.settings import SCREENING_MODEL_DIRECTORY
from napari_cervix.models.directory import Model, load_model, write_card
from napari_cervix.screening.run_record import ModelSummary


def test_bundled_model_is_named():
    assert resolve_model_name(ModelSummary.from_model(load_model())) == "Bundled screener"


def test_unknown_model_is_named_by_id():
    assert resolve_model_name(ModelSummary("0123456789ab", "small-cnn", "", [])) == "Model 012345"


def test_model_keeps_its_directory_name_after_another_is_selected(tmp_path):
    directory = tmp_path / "our laboratory"
    directory.mkdir()
    bundled_model = load_model()
    model = Model(directory, replace(bundled_model.card, threshold=0.123))
    shutil.copytree(bundled_model.directory, directory, dirs_exist_ok=True)
    write_card(directory, model.card)
    summary = ModelSummary.from_model(load_model(directory))
    SCREENING_MODEL_DIRECTORY.save(str(directory))
    resolve_model_name(summary)
    SCREENING_MODEL_DIRECTORY.save("")
    assert resolve_model_name(summary) == "our laboratory"
