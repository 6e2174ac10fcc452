"""The keyboard shortcuts of the region list."""

from functools import partial

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.keymap import NEXT_REGION_KEY, PREVIOUS_REGION_KEY, REGION_DONE_KEY


def register_region_shortcuts(context: AppContext) -> None:
    """Bind the next, previous and done keys in the window of ``context``."""
    context.shortcuts.register(NEXT_REGION_KEY, partial(context.regions.step_region, 1))
    context.shortcuts.register(PREVIOUS_REGION_KEY, partial(context.regions.step_region, -1))
    context.shortcuts.register(REGION_DONE_KEY, context.regions.toggle_done)
