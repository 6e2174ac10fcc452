"""The focus slider of a slide with several focal planes."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QLabel, QSlider, QWidget
from superqt.utils import signals_blocked

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import ALL_IN_FOCUS_KEY, FOCUS_DOWN_KEY, FOCUS_UP_KEY
from napari_cervix.gui.state.view_state import format_plane
from napari_cervix.gui.widgets.layouts import create_row


class FocusSlider(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._view = context.view
        self.plane_label = QLabel(minimumWidth=96)
        self.slider = QSlider(
            Qt.Orientation.Horizontal,
            pageStep=1,
            toolTip=f"The focal plane, relative to the scanner's focus ({FOCUS_DOWN_KEY} and {FOCUS_UP_KEY})",
            focusPolicy=Qt.FocusPolicy.NoFocus,
        )
        self.all_in_focus_checkbox = QCheckBox(
            "All in focus", toolTip=f"Show each cell in its sharpest plane ({ALL_IN_FOCUS_KEY})"
        )
        self.slider.valueChanged.connect(self._view.set_plane)
        self.all_in_focus_checkbox.clicked.connect(self._view.toggle_all_in_focus)
        self.setLayout(create_row(self.plane_label, self.slider, self.all_in_focus_checkbox))
        context.subscribe(self, self._update_controls, self._slide_state.opened, self._view.plane_changed)
        self._update_controls()

    def _update_controls(self) -> None:
        slide = self._slide_state.slide
        planes = range(1) if slide is None else slide.planes
        plane = self._view.plane
        self.setHidden(len(planes) == 1)
        with signals_blocked(self.slider):
            self.slider.setRange(planes[0], planes[-1])
            if plane is not None:
                self.slider.setValue(plane)
        self.all_in_focus_checkbox.setChecked(plane is None)
        self.plane_label.setText(f"{len(planes)} planes" if plane is None else f"Focal plane {format_plane(plane)}")
