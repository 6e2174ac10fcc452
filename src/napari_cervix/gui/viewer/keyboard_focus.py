"""Whether keys go to the workbench, to a text input, or to a napari layer that the user edits."""

import napari
from napari.layers import Labels, Layer, Points, Shapes
from psygnal import Signal
from qtpy.QtCore import QObject, Slot
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QPlainTextEdit, QTextEdit

from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.review_state import ReviewState
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.viewer.overlays import OVERLAY_METADATA_KEY

TEXT_INPUT_TYPES = QLineEdit | QAbstractSpinBox | QTextEdit | QPlainTextEdit


def is_text_input_focused() -> bool:
    """Return whether a text field, a spin box, an editable combo box or the console has the keyboard focus."""
    widget = QApplication.focusWidget()
    if isinstance(widget, QComboBox):
        return widget.isEditable()
    return isinstance(widget, TEXT_INPUT_TYPES)


def release_text_focus() -> None:
    """Clear the focus of a text input or combo box, which would otherwise consume the label keys."""
    widget = QApplication.focusWidget()
    if isinstance(widget, TEXT_INPUT_TYPES | QComboBox):
        widget.clearFocus()


class KeyboardFocus(QObject):
    """Keeps the workbench and the user's Labels, Shapes and Points layers mutually exclusive.

    Selecting such a layer releases the workbench's tool, annotation and finding. Using those deselects the layer.
    """

    changed = Signal()

    def __init__(
        self,
        parent: QObject,
        viewer: napari.Viewer,
        slide_state: SlideState,
        view: ViewState,
        editor: EditorState,
        review: ReviewState,
    ) -> None:
        super().__init__(parent)
        self._layer_selection = viewer.layers.selection
        self._slide_state = slide_state
        self._view = view
        self._editor = editor
        self._review = review
        self._is_releasing_workbench = False
        editor.activated.connect(self._deselect_user_layer)
        slide_state.opened.connect(self._update_caption)
        self._layer_selection.events.active.connect(self._on_active_layer_changed)
        QApplication.instance().focusChanged.connect(self._on_focus_widget_changed)

    @property
    def user_layer(self) -> Layer | None:
        """The active layer, if it is the user's own and napari has editing keys for it."""
        layer = self._layer_selection.active
        if isinstance(layer, Labels | Shapes | Points) and OVERLAY_METADATA_KEY not in layer.metadata:
            return layer
        return None

    @Slot()
    def _on_focus_widget_changed(self) -> None:
        self.changed.emit()

    def _on_active_layer_changed(self) -> None:
        if self.user_layer is not None:
            self._release_workbench()
        self._update_caption()
        self.changed.emit()

    def _release_workbench(self) -> None:
        # Releasing the polygon tool saves its polygon, and that edit must not deselect the layer.
        self._is_releasing_workbench = True
        try:
            if self._review.current_finding is not None:
                self._review.leave()
            if self._editor.has_selection_or_tool:
                self._editor.clear_selection()
        finally:
            self._is_releasing_workbench = False

    def _deselect_user_layer(self) -> None:
        if self.user_layer is not None and not self._is_releasing_workbench:
            self._layer_selection.clear()

    def _update_caption(self) -> None:
        caption = ""
        if self._slide_state.slide is not None and self.user_layer is not None:
            caption = f"Keys go to the layer '{self.user_layer.name}'.\nChoose a tool or a gallery cell to annotate."
        self._view.set_caption("keyboard", caption)
