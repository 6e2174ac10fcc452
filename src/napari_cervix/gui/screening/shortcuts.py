"""The keyboard shortcuts of the heatmap and the gallery."""

from functools import partial

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import HEATMAP_KEY, SIMILAR_CELLS_KEY


def register_screening_shortcuts(context: AppContext) -> None:
    """Bind the heatmap key, the arrow keys, the key for similar cells and Esc in the window of ``context``."""
    shortcuts = context.shortcuts
    review = context.review

    def is_reviewing() -> bool:
        return review.current_finding is not None

    shortcuts.register(HEATMAP_KEY, context.screening.toggle_heatmap)
    # Until a finding is open, only the right arrow starts a review: the others stay with the lists and forms.
    shortcuts.register("Right", partial(review.step_finding, 1), lambda: len(context.gallery.rows) > 0)
    shortcuts.register("Left", partial(review.step_finding, -1), is_reviewing)
    shortcuts.register("Down", partial(review.step_line, 1), is_reviewing)
    shortcuts.register("Up", partial(review.step_line, -1), is_reviewing)
    shortcuts.register(SIMILAR_CELLS_KEY, review.show_similar_cells, lambda: review.query_xy is not None)
    shortcuts.register("Esc", review.leave, is_reviewing)
    shortcuts.refresh_on(context.gallery.rows_changed)
