"""The controls of the scan comparison."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider, QWidget

from napari_cervix.gui.ink.scan_comparison import ComparisonMode, ScanComparison
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_row

MODE_TOOLTIPS = {
    ComparisonMode.BLEND: "See both scans at once; the slider sets how much of each",
    ComparisonMode.FLICKER: "Alternate the scans: cells that stay still are aligned",
    ComparisonMode.SWIPE: "One scan on each side of a line, which the slider moves",
}


class ComparisonPanel(QWidget):
    """A button for each mode of ``comparison``, and a slider for its fraction."""

    def __init__(self, comparison: ScanComparison) -> None:
        super().__init__()
        self._comparison = comparison
        self.mode_buttons = {
            mode: create_button(mode, tooltip, partial(self._toggle_mode, mode), checkable=True)
            for mode, tooltip in MODE_TOOLTIPS.items()
        }
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=100, toolTip="How much of the other scan shows")
        self.slider.setValue(round(100 * comparison.fraction))
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.setLayout(create_row(*self.mode_buttons.values(), self.slider))
        comparison.changed.connect(self._update_controls)
        self._update_controls()

    def _toggle_mode(self, mode: ComparisonMode) -> None:
        self._comparison.set_mode(ComparisonMode.OFF if mode == self._comparison.mode else mode)

    def _on_slider_moved(self, percent: int) -> None:
        self._comparison.set_fraction(percent / 100)

    def _update_controls(self) -> None:
        for mode, button in self.mode_buttons.items():
            button.setChecked(mode == self._comparison.mode)
        self.slider.setEnabled(self._comparison.mode in (ComparisonMode.BLEND, ComparisonMode.SWIPE))
