"""The Cells tab's Export menu."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu, QWidget

from napari_cervix.cells.export import export_annotated_cells, export_detected_cells
from napari_cervix.cells.mask_export import export_masks
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.screening_model import load_selected_screener
from napari_cervix.gui.widgets.file_inputs import choose_output_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.jobs.job import Job
from napari_cervix.slide.exports import Export
from napari_cervix.slide.slide import Slide

MEASUREMENT_FORMATS = {".csv": "Table", ".geojson": "QuPath GeoJSON"}

type JobFactory = Callable[[Slide], Job[Export]]


class ExportMenu(QMenu):
    """Each action asks for an output path, and runs its export in ``job_panel``."""

    def __init__(self, context: AppContext, job_panel: JobPanel, parent: QWidget) -> None:
        super().__init__(parent)
        self._slide_state = context.slide_state
        self._view = context.view
        self._job_panel = job_panel
        for title, format_names, prepare_job in (
            ("Measurements of labelled cells", MEASUREMENT_FORMATS, self._prepare_annotated_cells),
            ("Measurements of detected cells", MEASUREMENT_FORMATS, self._prepare_detected_cells),
            ("Mask of the view", {".png": "PNG"}, self._prepare_view_mask),
            ("Mask of the slide", {".ome.tif": "OME-TIFF"}, self._prepare_slide_mask),
        ):
            self.addAction(f"{title}…", partial(self._start_export, title, format_names, prepare_job))

    def _start_export(
        self, title: str, format_names: Mapping[str, str], prepare_job: Callable[[Path], JobFactory]
    ) -> None:
        with report_errors():
            slide_path = self._slide_state.require_slide().path
            default_stem = slide_path.with_name(f"{slide_path.stem}-cells")
            output_path = choose_output_path(self.parent(), title, default_stem, format_names)
            if output_path is not None:
                job = self._slide_state.create_slide_job(prepare_job(output_path))
                self._job_panel.start_job(job, _format_export_status)

    def _prepare_annotated_cells(self, output_path: Path) -> JobFactory:
        annotations = list(self._slide_state.require_document())
        return lambda slide: export_annotated_cells(slide, annotations, output_path, model=load_selected_screener())

    def _prepare_detected_cells(self, output_path: Path) -> JobFactory:
        return lambda slide: export_detected_cells(slide, output_path, model=load_selected_screener())

    def _prepare_view_mask(self, output_path: Path) -> JobFactory:
        annotations = list(self._slide_state.require_document())
        view_box = self._view.box
        return lambda slide: export_masks(slide, annotations, output_path, view_box)

    def _prepare_slide_mask(self, output_path: Path) -> JobFactory:
        annotations = list(self._slide_state.require_document())
        return lambda slide: export_masks(slide, annotations, output_path)


def _format_export_status(export: Export) -> str:
    return f"Saved as {export.path.name}. {export.notice}".strip()
