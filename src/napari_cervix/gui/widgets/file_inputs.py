"""Dialogs and fields for the files and directories that a job reads and writes."""

from collections.abc import Mapping
from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDoubleSpinBox, QFileDialog, QLabel, QLineEdit, QWidget

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.settings import Setting
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_row
from napari_cervix.io.paths import find_unique_path
from napari_cervix.models.directory import Model, load_model
from napari_cervix.slide.discovery import SLIDE_SUFFIXES
from napari_cervix.slide.slide import Slide

LABEL_WIDTH_PX = 56


def choose_slide_path(parent: QWidget, title: str, current_slide: Slide | None) -> Path | None:
    """Ask for a slide file, starting in the directory of ``current_slide``. Return None if the user cancels."""
    patterns = " ".join(f"*{suffix}" for suffix in SLIDE_SUFFIXES)
    start_directory = "" if current_slide is None else str(current_slide.path.parent)
    path, _ = QFileDialog.getOpenFileName(parent, title, start_directory, f"Slides ({patterns});;All files (*)")
    return Path(path) if path else None


def choose_output_path(
    parent: QWidget, title: str, stem: Path, format_names: Mapping[str, str], may_replace: bool = True
) -> Path | None:
    """Ask for an output file, proposing ``stem``. ``format_names`` maps each allowed suffix to its format's name.

    A name typed without a suffix gets that of the selected format. It is made unique, because the dialog has not
    asked about overwriting that file. Unless ``may_replace``, it never asks, and the caller must replace no file.
    """
    default_suffix = next(iter(format_names))
    suffix_by_filter = {f"{name} (*{suffix})": suffix for suffix, name in format_names.items()}
    options = QFileDialog.Option(0) if may_replace else QFileDialog.Option.DontConfirmOverwrite
    path, name_filter = QFileDialog.getSaveFileName(
        parent, title, f"{stem}{default_suffix}", ";;".join(suffix_by_filter), "", options
    )
    if not path:
        return None
    if path.lower().endswith(tuple(format_names)):
        return Path(path)
    return find_unique_path(Path(path + suffix_by_filter.get(name_filter, default_suffix)))


class ScaleInput(QWidget):
    def __init__(self) -> None:
        super().__init__(toolTip="The scale of a folder of class folders. Without one, the model cannot work on slides")
        self.spin_box = QDoubleSpinBox(
            decimals=3, singleStep=0.01, specialValueText="As the data states", suffix=" µm/px"
        )
        self.setLayout(create_row(QLabel("Scale", minimumWidth=LABEL_WIDTH_PX), self.spin_box))
        self.layout().setStretchFactor(self.spin_box, 1)

    def get_mpp(self) -> float | None:
        """Return the entered µm per pixel, or None to use the scale that the data states."""
        return self.spin_box.value() or None


class DirectoryInput(QWidget):
    selected = Signal()
    """The user chose a directory with Browse, or pressed Enter."""

    def __init__(self, label: str, tooltip: str, placeholder: str = "", setting: Setting[str] | None = None) -> None:
        """The text persists in ``setting``, if it is given."""
        super().__init__(toolTip=tooltip)
        self._label = label
        self._setting = setting
        self.line_edit = QLineEdit(placeholderText=placeholder)
        if setting is not None:
            self.line_edit.setText(setting.load())
            self.line_edit.textChanged.connect(setting.save)
        self.line_edit.returnPressed.connect(self.selected)
        browse_button = create_button("Browse…", tooltip, self._browse_directory)
        self.setLayout(create_row(QLabel(label, minimumWidth=LABEL_WIDTH_PX), self.line_edit, browse_button))

    def set_directory(self, directory: Path) -> None:
        self.line_edit.setText(str(directory))

    def get_directory(self) -> Path:
        """Return the entered directory, or raise `CervixError` if the field is empty."""
        text = self.line_edit.text().strip()
        if not text:
            raise CervixError(f"Choose a folder for '{self._label}' first.")
        return Path(text).expanduser()

    def load_model(self) -> Model:
        """Load the model in the entered directory, or the bundled screener if the field is empty."""
        return load_model(self.get_directory()) if self.line_edit.text().strip() else load_model()

    def _browse_directory(self) -> None:
        directory = QFileDialog.getExistingDirectory(self, self.toolTip(), self.line_edit.text())
        if directory:
            self.set_directory(Path(directory))
            self.selected.emit()
