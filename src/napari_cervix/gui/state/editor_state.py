"""The annotation editor: the current tool, label and selection, and the edits made with them."""

from collections.abc import Sequence
from typing import Any

from psygnal import Signal
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.tools import CELL_TOOLS, Tool
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.labels import get_label

DEFAULT_LABEL = "Abnormal"


class EditorState:
    """Only the Select tool relabels the selection, so choosing the next label never changes the last annotation."""

    changed = Signal()
    activated = Signal()
    """The user is about to work on the annotations. Emitted before any state changes."""

    def __init__(self, slide_state: SlideState, view: ViewState, notifier: Notifier) -> None:
        self._slide_state = slide_state
        self._view = view
        self._notifier = notifier
        self._selected_id = ""
        self.tool = Tool.SELECT
        self.label = DEFAULT_LABEL
        slide_state.closing.connect(self.clear_selection)

    @property
    def selected_annotation(self) -> Annotation | None:
        document = self._slide_state.document
        if document is None or self._selected_id not in document:
            return None
        return document[self._selected_id]

    @property
    def has_selection_or_tool(self) -> bool:
        """Whether an annotation is selected or a tool other than Select is current."""
        return self.selected_annotation is not None or self.tool != Tool.SELECT

    def select_annotation(self, annotation: Annotation | None) -> None:
        """Switch to the Select tool and select ``annotation``, or nothing if it is None."""
        if annotation is not None:
            self.activated.emit()
        self.tool = Tool.SELECT
        self.set_active_annotation(annotation)

    def clear_selection(self) -> None:
        self.select_annotation(None)

    def set_active_annotation(self, annotation: Annotation | None) -> None:
        """Select ``annotation`` without changing the tool."""
        self._selected_id = "" if annotation is None else annotation.id
        self.changed.emit()

    def release_annotation_or_tool(self) -> None:
        """Deselect the selected annotation or, if there is none, return to the Select tool."""
        if self.selected_annotation is None:
            self.tool = Tool.SELECT
        self.set_active_annotation(None)

    def set_tool(self, tool: Tool) -> None:
        """Make ``tool`` current. Only the cell tools retain the selection."""
        self.activated.emit()
        self.tool = tool
        if tool not in CELL_TOOLS:
            self._selected_id = ""
        self.changed.emit()

    def set_label(self, name: str) -> None:
        """Use the label ``name`` for new annotations, and for the selected one unless it is a region."""
        self.activated.emit()
        self.label = get_label(name).name
        annotation = self.selected_annotation if self.tool == Tool.SELECT else None
        if annotation is not None and annotation.kind != "region" and annotation.label != self.label:
            self.save_annotation(annotation.replace_label(self.label))
        self.changed.emit()

    def create_annotation(self, geometry: BaseGeometry, **attributes: Any) -> Annotation:
        """Return an unsaved annotation of ``geometry``, with the current label and the displayed focal plane."""
        plane = 0 if geometry.is_empty else self._view.get_plane_at(geometry.envelope.centroid.coords[0])
        return Annotation(geometry, self.label, plane=plane, **attributes)

    def visit_annotation(self, annotation: Annotation) -> None:
        """Select ``annotation`` and move the view to it."""
        self.select_annotation(annotation)
        self._view.fit_box(Box.from_bounds(*annotation.geometry.bounds))
        self._view.reveal_plane(annotation.plane)

    def save_annotation(self, annotation: Annotation) -> None:
        """Add or update ``annotation``, unless its geometry is empty."""
        if not annotation.geometry.is_empty:
            self.apply_edit([annotation])

    def apply_edit(self, updated: Sequence[Annotation], deleted: Sequence[Annotation] = ()) -> None:
        """Save ``updated`` and delete ``deleted`` as one undo step. An error is reported, not raised."""
        document = self._slide_state.document
        if document is None:
            return
        self.activated.emit()
        with self._notifier.report_errors():
            _validate_areas(updated)
            was_negative = document.is_negative
            document.put(_select_modified(updated, document), [annotation.id for annotation in deleted])
            if was_negative and not document.is_negative:
                self._notifier.show_info("The slide has an abnormal cell now, so it is no longer marked negative.")

    def delete_selection(self) -> None:
        annotation = self.selected_annotation
        if annotation is not None:
            with self._notifier.report_errors():
                self._slide_state.require_document().delete([annotation.id])

    def undo(self) -> None:
        self.activated.emit()
        if self._slide_state.document is not None:
            with self._notifier.report_errors():
                self._slide_state.document.undo()

    def redo(self) -> None:
        self.activated.emit()
        if self._slide_state.document is not None:
            with self._notifier.report_errors():
                self._slide_state.document.redo()


def _validate_areas(annotations: Sequence[Annotation]) -> None:
    for annotation in annotations:
        if annotation.kind != "cell" and not annotation.geometry.area:
            raise CervixError(f"{annotation.label} labels an area, and a point has none: draw a box or an outline.")


def _select_modified(annotations: Sequence[Annotation], document: Document) -> list[Annotation]:
    return [
        annotation
        for annotation in annotations
        if annotation.id not in document or document[annotation.id] != annotation
    ]
