"""The controls of the heatmap: visibility, the run, the legend, threshold and opacity."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLabel, QLayout, QWidget
from superqt import QLabeledDoubleSlider
from superqt.utils import signals_blocked

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.screening.comparison_panel import RunComparisonPanel
from napari_cervix.gui.state.keymap import HEATMAP_KEY
from napari_cervix.gui.state.run_titles import format_run_title
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.screening.heatmap import COLOR_RAMP, UNSCREENED_COLOR
from napari_cervix.screening.runs import Run, list_stored_runs


class HeatmapPanel(QWidget):
    """Displays and edits the heatmap settings of `ScreeningState`."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._screening = context.screening
        self._listed_run: Run | None = None
        self.visibility_checkbox = QCheckBox(f"Heatmap ({HEATMAP_KEY})", toolTip="Show or hide the heatmap")
        self.visibility_checkbox.clicked.connect(self._screening.set_heatmap_visible)
        self.run_selector = QComboBox(toolTip="This slide's runs")
        self.run_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.comparison_panel = RunComparisonPanel(context)
        self.run_selector.activated.connect(self._open_run)
        self.threshold_slider = _create_slider("Lower scores are left clear", self._screening.set_threshold)
        self.threshold_slider.setDecimals(3)
        self.opacity_slider = _create_slider("The tint of the cells, which fades from 10x", self._screening.set_opacity)
        self._threshold_label = QLabel()
        sliders = QFormLayout()
        sliders.addRow("Threshold", self.threshold_slider)
        sliders.addRow("Opacity", self.opacity_slider)
        legend = _create_legend(self._threshold_label)
        self.setLayout(
            create_column(self.run_selector, self.visibility_checkbox, legend, sliders, self.comparison_panel)
        )
        context.subscribe(self, self._update_controls, self._screening.changed)
        self._update_controls()

    def _update_controls(self) -> None:
        screening = self._screening
        self.visibility_checkbox.setChecked(screening.is_heatmap_visible)
        with signals_blocked(self.threshold_slider), signals_blocked(self.opacity_slider):
            self.threshold_slider.setValue(screening.threshold)
            self.opacity_slider.setValue(screening.opacity)
        self._threshold_label.setText(f"Score {screening.threshold:.3f}")
        if screening.run is not self._listed_run:
            self._listed_run = screening.run
            self._list_runs(screening.run)

    def _list_runs(self, current_run: Run | None) -> None:
        self.run_selector.clear()
        self.comparison_panel.set_other_runs({})
        slide = self._slide_state.slide
        if current_run is None or slide is None:
            return
        titles = {run_directory: format_run_title(run_directory) for run_directory in list_stored_runs(slide)}
        for run_directory, title in titles.items():
            self.run_selector.addItem(title, run_directory)
            if run_directory == current_run.directory:
                self.run_selector.setCurrentIndex(self.run_selector.count() - 1)
        titles.pop(current_run.directory, None)
        self.comparison_panel.set_other_runs(titles)

    def _open_run(self, index: int) -> None:
        self._screening.open_run(self.run_selector.itemData(index))


def _create_slider(tooltip: str, on_change: Callable[[float], None]) -> QLabeledDoubleSlider:
    slider = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
    slider.setRange(0, 1)
    slider.setSingleStep(0.01)
    slider.setToolTip(tooltip)
    slider.valueChanged.connect(on_change)
    return slider


def _create_legend(threshold_label: QLabel) -> QLayout:
    last_index = len(COLOR_RAMP) - 1
    stops = [f"stop:{index / last_index:.2f} rgb{tuple(map(int, rgb))}" for index, rgb in enumerate(COLOR_RAMP)]
    ramp_swatch = QLabel(minimumWidth=50, maximumHeight=12)
    ramp_swatch.setStyleSheet(f"background: qlineargradient(x1:0, x2:1, {', '.join(stops)})")
    unscreened_swatch = QLabel(minimumWidth=14, maximumWidth=14, maximumHeight=12)
    unscreened_swatch.setStyleSheet(f"background: rgb{UNSCREENED_COLOR}")
    legend = create_row(threshold_label, ramp_swatch, QLabel("1  "), unscreened_swatch, QLabel("Not screened"))
    legend.setStretchFactor(ramp_swatch, 1)
    return legend
