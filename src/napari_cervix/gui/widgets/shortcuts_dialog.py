"""The dialog that lists all keyboard shortcuts."""

from collections.abc import Mapping

from qtpy.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from napari_cervix.gui.state.keymap import KEY_DESCRIPTIONS, LABEL_KEYS
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_column, create_row


class ShortcutsDialog(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window, windowTitle="Keys")
        label_by_key = {key: label for label, key in LABEL_KEYS.items()}
        tables = create_row(_create_key_table(KEY_DESCRIPTIONS), _create_key_table(label_by_key))
        tables.setSpacing(36)
        self.setLayout(create_column(tables, create_row(None, create_button("Close", "Esc", self.reject))))
        self.layout().setContentsMargins(16, 12, 16, 12)


def _create_key_table(description_by_key: Mapping[str, str]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=14, verticalSpacing=5)
    for key, description in description_by_key.items():
        layout.addRow(QLabel(key, styleSheet="font-weight: bold"), QLabel(description))
    return layout
