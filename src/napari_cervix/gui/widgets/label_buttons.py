"""The buttons that give selected tiles one of the common labels."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QPushButton

from napari_cervix.gui.state.keymap import LABEL_KEYS
from napari_cervix.gui.widgets.controls import create_button

LABELS_BY_BUTTON_TEXT = {
    "ASC-US": "ASC-US",
    "LSIL": "LSIL",
    "ASC-H": "ASC-H",
    "HSIL": "HSIL",
    "SCC": "SCC",
    "AGC": "AGC",
    "Abnormal": "Abnormal",
    "Benign": "NILM",
    "Artefact": "Artefact",
    "Unsure": "Unsure",
}


def create_label_buttons(apply_label: Callable[[str], object]) -> dict[str, QPushButton]:
    """Return the buttons by their text. Each names its key, and calls ``apply_label`` with its label."""
    return {
        text: create_button(
            f"{text} ({LABEL_KEYS[label]})", f"Save the selection as {label}", partial(apply_label, label)
        )
        for text, label in LABELS_BY_BUTTON_TEXT.items()
    }
