"""The gallery: rows of the highest-ranked findings by category, which are decided with one key."""

from functools import partial

from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QMenu, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.measurement_label import CellMeasurer, create_measurement_label
from napari_cervix.gui.screening.gallery_tiles import create_tile_row, read_tile_image
from napari_cervix.gui.screening.gallery_toolbar import GalleryToolbar
from napari_cervix.gui.screening.review_layout import ReviewLayout
from napari_cervix.gui.state.settings import IS_REVIEW_LAYOUT_PREFERRED
from napari_cervix.gui.widgets.controls import create_button, create_label, create_warning_label
from napari_cervix.gui.widgets.label_buttons import create_label_buttons
from napari_cervix.gui.widgets.layouts import create_column, create_flow_row, create_row
from napari_cervix.gui.widgets.tile_grid import TileGrid
from napari_cervix.screening.decisions import find_decision
from napari_cervix.screening.findings import Finding
from napari_cervix.slide.slide import Slide

MIN_WIDTH_PX = 436
"""Two of the smallest tiles, or one of the largest."""
REMAINING_BENIGN_TOOLTIP = (
    "Label the undecided cells that have been fully on screen as benign, once screening has ended.\n"
    "Crowded groups are never included. Ctrl+Z undoes all of it."
)


class Gallery(QWidget):
    """Displays `GalleryState`'s rows, above the buttons that decide on `ReviewState`'s selection."""

    def __init__(self, context: AppContext, cell_measurer: CellMeasurer) -> None:
        super().__init__(minimumWidth=MIN_WIDTH_PX)
        self._context = context
        self._gallery = context.gallery
        self._review = context.review
        self._screening = context.screening
        self._image_source: tuple[Slide | None, bool] = (None, False)
        self.layout_button = create_button("", "", self._toggle_review_layout)
        self.toolbar = GalleryToolbar(context, self.layout_button)
        self.summary_label = create_label()
        self.warning_label = create_warning_label()
        self.limitations_label = create_label(small=True)
        self.grid = self._create_grid()
        self.review_layout = ReviewLayout(context.window, self, self.grid)
        self.measurement_label = create_measurement_label(cell_measurer)
        self.decision_buttons = create_label_buttons(self._review.record_decision)
        self.progress_label = create_label(small=True)
        self.progress_label.setWordWrap(False)
        self.remaining_button = create_button(
            "The rest shown are benign", REMAINING_BENIGN_TOOLTIP, self._review.label_remaining_benign
        )
        self.sign_out_button = create_button(
            "Sign out…", "Record your Bethesda interpretation, and save the report", self._request_sign_out
        )
        last_row = create_row(self.progress_label, self.remaining_button, self.sign_out_button)
        last_row.setStretchFactor(self.progress_label, 1)
        layout = create_column(
            self.toolbar, self.grid, self.measurement_label, create_flow_row(*self.decision_buttons.values()), last_row
        )
        layout.setStretchFactor(self.grid, 1)
        layout.setContentsMargins(4, 2, 4, 0)
        self.setLayout(layout)
        context.subscribe(self, self._update_rows, self._gallery.rows_changed, self._screening.changed)
        context.subscribe(self, self._update_selection, self._review.changed)
        context.subscribe(self, self._update_progress, self._gallery.viewed_changed)
        context.subscribe(self, self._show_similar_cells, self._gallery.similar_cells_found)
        context.subscribe(self, self._on_slide_opened, context.slide_state.opened)
        self.set_review_layout(False)
        self._update_rows()
        self._update_selection()

    def set_review_layout(self, is_active: bool) -> None:
        """Hide the other side docks and widen the gallery if ``is_active``, or else restore them."""
        self.review_layout.set_active(is_active)
        self.layout_button.setText("Show workbench" if is_active else "Review layout")
        self.layout_button.setToolTip(
            "Restore the other panels" if is_active else "Give the gallery most of the window"
        )

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.review_layout.fit_columns()

    def hideEvent(self, event: QHideEvent) -> None:
        # A closed gallery must not leave the window without the workbench. Minimizing is spontaneous.
        if not event.spontaneous():
            self.set_review_layout(False)

    def _create_grid(self) -> TileGrid:
        header = QWidget()
        header.setLayout(create_column(self.summary_label, self.warning_label))
        slider = self.toolbar.size_slider
        grid = TileGrid(slider.value(), handles_keys=False, header=header, footer=self.limitations_label)
        grid.selection_changed.connect(self._review.select_findings)
        grid.more_requested.connect(self._gallery.show_more)
        grid.tiles_viewed.connect(self._gallery.mark_viewed)
        grid.menu_requested.connect(self._show_tile_menu)
        grid.column_count_changed.connect(self._on_column_count_changed)
        slider.valueChanged.connect(self._set_tile_size)
        return grid

    def _toggle_review_layout(self) -> None:
        self.set_review_layout(not self.review_layout.is_active)
        IS_REVIEW_LAYOUT_PREFERRED.save(self.review_layout.is_active)

    def _set_tile_size(self, tile_size_px: int) -> None:
        self.grid.set_tile_size(tile_size_px)
        self.review_layout.fit_columns()

    def _on_column_count_changed(self, column_count: int) -> None:
        self._review.column_count = column_count

    def _on_slide_opened(self) -> None:
        self.grid.verticalScrollBar().setValue(0)
        if not self._screening.is_loading:
            self.set_review_layout(False)

    def _show_tile_menu(self, finding: Finding, position: QPoint) -> None:
        self._review.select_findings([finding])
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        action = menu.addAction("More like this", self.toolbar.similar_button.click)
        action.setEnabled(self.toolbar.similar_button.isEnabled())
        menu.popup(position)

    def _show_similar_cells(self) -> None:
        self.parentWidget().show()
        self.grid.verticalScrollBar().setValue(0)

    def _request_sign_out(self) -> None:
        self.grid.report_viewed_tiles()
        self._context.workflow.sign_out_requested.emit()

    def _update_rows(self) -> None:
        screening = self._screening
        slide = self._context.slide_state.slide
        document = self._context.slide_state.document
        has_patches = bool(screening.findings) and not screening.findings.features.size
        if self._image_source != (slide, has_patches):
            self._image_source = (slide, has_patches)
            self.grid.set_image_reader(None if slide is None else partial(read_tile_image, slide, has_patches))
        rows = []
        if document is not None:
            rows = [create_tile_row(row, document, screening.threshold, has_patches) for row in self._gallery.rows]
        self.grid.set_rows(rows)
        self.summary_label.setText(self._format_summary())
        self.warning_label.setText("\n".join(screening.warnings))
        self.limitations_label.setText(screening.limitations)
        self.sign_out_button.setEnabled(document is not None)
        self._update_progress()

    def _format_summary(self) -> str:
        screening = self._screening
        if screening.run is not None:
            return screening.run.format_summary(screening.threshold)
        if screening.heatmap is not None:
            return "Screening has not finished, so these tiles may change."
        return "No screening result is shown."

    def _update_selection(self) -> None:
        self.grid.set_selection(self._gallery.selected_findings)
        for button in self.decision_buttons.values():
            button.setEnabled(bool(self._gallery.selected_findings))
        self._update_progress()

    def _update_progress(self) -> None:
        findings = self._gallery.reviewable_findings
        document = self._context.slide_state.document
        self.remaining_button.setEnabled(
            self._screening.run is not None and bool(self._review.list_remaining_findings())
        )
        if document is None or not findings:
            self.progress_label.setText("\n")
            return
        viewed_count = len(self._gallery.viewed_findings.intersection(findings))
        decided_count = sum(find_decision(finding, document) is not None for finding in findings)
        selected_count = len(self._gallery.selected_findings)
        hint = f"{selected_count} selected" if selected_count else "→ selects"
        self.progress_label.setText(f"{viewed_count} of {len(findings)} tiles viewed\n{decided_count} decided; {hint}")


def dock_gallery(context: AppContext, cell_measurer: CellMeasurer) -> Gallery:
    """Show the gallery of ``context``'s window. If it has none, dock one with ``cell_measurer`` on the left."""
    if gallery := context.window.findChild(Gallery):
        gallery.parent().show()
        return gallery
    gallery = Gallery(context, cell_measurer)
    context.viewer.window.add_dock_widget(
        gallery, name="Gallery (napari-cervix)", area="left", add_vertical_stretch=False
    )
    return gallery
