"""The Screen tab: run a model on the slide, and show its result."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_cervix.geometry.box import Box
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.cells.measurement_label import CellMeasurer
from napari_cervix.gui.screening.gallery import dock_gallery
from napari_cervix.gui.screening.heatmap_panel import HeatmapPanel
from napari_cervix.gui.state.screening_state import ScreeningDisplay, prepare_displays
from napari_cervix.gui.state.settings import SCREENING_MODEL_DIRECTORY, SCREENING_SECTION
from napari_cervix.gui.widgets.area_selector import AreaSelector
from napari_cervix.gui.widgets.controls import create_button, create_label, create_warning_label, open_in_browser
from napari_cervix.gui.widgets.file_inputs import DirectoryInput
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.jobs.job import Job, wrap_as_job
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.report import write_reports
from napari_cervix.screening.runs import REPORT_FILENAME
from napari_cervix.slide.slide import Slide


class ScreenTab(BaseTab):
    """Starts a screening job, and shows the displayed run's summary, warnings and heatmap controls."""

    def __init__(self, context: AppContext, cell_measurer: CellMeasurer) -> None:
        super().__init__(context)
        self._screening = context.screening
        self._cell_measurer = cell_measurer
        self._has_docked_gallery = False
        self.model_input = DirectoryInput(
            "Model",
            "A model folder that the Train tab saved. A screener is also used to detect and outline cells",
            "The bundled screener",
            SCREENING_MODEL_DIRECTORY,
        )
        self.area_selector = AreaSelector(context.view, context.editor)
        self.options_form = OptionsForm(ScreenOptions, SCREENING_SECTION, common=["preparation"], hidden=["within"])
        self.screen_button = create_button("Screen", "Run the model. Cancel keeps what is done", self._start_screening)
        self.job_panel = JobPanel(self.screen_button)

        self.warning_label = create_warning_label()
        self.summary_label = create_label()
        self.gallery_button = create_button("Show gallery", "The most suspicious cells", self._dock_gallery)
        self.report_button = create_button("Open report", "With your decisions so far", self._open_report)
        self.heatmap_panel = HeatmapPanel(context)
        result_buttons = create_row(self.gallery_button, self.report_button)
        self._result_panel = QWidget()
        self._result_panel.setLayout(
            create_column(result_buttons, self.warning_label, self.summary_label, self.heatmap_panel)
        )
        self.set_content(
            create_row(self.area_selector, self.screen_button),
            self.model_input,
            self.options_form,
            self.job_panel,
            self._result_panel,
            None,
        )
        self.subscribe(self._use_trained_model, context.workflow.model_selected)
        self.subscribe(self._update_result, self._screening.changed)
        self._update_result()

    def _use_trained_model(self, model_directory: Path, is_single_cell_model: bool) -> None:
        if not is_single_cell_model:
            self.model_input.set_directory(model_directory)

    def _start_screening(self) -> None:
        self.context.slide_state.require_slide()
        area = self.area_selector.get_region()
        region = Box.from_bounds(*area.bounds) if area else None
        model = self.model_input.load_model()
        options = replace(self.options_form.get_options(), within=self.area_selector.within)
        start_xy = self.context.view.box.center

        def screen_slide(slide: Slide) -> Job[ScreeningDisplay]:
            screening_job = run_screening(slide, model, options, region=region, start_xy=start_xy)
            return prepare_displays(screening_job, slide, model.card.threshold)

        job = self.context.slide_state.create_slide_job(screen_slide)
        self._screening.set_heatmap_visible(True)
        self._screening.set_threshold(model.card.threshold)
        self._dock_gallery()
        self.job_panel.start_job(job, self._on_screening_finished, self._screening.show_result)

    def _on_screening_finished(self, display: ScreeningDisplay) -> str:
        self._screening.show_result(display)
        if self._screening.run is not display.run:
            return "The run is saved with the slide that it was started on."
        return ""

    def _dock_gallery(self) -> None:
        self._has_docked_gallery = True
        dock_gallery(self.context, self._cell_measurer)

    def _update_result(self) -> None:
        run = self._screening.run
        self._result_panel.setVisible(self._screening.heatmap is not None)
        self.report_button.setEnabled(run is not None)
        if run is None:
            self.summary_label.clear()
            self.warning_label.clear()
            return
        self.summary_label.setText(run.format_summary(self._screening.threshold))
        self.warning_label.setText("\n".join(self._screening.warnings))
        if not self._has_docked_gallery:
            self._dock_gallery()

    def _open_report(self) -> None:
        run = self._screening.run
        slide = self.context.slide_state.slide
        if run is None or slide is None:
            return
        # A read-only directory's runs move to a writable one with the rest of the work directory.
        run_directory = slide.work_directory.ensure_writable() / "runs" / run.directory.name

        def show_report(_result: object) -> str:
            open_in_browser(run_directory / REPORT_FILENAME)
            return ""

        job = wrap_as_job("Writing the report", partial(write_reports, run_directory, slide, run))
        self.job_panel.start_job(job, show_report)
