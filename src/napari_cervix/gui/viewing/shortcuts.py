"""The keys for field navigation, focus and help."""

from functools import partial

from qtpy.QtGui import QKeySequence, QShortcut

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state import keymap


def register_viewing_shortcuts(context: AppContext) -> None:
    shortcuts = context.shortcuts
    view = context.view
    shortcuts.register(keymap.NEXT_FIELD_KEY, partial(context.field_navigator.step_field, 1))
    shortcuts.register(keymap.PREVIOUS_FIELD_KEY, partial(context.field_navigator.step_field, -1))
    shortcuts.register(keymap.FOCUS_UP_KEY, partial(view.step_plane, 1), lambda: view.has_focal_planes)
    shortcuts.register(keymap.FOCUS_DOWN_KEY, partial(view.step_plane, -1), lambda: view.has_focal_planes)
    shortcuts.register(keymap.ALL_IN_FOCUS_KEY, view.toggle_all_in_focus, lambda: view.has_focal_planes)
    shortcuts.register(keymap.OVERLAYS_KEY, view.toggle_overlays)
    # Unlike a registered key, the help key also works without a slide and in a text input.
    help_shortcut = QShortcut(QKeySequence(keymap.HELP_KEY), context.window)
    help_shortcut.activated.connect(context.shortcuts_dialog.show)
