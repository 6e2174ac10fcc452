"""The scatter plot of the open slide's detected and annotated cells."""

import numpy as np
import shapely
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.cells.detection_layer import DetectionLayer
from napari_cervix.gui.cells.scatter_plot import CellScatterPlot
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION
from napari_cervix.gui.widgets.layouts import create_column

DEBOUNCE_MS = 200


class PlotPanel(QWidget):
    """Keeps a `CellScatterPlot` up to date, and centers the view on a cell that is clicked in it."""

    def __init__(self, context: AppContext, detection_layer: DetectionLayer) -> None:
        super().__init__()
        self._context = context
        self._detection_layer = detection_layer
        self._detected_centers: np.ndarray = np.empty((0, 2))
        self._annotated_cells: list[Annotation] = []
        self.plot = CellScatterPlot()
        self.plot.cell_selected.connect(self._visit_cell)
        self.setLayout(create_column(self.plot))
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS, timeout=self._update_plot)
        detection_layer.listing_changed.connect(self._debounce_timer.start)
        context.subscribe(self, self._debounce_timer.start, context.slide_state.edited)

    def _update_plot(self) -> None:
        if not self.isVisible():
            return
        slide = self._context.slide_state.slide
        mpp = slide.mpp if slide and slide.mpp else 1
        listing = self._detection_layer.listing
        annotations = self._context.slide_state.document or ()
        cells = [cell for cell in annotations if cell.nucleus and cell.nucleus.area and cell.geometry.area]
        self._detected_centers = listing.centers
        self._annotated_cells = cells
        nucleus_areas_um2 = shapely.area(np.array([cell.nucleus for cell in cells], object)) * mpp**2
        cell_areas_um2 = shapely.area(np.array([cell.geometry for cell in cells], object)) * mpp**2
        self.plot.set_cells(
            np.concatenate([listing.nucleus_areas_um2, nucleus_areas_um2]),
            np.concatenate([listing.cell_areas_um2, cell_areas_um2]),
            [cell.display_color for cell in cells],
        )

    def _visit_cell(self, index: int) -> None:
        detected_count = len(self._detected_centers)
        if index < detected_count:
            self._context.view.center_on(tuple(self._detected_centers[index]), REVIEW_MAGNIFICATION)
        else:
            cell = self._annotated_cells[index - detected_count]
            self._context.view.center_on(cell.center.coords[0], REVIEW_MAGNIFICATION)
            self._context.editor.select_annotation(cell)
