"""The slide's regions, the current one, and which of them are done."""

import numpy as np
from psygnal import Signal

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.regions import get_regions, is_region_done, set_region_done
from napari_cervix.geometry.box import Box
from napari_cervix.geometry.shapes import create_ellipse
from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.labels import REGION

MAX_VIEW_FRACTION = 0.8
"""A new region spans at most this much of the view, so that its handles are visible."""


class RegionState:
    """Visiting a region does not select it, so that panning inside it can never move it."""

    changed = Signal()

    def __init__(self, slide_state: SlideState, view: ViewState, editor: EditorState, notifier: Notifier) -> None:
        self._slide_state = slide_state
        self._view = view
        self._editor = editor
        self._notifier = notifier
        self.regions: list[Annotation] = []
        self._current_region_id: str | None = None
        slide_state.opened.connect(self._load_regions)
        slide_state.edited.connect(self._load_regions)
        editor.changed.connect(self._on_editor_changed)
        self._load_regions()

    @property
    def current_region(self) -> Annotation | None:
        """The region last visited or selected, if it still exists."""
        return next((region for region in self.regions if region.id == self._current_region_id), None)

    def is_region_done(self, region: Annotation) -> bool:
        """Return whether ``region`` is marked as done."""
        document = self._slide_state.document
        return document is not None and is_region_done(document, region)

    def visit_region(self, region: Annotation) -> None:
        """Make ``region`` current, and fit the view to it."""
        self._current_region_id = region.id
        if self._editor.selected_annotation:
            self._editor.clear_selection()
        self._view.fit_box(Box.from_bounds(*region.geometry.bounds))
        self.changed.emit()

    def step_region(self, offset: int) -> None:
        """Move ``offset`` regions from the current one. Without a current one, visit the first that is not done."""
        if self.current_region:
            index = self.regions.index(self.current_region) + offset
        else:
            index = next((index for index, region in enumerate(self.regions) if not self.is_region_done(region)), 0)
        if 0 <= index < len(self.regions):
            self.visit_region(self.regions[index])
        elif self.regions:
            self._notifier.show_info(f"This is the {'last' if offset > 0 else 'first'} region.")

    def toggle_done(self) -> None:
        """Mark the current region as done, or as not done if it already is."""
        document = self._slide_state.document
        region = self.current_region
        if document is not None and region is not None:
            with self._notifier.report_errors():
                set_region_done(document, region, not self.is_region_done(region))

    def add_region(self, field_um: float) -> None:
        """Add and select a circle of diameter ``field_um`` at the center of the view, no larger than the view."""
        view_box = self._view.box
        field_px = field_um / self._slide_state.require_slide().require_mpp()
        radius_px = min(field_px, MAX_VIEW_FRACTION * view_box.width, MAX_VIEW_FRACTION * view_box.height) / 2
        circle = create_ellipse(np.subtract(view_box.center, radius_px), np.add(view_box.center, radius_px))
        region = Annotation(circle, REGION, "ellipse", name="added")
        self._editor.save_annotation(region)
        self._editor.select_annotation(region)

    def toggle_reshaping(self) -> None:
        """Select the current region so that its handles can be dragged, or deselect it if it is selected."""
        region = self.current_region
        self._editor.select_annotation(None if self._editor.selected_annotation is region else region)

    def delete_region(self) -> None:
        """Delete the current region."""
        self._editor.select_annotation(self.current_region)
        self._editor.delete_selection()

    def _load_regions(self) -> None:
        document = self._slide_state.document
        self.regions = [] if document is None else get_regions(document)
        self.changed.emit()

    def _on_editor_changed(self) -> None:
        annotation = self._editor.selected_annotation
        if annotation and annotation.kind == "region":
            self._current_region_id = annotation.id
        self.changed.emit()
