"""Field-by-field navigation of a slide, and the record of the area that the user has viewed."""

import base64
from contextlib import suppress
from typing import Any

import numpy as np
from psygnal import Signal

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.gui.state import settings
from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.field_grid import FieldGrid, is_same_field
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState

VISITED_MASK_SIZE = 256
MIN_VISIT_MAGNIFICATION = 9.5
"""Cells cannot be assessed below 10x, so an area viewed at a lower magnification does not count as visited."""


class FieldNavigator:
    changed = Signal()

    def __init__(self, slide_state: SlideState, view: ViewState, editor: EditorState, notifier: Notifier) -> None:
        self._slide_state = slide_state
        self._view = view
        self._editor = editor
        self._notifier = notifier
        self._last_field: Box | None = None
        self._has_unsaved_progress = False
        self.magnification = settings.FIELD_MAGNIFICATION.load()
        self.position_text = ""
        """Such as "Field 3 of 40". Empty until the first step on the open slide."""
        self.visited_mask = np.zeros((VISITED_MASK_SIZE, VISITED_MASK_SIZE), bool)
        """Spans the whole slide, whatever its aspect ratio."""
        slide_state.opened.connect(self._load_progress)
        slide_state.closing.connect(self.save_progress)
        view.idle.connect(self._record_visit)

    def set_magnification(self, magnification: float) -> None:
        """Use ``magnification`` for the next fields, and as the default for slides with no stored progress."""
        self.magnification = magnification
        settings.FIELD_MAGNIFICATION.save(magnification)

    def step_field(self, offset: int) -> None:
        """Move by ``offset`` fields. The first step after opening a slide returns to the last visited field."""
        slide = self._slide_state.slide
        if slide is None or not slide.mpp:
            return
        size_ratio = self._view.magnification / self.magnification
        fields = FieldGrid(slide.box, self._view.box.width * size_ratio, self._view.box.height * size_ratio)
        index = 0
        if self._last_field is not None:
            index = fields.find_resume_index(self._last_field)
            if self.position_text and is_same_field(fields[index], self._last_field):
                index += offset
        if not 0 <= index < len(fields):
            self._notifier.show_info(f"This is the {'last' if offset > 0 else 'first'} field.")
            return
        self._last_field = fields[index]
        self.position_text = f"Field {index + 1} of {len(fields)}"
        if self._editor.selected_annotation is not None:
            self._editor.clear_selection()
        self._view.center_on(self._last_field.center, self.magnification)
        self._mark_unsaved()

    def restart(self) -> None:
        """Move to the first field."""
        self._last_field = None
        self.step_field(0)

    def save_progress(self) -> None:
        """Store the visited mask and the last field in the document's metadata, if they have changed."""
        if not self._has_unsaved_progress:
            return
        self._has_unsaved_progress = False
        document = self._slide_state.document
        # Saving would copy a read-only work directory, and the copy would not follow a colleague's edits.
        if document is None or document.slide.work_directory.is_read_only:
            return
        progress = {
            "seen": base64.b64encode(np.packbits(self.visited_mask).tobytes()).decode(),
            "field": self._last_field,
            "magnification": self.magnification,
        }
        # On a full disk this would report an error after every pan. The next annotation edit reports it.
        with suppress(CervixError):
            document.set_metadata(_get_progress_key(document), progress)

    def _load_progress(self) -> None:
        self.visited_mask = np.zeros((VISITED_MASK_SIZE, VISITED_MASK_SIZE), bool)
        self._last_field = None
        self.position_text = ""
        document = self._slide_state.document
        progress = {} if document is None else document.get_metadata(_get_progress_key(document))
        if progress:
            with self._notifier.report_errors():
                self.visited_mask.flat[:] = np.unpackbits(np.frombuffer(base64.b64decode(progress["seen"]), np.uint8))
                self.magnification = progress["magnification"]
                if progress.get("field"):
                    self._last_field = Box(*progress["field"])
        self.changed.emit()

    def _record_visit(self) -> None:
        slide = self._slide_state.slide
        if slide is None or not slide.mpp or self._view.magnification < MIN_VISIT_MAGNIFICATION:
            return
        relative_corners = np.reshape(self._view.box.bounds, (2, 2)) / (slide.width, slide.height)
        (left, top), (right, bottom) = np.round(relative_corners.clip(0, 1) * VISITED_MASK_SIZE).astype(int)
        if not self.visited_mask[top:bottom, left:right].all():
            self.visited_mask[top:bottom, left:right] = True
            self._mark_unsaved()

    def _mark_unsaved(self) -> None:
        self._has_unsaved_progress = True
        self.changed.emit()


def _get_progress_key(document: Document) -> MetadataKey[dict[str, Any]]:
    """Return the metadata key of the progress. Each second reader has a separate one."""
    return MetadataKey(f"tour {document.reader.casefold()}".strip(), {})
