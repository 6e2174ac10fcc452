"""The panel above the tabs: minimap, magnification buttons, focus slider and notification banner."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget
from superqt import QElidingLabel

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewing.focus_slider import FocusSlider
from napari_cervix.gui.viewing.minimap import Minimap
from napari_cervix.gui.viewing.notification_banner import NotificationBanner
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.layouts import create_column, create_grid, create_row

MAGNIFICATIONS = (2, 4, 10, 20, 40)


class Navigator(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._view = context.view
        self._field_navigator = context.field_navigator
        self.minimap = Minimap(context)
        self.name_label = QElidingLabel()
        self.name_label.setTextFormat(Qt.TextFormat.PlainText)
        self.position_label = create_label()
        self.magnification_buttons = {
            magnification: create_button(
                f"{magnification}x", f"As a {magnification}x objective", partial(self._zoom_to, magnification)
            )
            for magnification in MAGNIFICATIONS
        }
        self.focus_slider = FocusSlider(context)
        self.banner = NotificationBanner(context)

        fit_button = create_button("Fit", "Show the whole slide", self._fit_slide)
        zoom_buttons = create_grid([fit_button, *self.magnification_buttons.values()])
        controls = create_column(self.name_label, zoom_buttons, self.position_label, None)
        self.setLayout(create_column(create_row(self.minimap, controls), self.focus_slider, self.banner))
        context.subscribe(
            self, self._update_controls, self._slide_state.opened, self._view.moved, self._field_navigator.changed
        )
        self._update_controls()

    def _zoom_to(self, magnification: float) -> None:
        self._view.center_on(self._view.box.center, magnification)

    def _fit_slide(self) -> None:
        self._view.fit_box(self._slide_state.require_slide().box)

    def _update_controls(self) -> None:
        slide = self._slide_state.slide
        self.setHidden(slide is None)
        if slide is None:
            return
        self.name_label.setText(slide.path.name)
        self.position_label.setText(self._format_position() if slide.mpp else "No scale")
        for button in self.magnification_buttons.values():
            button.setEnabled(bool(slide.mpp))

    def _format_position(self) -> str:
        visited_percent = int(100 * self._field_navigator.visited_mask.mean())
        return f"{self._view.magnification:.3g}x, {visited_percent}% viewed\n{self._field_navigator.position_text}"
