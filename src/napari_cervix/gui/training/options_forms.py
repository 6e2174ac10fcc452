"""The option forms of the Train tab."""

from dataclasses import fields
from functools import partial

from qtpy.QtWidgets import QFileDialog, QLineEdit, QMenu, QPushButton

from napari_cervix.gui.state.settings import TRAINING_SECTION
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.training.options import SCREENER_OPTION_NAMES, TrainOptions
from napari_cervix.training.recipes.registry import RECIPES

FINE_TUNING_FIELDS = ("epochs", "batch_size", "learning_rate", "device", "seed")
NETWORK_TITLES = {
    "mobilenetv3_large_100": "MobileNetV3-Large",
    "resnet50.tv_in1k": "ResNet-50",
    "densenet121.tv_in1k": "DenseNet-121",
    "inception_v3.tv_in1k": "Inception v3",
    "vgg19.tv_in1k": "VGG-19",
    "small-cnn": "Small CNN (no download)",
    "paper-cnn": "Paper B's CNN (no download)",
}


def create_fine_tuning_form() -> OptionsForm[TrainOptions]:
    """Return the form of the options that fully fine-tuning a screener uses."""
    hidden_fields = [field.name for field in fields(TrainOptions) if field.name not in FINE_TUNING_FIELDS]
    return OptionsForm(TrainOptions, TRAINING_SECTION, common=["epochs"], hidden=hidden_fields)


def create_classifier_form() -> OptionsForm[TrainOptions]:
    """Return the form of a classifier's options, in which no name or path has to be typed."""
    form = OptionsForm(
        TrainOptions, TRAINING_SECTION, common=["recipe", "epochs"], hidden=["kind", *SCREENER_OPTION_NAMES]
    )
    network_edit, weights_edit, centered_edit = (
        form.fields[name].native for name in ("network", "weights_path", "centered_directory")
    )
    weights_edit.setPlaceholderText("Optional")
    centered_edit.setPlaceholderText("Optional")
    form.add_field_button("network", _create_network_button(network_edit))
    form.add_field_button(
        "weights_path", create_button("Browse…", "Choose a weights file", partial(_browse_weights, weights_edit))
    )
    form.add_field_button(
        "centered_directory", create_button("Browse…", "Choose a folder", partial(_browse_directory, centered_edit))
    )
    recipe_field = form.fields["recipe"]

    def show_default_networks() -> None:
        network_names = RECIPES[recipe_field.value].network.split(",")
        network_edit.setPlaceholderText(", ".join(NETWORK_TITLES[name] for name in network_names))

    recipe_field.changed.connect(show_default_networks)
    show_default_networks()
    return form


def _create_network_button(network_edit: QLineEdit) -> QPushButton:
    def add_network(name: str) -> None:
        network_edit.setText(", ".join(filter(None, [network_edit.text().strip(" ,"), name])))

    button = QPushButton("Add", toolTip="Add a network. Several are compared")
    menu = QMenu(button)
    for name, title in NETWORK_TITLES.items():
        menu.addAction(title, partial(add_network, name))
    button.setMenu(menu)
    return button


def _browse_weights(line_edit: QLineEdit) -> None:
    name_filter = "Weights (*.safetensors)"
    path, _ = QFileDialog.getOpenFileName(line_edit, "Choose the starting weights", line_edit.text(), name_filter)
    if path:
        line_edit.setText(path)


def _browse_directory(line_edit: QLineEdit) -> None:
    directory = QFileDialog.getExistingDirectory(line_edit, "Choose the centred patches", line_edit.text())
    if directory:
        line_edit.setText(directory)
