"""The choice of the current label: buttons for the common labels, and a list of all of them."""

from functools import partial

from qtpy.QtCore import QSize
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QComboBox, QPushButton, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import LABEL_KEYS
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_column, create_grid
from napari_cervix.labels import LABELS, Label

COMMON_LABEL_NAMES = ("NILM", "ASC-US", "LSIL", "ASC-H", "HSIL", "SCC", "AGC", "Abnormal", "Unsure")
SWATCH_SIZE = QSize(10, 10)


class LabelSelector(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._editor = context.editor
        self.buttons = {label.name: self._create_button(label) for label in LABELS if label.name in COMMON_LABEL_NAMES}
        self.combo_box = QComboBox(editable=True, toolTip="Every label and its key. Type to add one of your own.")
        self.combo_box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.combo_box.setCompleter(None)
        for label in LABELS:
            self.combo_box.addItem(_create_swatch(label), f"{label.name}   ({LABEL_KEYS[label.name]})", label.name)
        self.combo_box.activated.connect(self._apply_listed_label)
        self.combo_box.lineEdit().returnPressed.connect(self._apply_typed_label)
        self.setLayout(create_column(create_grid(self.buttons.values()), self.combo_box))
        context.subscribe(self, self._show_current_label, self._editor.changed)
        self._show_current_label()

    def _create_button(self, label: Label) -> QPushButton:
        text = f"{label.name} ({LABEL_KEYS[label.name]})"
        button = create_button(text, label.description, partial(self._editor.set_label, label.name), checkable=True)
        button.setIcon(_create_swatch(label))
        button.setIconSize(SWATCH_SIZE)
        return button

    def _show_current_label(self) -> None:
        for name, button in self.buttons.items():
            button.setChecked(name == self._editor.label)
        self.combo_box.setCurrentIndex(self.combo_box.findData(self._editor.label))
        self.combo_box.setEditText(self._editor.label)

    def _apply_listed_label(self, index: int) -> None:
        self._editor.set_label(self.combo_box.itemData(index))
        self.combo_box.clearFocus()

    def _apply_typed_label(self) -> None:
        self._editor.set_label(self.combo_box.currentText().strip() or self._editor.label)
        self.combo_box.clearFocus()


def _create_swatch(label: Label) -> QIcon:
    pixmap = QPixmap(SWATCH_SIZE)
    pixmap.fill(QColor(label.color))
    return QIcon(pixmap)
