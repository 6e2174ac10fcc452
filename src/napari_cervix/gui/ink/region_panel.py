"""The table of the slide's regions, with the buttons that visit and edit them."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QPushButton, QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import NEXT_REGION_KEY, PREVIOUS_REGION_KEY, REDO_KEY, REGION_DONE_KEY, UNDO_KEY
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.table_view import TableView

UM2_PER_MM2 = 1e6


class RegionPanel(QWidget):
    """Displays `RegionState`. ``get_field_um`` gives a new region's diameter, and ``crop_button`` ends the last row."""

    def __init__(self, context: AppContext, get_field_um: Callable[[], float], crop_button: QPushButton) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._editor = context.editor
        self._state = context.regions
        self.table = TableView(("Region", "Area (mm²)", "Done"), self._format_row)
        self.table.item_selected.connect(self._state.visit_region)
        self.previous_button = create_button(
            f"Back  ( {PREVIOUS_REGION_KEY} )", "The previous region", partial(self._state.step_region, -1)
        )
        self.next_button = create_button(
            f"Next  ( {NEXT_REGION_KEY} )", "The next region", partial(self._state.step_region, 1)
        )
        self.done_button = create_button(
            f"Done  ( {REGION_DONE_KEY} )",
            "Tick this region off, or untick it",
            self._state.toggle_done,
            checkable=True,
        )
        self.add_button = create_button(
            "Add", "Add a region in the middle of the view", lambda: self._state.add_region(get_field_um())
        )
        self.reshape_button = create_button(
            "Reshape", "Then drag the region's handles or its edge", self._state.toggle_reshaping, checkable=True
        )
        self.delete_button = create_button("Delete", "Delete this region", self._state.delete_region)
        self.undo_button = create_button("Undo", UNDO_KEY, self._editor.undo)
        self.redo_button = create_button("Redo", REDO_KEY, self._editor.redo)
        navigation_row = create_row(self.previous_button, self.next_button, self.done_button)
        editing_row = create_row(
            self.add_button, self.reshape_button, self.delete_button, self.undo_button, self.redo_button, crop_button
        )
        self.setLayout(create_column(self.table, navigation_row, editing_row))
        context.subscribe(self, self._update_controls, self._state.changed)
        self._update_controls()

    def _format_row(self, region: Annotation) -> tuple[str, str, str]:
        mpp = self._slide_state.require_slide().mpp
        name = f"{self._state.regions.index(region) + 1}  {region.name}"
        area_mm2 = f"{region.geometry.area * mpp**2 / UM2_PER_MM2:.2f}" if mpp else ""
        done_mark = "✓" if self._state.is_region_done(region) else ""
        return name, area_mm2, done_mark

    def _update_controls(self) -> None:
        document = self._slide_state.document
        region = self._state.current_region
        self.table.set_items(self._state.regions)
        self.table.highlight_item(region)
        for button in (self.previous_button, self.next_button):
            button.setEnabled(bool(self._state.regions))
        for button in (self.done_button, self.reshape_button, self.delete_button):
            button.setEnabled(region is not None)
        self.done_button.setChecked(region is not None and self._state.is_region_done(region))
        self.reshape_button.setChecked(region is not None and self._editor.selected_annotation is region)
        self.undo_button.setEnabled(document is not None and document.can_undo)
        self.redo_button.setEnabled(document is not None and document.can_redo)
