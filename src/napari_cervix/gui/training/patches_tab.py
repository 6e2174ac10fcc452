"""The Patches tab: preview the patch grid and the counts, then export the patches."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtWidgets import QComboBox

from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.plan import PatchPlan
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.geometry.shapes import extract_edges
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.state.settings import PATCH_SECTION
from napari_cervix.gui.viewer.overlays import LineOverlay
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.file_inputs import DirectoryInput
from napari_cervix.gui.widgets.hints import format_error
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_row
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.io.paths import find_unique_path
from napari_cervix.jobs.job import Job
from napari_cervix.labels import get_label
from napari_cervix.slide.discovery import find_slides

SPLIT_TITLES = {"train": "Training", "val": "Validation", "test": "Test"}
OPEN_SLIDE_SCOPE = "From this slide"
DIRECTORY_SCOPE = "From all slides in this slide's folder"
GRID_LINE_WIDTH_PX = 1.2


class PatchesTab(BaseTab):
    """Plans and exports patches, and draws the plan's grid over the open slide."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._slide_state = context.slide_state
        self._plan: PatchPlan | None = None
        self.scope_selector = QComboBox(toolTip="A test split without leakage needs several patients' slides")
        self.scope_selector.addItems([OPEN_SLIDE_SCOPE, DIRECTORY_SCOPE])
        self.options_form = OptionsForm(PatchOptions, PATCH_SECTION, common=["rule", "within"])
        self.output_input = DirectoryInput("Save to", "A new folder for the patches")
        self.preview_button = create_button(
            "Preview", "Show the grid and count the patches; nothing is written", self._preview_patches
        )
        self.export_button = create_button("Export", "Write the patches", self._export_patches)
        self.count_table = TableView(("Split", "Normal", "Abnormal"), tuple)
        self.count_table.setFixedHeight(92)
        self.job_panel = JobPanel(self.preview_button, self.export_button, can_grow=True)
        self.grid_overlay = context.create_overlay(LineOverlay, "Patch grid")
        self.set_content(
            create_label("Normal patches come only from reviewed areas, negative slides and cells labelled normal."),
            self.scope_selector,
            self.options_form,
            self.output_input,
            create_row(self.preview_button, self.export_button),
            self.count_table,
            self.job_panel,
            None,
        )
        self.options_form.changed.connect(self._clear_plan)
        self.scope_selector.activated.connect(self._clear_plan)
        self.subscribe(self._clear_plan, context.slide_state.opened, context.slide_state.edited)
        self.subscribe(self._set_default_output_directory, context.slide_state.opened)
        self.subscribe(self._draw_grid, context.view.idle)
        self._clear_plan()
        self._set_default_output_directory()

    def showEvent(self, _event: object) -> None:
        self._draw_grid()

    def hideEvent(self, event: Any) -> None:
        if not event.spontaneous() and self.window().isVisible():
            self.grid_overlay.remove_layer()

    def _set_default_output_directory(self) -> None:
        slide = self._slide_state.slide
        if slide is not None:
            self.output_input.set_directory(find_unique_path(slide.path.absolute().with_name("patches")))

    def _create_planning_job(self) -> Job[PatchPlan]:
        slide = self._slide_state.require_slide()
        options = self.options_form.get_options()
        if self.scope_selector.currentText() == OPEN_SLIDE_SCOPE:
            return plan_patch_export([slide.path], options, slide.mpp)
        return plan_patch_export(find_slides([slide.path.parent]).slide_paths, options)

    def _preview_patches(self) -> None:
        on_result = partial(self._show_plan, message="Abnormal patches are orange, normal blue.")
        self.job_panel.start_job(self._create_planning_job(), on_result)

    def _export_patches(self) -> None:
        planning_job = self._create_planning_job()
        output_directory = self.output_input.get_directory()

        def plan_and_export() -> Job[PatchPlan]:
            plan = yield from planning_job
            return (yield from run_patch_export(plan, output_directory))

        self.job_panel.start_job(plan_and_export(), partial(self._on_patches_exported, output_directory))

    def _on_patches_exported(self, output_directory: Path, plan: PatchPlan) -> str:
        self.output_input.set_directory(find_unique_path(output_directory))
        self.context.workflow.patches_exported.emit(output_directory)
        return self._show_plan(plan, f"Exported to {output_directory.name}. Next, the Train tab.")

    def _show_plan(self, plan: PatchPlan, message: str) -> str:
        self._plan = plan
        rows = [(SPLIT_TITLES[split], *map(str, counts.values())) for split, counts in plan.count_patches().items()]
        self.count_table.set_items(rows)
        self.count_table.show()
        self._draw_grid()
        return "\n".join([message, *map(format_error, plan.failures), *plan.get_warnings()])

    def _clear_plan(self) -> None:
        self._plan = None
        self.count_table.hide()
        self.grid_overlay.remove_layer()
        if not self.job_panel.is_busy:
            self.job_panel.status_label.clear()

    def _draw_grid(self) -> None:
        plan = self._plan
        slide = self._slide_state.slide
        if plan is None or slide is None or not self.isVisible():
            return
        is_open_slide = np.array([planned_slide.id == slide.id for planned_slide in plan.slides])
        patch_indices = np.flatnonzero(is_open_slide[plan.slide_indices])
        # Abnormal patches are drawn last, over their normal neighbors' edges.
        patch_indices = patch_indices[np.argsort(plan.is_abnormal[patch_indices])]
        edges, box_indices = extract_edges(shapely.box(*plan.get_level0_bounds()[patch_indices].T))
        normal_color, abnormal_color = transform_color([get_label("NILM").color, get_label("Abnormal").color])
        is_abnormal_edge = plan.is_abnormal[patch_indices][box_indices]
        colors = np.where(is_abnormal_edge[:, np.newaxis], abnormal_color, normal_color)
        self.grid_overlay.draw_segments(edges, colors, GRID_LINE_WIDTH_PX)
