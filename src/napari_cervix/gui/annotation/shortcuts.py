"""The keys for labels, undo and redo, deletion and polygons."""

from functools import partial

from napari_cervix.gui.annotation.drawing_tools import DrawingTools
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import LABEL_KEYS, REDO_KEY, UNDO_KEY


def register_annotation_shortcuts(context: AppContext, drawing_tools: DrawingTools) -> None:
    shortcuts = context.shortcuts
    editor = context.editor

    def apply_label(label: str) -> None:
        if context.review.current_finding is None:
            editor.set_label(label)
        else:
            context.review.record_decision(label)

    def is_drawing_polygon() -> bool:
        return bool(drawing_tools.polygon_vertices)

    def undo_vertex_or_edit() -> None:
        if is_drawing_polygon():
            drawing_tools.remove_last_vertex()
        else:
            editor.undo()

    for label, key in LABEL_KEYS.items():
        shortcuts.register(key, partial(apply_label, label))
    shortcuts.register(UNDO_KEY, undo_vertex_or_edit)
    shortcuts.register(REDO_KEY, editor.redo)
    # napari binds these keys too, and receives them while the workbench has nothing for them to act on.
    for key in ("Del", "Backspace"):
        shortcuts.register(key, editor.delete_selection, lambda: editor.selected_annotation is not None)
    for key in ("Return", "Enter"):
        shortcuts.register(key, drawing_tools.finish_polygon, is_drawing_polygon)
    shortcuts.register("Esc", drawing_tools.cancel_drawing, is_drawing_polygon)
    shortcuts.register(
        "Esc", editor.release_annotation_or_tool, lambda: editor.has_selection_or_tool and not is_drawing_polygon()
    )
    shortcuts.refresh_on(drawing_tools.vertices_changed)
