"""Comparing the displayed run with another run of the slide."""

from pathlib import Path

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtWidgets import QComboBox, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.viewer.overlays import LineOverlay, create_ring_segments
from napari_cervix.gui.widgets.controls import create_label
from napari_cervix.gui.widgets.layouts import create_column
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.screening.run_comparison import Disagreement, RunComparison, compare_runs
from napari_cervix.screening.runs import load_run

THIS_RUN_COLOR = "#e6007e"
OTHER_RUN_COLOR = "#0033ff"
MAX_RING_COUNT = 500
RING_RADIUS_UM = 18
MIN_RING_RADIUS_PX = 9
RING_VERTEX_COUNT = 16


class RunComparisonPanel(QWidget):
    """Lists the cells that only one of two runs flags, and rings them on the slide. A click goes to the cell."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._task_runner = context.create_task_runner("Comparing the runs…")
        self._disagreements: list[Disagreement] = []
        self.overlay = context.create_overlay(LineOverlay, "Run differences")
        self.run_selector = QComboBox(toolTip="Each run is taken at its own model's threshold")
        self.run_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.run_selector.activated.connect(self._start_comparison)
        self.summary_label = create_label()
        self.table = TableView(("Flagged by", "This run", "Other run"), _format_row, _get_color)
        self.table.setMinimumHeight(130)
        self.table.item_selected.connect(self._visit_cell)
        self.setLayout(create_column(self.run_selector, self.summary_label, self.table))
        context.subscribe(self, self._draw_rings, context.view.idle, context.nucleus_mask.changed)
        self.set_other_runs({})

    def set_other_runs(self, titles: dict[Path, str]) -> None:
        """End any comparison, and offer the runs whose directories and titles are in ``titles``."""
        self._clear_comparison()
        self.run_selector.clear()
        self.run_selector.addItem("Compare with another run…")
        for run_directory, title in titles.items():
            self.run_selector.addItem(f"Compare with {title}", run_directory)
        self.run_selector.setHidden(not titles)

    def _clear_comparison(self) -> None:
        self._task_runner.cancel_pending_task()
        self._disagreements = []
        self.summary_label.clear()
        self.table.set_items([])
        self.table.hide()
        self.overlay.remove_layer()

    def _start_comparison(self, index: int) -> None:
        release_text_focus()
        self._clear_comparison()
        run = self._context.screening.run
        other_directory = self.run_selector.itemData(index)
        if run is not None and other_directory is not None:
            slide = self._context.slide_state.require_slide()
            self._task_runner.submit_task(
                lambda: compare_runs(run, load_run(other_directory), slide), self._show_comparison
            )

    def _show_comparison(self, comparison: RunComparison) -> None:
        self._disagreements = comparison.disagreements
        self.summary_label.setText(_format_summary(comparison))
        self.table.set_items(comparison.disagreements)
        self.table.setVisible(bool(comparison.disagreements))
        self._draw_rings()

    def _visit_cell(self, disagreement: Disagreement) -> None:
        finding = disagreement.finding
        # Otherwise a label key would decide the gallery's finding, which is no longer in view.
        self._context.review.leave()
        self._context.view.center_on((finding.x, finding.y), REVIEW_MAGNIFICATION)
        self._context.view.reveal_plane(finding.plane)

    def _draw_rings(self) -> None:
        slide = self._context.slide_state.slide
        if slide is None or not self._disagreements:
            return
        view = self._context.view
        centers = np.array([(item.finding.x, item.finding.y) for item in self._disagreements])
        indices = np.flatnonzero(view.box.contains_points(centers))[:MAX_RING_COUNT]
        radius = max(RING_RADIUS_UM / slide.require_mpp(), MIN_RING_RADIUS_PX * view.downsample)
        segments = create_ring_segments(centers[indices], radius, RING_VERTEX_COUNT)
        is_in_first_run = np.array([self._disagreements[index].is_in_first_run for index in indices], int)
        colors = transform_color([OTHER_RUN_COLOR, THIS_RUN_COLOR])[is_in_first_run].repeat(RING_VERTEX_COUNT, axis=0)
        is_clear = self._context.nucleus_mask.select_clear_segments(segments, RING_VERTEX_COUNT)
        self.overlay.draw_segments(segments[is_clear], colors[is_clear], width_px=2.5)


def _get_color(disagreement: Disagreement) -> str:
    return THIS_RUN_COLOR if disagreement.is_in_first_run else OTHER_RUN_COLOR


def _format_row(disagreement: Disagreement) -> tuple[str, str, str]:
    score = f"{disagreement.finding.score:.3f}"
    other_score = f"{disagreement.other_score:.3f}" if disagreement.other_score else "not found"
    if disagreement.is_in_first_run:
        return "This run", score, other_score
    return "Other run", other_score, score


def _format_summary(comparison: RunComparison) -> str:
    this_run_count = sum(disagreement.is_in_first_run for disagreement in comparison.disagreements)
    other_run_count = len(comparison.disagreements) - this_run_count
    summary = (
        f"Flagged by both: {comparison.shared_count:,}. Only by this run: {this_run_count:,}. "
        f"Only by the other: {other_run_count:,}."
    )
    if comparison.uncompared_count:
        summary += f" Where only one run screened: {comparison.uncompared_count:,}."
    return summary
