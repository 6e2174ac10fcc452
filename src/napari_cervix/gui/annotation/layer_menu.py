"""The menu that converts napari layers to annotations, and annotations to napari layers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from napari.layers import Labels, Layer, Points, Shapes
from qtpy.QtWidgets import QMenu, QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.viewer.layer_building import (
    LayerData,
    build_labels_layer,
    build_points_layer,
    build_shapes_layer,
)
from napari_cervix.gui.viewer.layer_reading import read_layer_annotations
from napari_cervix.gui.viewer.overlays import OVERLAY_METADATA_KEY
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.jobs.job import Job, Progress, wrap_as_job
from napari_cervix.labels import LABELS, REGION
from napari_cervix.slide.slide import Slide

SOURCE_METADATA_KEY = "cervix_annotation_source"
"""In a copy of annotations: the id of their slide, and the blind reader's name or ""."""
PROGRESS_INTERVAL = 1000


class LayerMenu(QMenu):
    """Lists the user's layers each time that it opens. Conversions run in ``job_panel``."""

    def __init__(self, context: AppContext, job_panel: JobPanel, parent: QWidget) -> None:
        super().__init__(parent)
        self._context = context
        self._slide_state = context.slide_state
        self._job_panel = job_panel
        self.aboutToShow.connect(self._list_actions)
        context.subscribe(self, self._hide_foreign_copies, context.slide_state.opened)

    def _list_actions(self) -> None:
        self.clear()
        for layer in self._context.viewer.layers:
            if isinstance(layer, Shapes | Points | Labels) and OVERLAY_METADATA_KEY not in layer.metadata:
                submenu = self.addMenu(f"Add '{layer.name.replace('&', '&&')}' to the annotations")
                submenu.addAction("With the layer's labels, or else its name", partial(self._import_layer, layer, ""))
                submenu.addSeparator()
                for name in (*(label.name for label in LABELS), REGION):
                    submenu.addAction(f"All as {name}", partial(self._import_layer, layer, name))
        if self.isEmpty():
            self.addAction("No Shapes, Points or Labels layer to add").setEnabled(False)
        self.addSeparator()
        self.addAction("Copy outlines to a Shapes layer", partial(self._export_layer, build_shapes_layer))
        self.addAction("Copy cells to a Points layer", partial(self._export_layer, build_points_layer))
        build_view_labels = partial(build_labels_layer, box=self._context.view.box)
        self.addAction("Copy cells in view to a Labels layer", partial(self._export_layer, build_view_labels))

    def _get_source(self) -> tuple[str, str]:
        slide = self._slide_state.slide
        return "" if slide is None else slide.id, self._slide_state.blind_reading.reader_name

    def _is_foreign_copy(self, layer: Layer) -> bool:
        return layer.metadata.get(SOURCE_METADATA_KEY) not in (None, self._get_source())

    def _hide_foreign_copies(self) -> None:
        """A copy may have the user's edits, so it is not removed."""
        for layer in filter(self._is_foreign_copy, self._context.viewer.layers):
            layer.visible = False

    def _import_layer(self, layer: Layer, label: str) -> None:
        with report_errors():
            document = self._slide_state.require_document()
            if self._is_foreign_copy(layer):
                raise CervixError(f"The layer '{layer.name}' is a copy of another slide's or reader's annotations.")

            def save_annotations(annotations: list[Annotation]) -> str:
                if self._slide_state.document is not document:
                    return "The slide was closed."
                return import_annotations(document, annotations).format_summary()

            data, attributes, layer_type = layer.as_layer_data_tuple()
            annotations = read_layer_annotations(data, attributes, layer_type, document.slide)
            self._job_panel.start_job(_collect_annotations(annotations, label), save_annotations)

    def _export_layer(self, build_layer: Callable[[Sequence[Annotation], Slide], LayerData]) -> None:
        with report_errors():
            document = self._slide_state.require_document()

            def add_layer(layer_data: LayerData) -> str:
                if self._slide_state.document is not document:
                    return "The slide was closed."
                layer = self._context.viewer.add_layer(Layer.create(*layer_data))
                layer.metadata[SOURCE_METADATA_KEY] = self._get_source()
                return f"The layer '{layer.name}' is a copy: editing it changes no annotation."

            job = wrap_as_job("Copying", partial(build_layer, list(document), document.slide))
            self._job_panel.start_job(job, add_layer)


def _collect_annotations(annotations: Iterable[Annotation], label: str) -> Job[list[Annotation]]:
    """Return ``annotations`` as imported ones, all with ``label`` unless it is empty."""
    collected: list[Annotation] = []
    for annotation in annotations:
        if len(collected) % PROGRESS_INTERVAL == 0:
            yield Progress(f"Objects converted: {len(collected):,}")
        imported = replace(annotation, label=label or annotation.label, origin="imported")
        if imported.kind != "cell" and not imported.geometry.area:
            raise CervixError(f"{imported.label} labels an area, but the layer has points or lines.")
        collected.append(imported)
    return collected
