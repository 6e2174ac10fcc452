import pytest
from qtpy.QtWidgets import QFileDialog, QPushButton

from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.gui.state.settings import PATCH_SECTION
from napari_cervix.gui.training.options_forms import create_classifier_form
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.training.options import TrainOptions


@pytest.fixture
def paper_b_form(qtbot):
    form = create_classifier_form()
    qtbot.addWidget(form)
    form.fields["recipe"].value = "paper-b"
    form.fields["input_mode"].value = "contour"
    return form


def test_option_of_the_selected_recipe_is_used(paper_b_form):
    assert paper_b_form.get_options().input_mode == "contour"


def test_option_of_another_recipe_is_disabled_and_left_at_its_default(paper_b_form):
    paper_b_form.fields["recipe"].value = "default"
    assert not paper_b_form.fields["input_mode"].enabled
    assert paper_b_form.get_options() == TrainOptions()


def test_option_of_another_patch_rule_is_left_at_its_default(qtbot):
    form = OptionsForm(PatchOptions, PATCH_SECTION)
    qtbot.addWidget(form)
    form.fields["max_normal_count"].value = 5
    form.fields["rule"].value = "paper"
    assert form.get_options() == PatchOptions(rule="paper")


@pytest.fixture
def classifier_form(qtbot):
    form = create_classifier_form()
    qtbot.addWidget(form)
    return form


def find_button(form, tooltip):
    return next(button for button in form.findChildren(QPushButton) if button.toolTip().startswith(tooltip))


def test_empty_network_field_shows_the_networks_of_the_recipe(classifier_form):
    classifier_form.fields["recipe"].value = "paper-a"
    assert classifier_form.fields["network"].native.placeholderText().startswith("ResNet-50, VGG-19")


def test_networks_are_added_from_a_menu(classifier_form):
    for action in find_button(classifier_form, "Add a network").menu().actions()[:2]:
        action.trigger()
    assert classifier_form.get_options().network_names == ["mobilenetv3_large_100", "resnet50.tv_in1k"]


def test_local_weights_are_selected_with_browse(classifier_form, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: ("model.safetensors", ""))
    find_button(classifier_form, "Choose a weights file").click()
    assert classifier_form.get_options().weights_path == "model.safetensors"
