"""The gallery's filter, tile size, search for similar cells and layout button."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QLabel, QSlider, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.gallery_rows import ALL_TILES, DECIDED_TILES, UNDECIDED_TILES, TileFilter
from napari_cervix.gui.state.keymap import SIMILAR_CELLS_KEY
from napari_cervix.gui.state.settings import GALLERY_TILE_SIZE_PX
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.layouts import create_flow_row, create_row
from napari_cervix.labels import get_severity

MIN_TILE_SIZE_PX = 200
MAX_TILE_SIZE_PX = 400
TILE_SIZE_STEP_PX = 40
SLIDER_WIDTH_PX = 80
FILTER_WIDTH_PX = 110
FILTERS_BY_TEXT = {"All tiles": ALL_TILES, "Undecided": UNDECIDED_TILES, "Decided": DECIDED_TILES}


class GalleryToolbar(QWidget):
    """No control takes the keyboard focus, so that label keys keep working."""

    def __init__(self, context: AppContext, layout_button: QWidget) -> None:
        super().__init__()
        self._context = context
        self._gallery = context.gallery
        self._filters: list[TileFilter] = []
        self.filter_selector = QComboBox(toolTip="Which tiles to show", focusPolicy=Qt.FocusPolicy.NoFocus)
        self.filter_selector.setFixedWidth(FILTER_WIDTH_PX)
        self.filter_selector.activated.connect(self._apply_filter)
        self.size_slider = QSlider(
            Qt.Orientation.Horizontal,
            minimum=MIN_TILE_SIZE_PX,
            maximum=MAX_TILE_SIZE_PX,
            singleStep=TILE_SIZE_STEP_PX,
            pageStep=TILE_SIZE_STEP_PX,
            tracking=False,
            toolTip="A larger tile shows more around the cell, at the same magnification",
            focusPolicy=Qt.FocusPolicy.NoFocus,
        )
        self.size_slider.setValue(GALLERY_TILE_SIZE_PX.load())
        self.size_slider.valueChanged.connect(GALLERY_TILE_SIZE_PX.save)
        size_control = QWidget()
        size_control.setLayout(create_row(QLabel("Tile size"), self.size_slider))
        self.size_slider.setFixedSize(SLIDER_WIDTH_PX, self.filter_selector.sizeHint().height())
        self.similar_button = create_button(
            f"More like this ({SIMILAR_CELLS_KEY})",
            "Find the cells of this slide that are most similar to the selected tile or annotation",
            context.review.show_similar_cells,
        )
        self.back_button = create_button(
            "Back to all rows", "Close the similar cells", self._gallery.close_similar_cells
        )
        self.setLayout(
            create_flow_row(layout_button, self.filter_selector, size_control, self.similar_button, self.back_button)
        )
        context.subscribe(self, self._update_filters, self._gallery.rows_changed)
        context.subscribe(
            self, self._update_buttons, self._gallery.rows_changed, context.review.changed, context.editor.changed
        )
        self._update_filters()
        self._update_buttons()

    def _apply_filter(self, index: int) -> None:
        self._gallery.set_filter(self._filters[index])

    def _update_filters(self) -> None:
        current_filter = self._gallery.tile_filter
        labels = {
            annotation.label for annotation in self._context.slide_state.document or () if annotation.kind == "cell"
        }
        if current_filter.label:
            labels.add(current_filter.label)
        sorted_labels = sorted(sorted(labels), key=get_severity, reverse=True)
        filters = [*FILTERS_BY_TEXT.values(), *(TileFilter(is_decided=True, label=label) for label in sorted_labels)]
        if filters != self._filters:
            self._filters = filters
            self.filter_selector.clear()
            self.filter_selector.addItems([*FILTERS_BY_TEXT, *sorted_labels])
        self.filter_selector.setCurrentIndex(filters.index(current_filter))

    def _update_buttons(self) -> None:
        self.similar_button.setEnabled(self._context.review.query_xy is not None)
        self.back_button.setVisible(self._gallery.is_showing_similar_cells)
