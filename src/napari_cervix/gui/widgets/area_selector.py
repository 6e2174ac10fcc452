"""The choice of the slide area that a job analyzes."""

import shapely
from qtpy.QtWidgets import QComboBox
from shapely.geometry.base import BaseGeometry

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.options import AnalysisScope

WHOLE_SLIDE = "The whole slide"
INK_REGIONS = "The Ink tab's regions"
CURRENT_VIEW = "The view"
SELECTED_AREA = "The selected area"


class AreaSelector(QComboBox):
    def __init__(self, view: ViewState, editor: EditorState, initial_area: str = WHOLE_SLIDE) -> None:
        super().__init__(toolTip="The area to analyze. The selected area is a box or outline in the Annotate tab")
        self._view = view
        self._editor = editor
        self.addItems([WHOLE_SLIDE, INK_REGIONS, CURRENT_VIEW, SELECTED_AREA])
        self.setCurrentText(initial_area)

    @property
    def within(self) -> AnalysisScope:
        """The value for the job's ``within`` option."""
        return "regions" if self.currentText() == INK_REGIONS else "slide"

    def get_region(self) -> BaseGeometry | None:
        """Return the view or the selected area in level-0 pixels, or None if `within` alone defines the area."""
        if self.currentText() == CURRENT_VIEW:
            return shapely.box(*self._view.box.bounds)
        if self.currentText() != SELECTED_AREA:
            return None
        annotation = self._editor.selected_annotation
        if annotation is None or not annotation.geometry.area:
            raise CervixError("Select a box or an outline in the Annotate tab first.")
        return annotation.geometry
