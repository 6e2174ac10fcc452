"""The window's keyboard shortcuts, which are enabled only while they have something to act on."""

from collections.abc import Callable
from typing import NamedTuple

from psygnal import Signal, SignalInstance
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QWidget

from napari_cervix.gui.state.keymap import LABEL_KEYS, VIEW_KEYS
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.viewer.keyboard_focus import KeyboardFocus, is_text_input_focused


class _Binding(NamedTuple):
    key: str
    shortcut: QShortcut
    is_enabled: Callable[[], object]


class ShortcutRegistry:
    """All shortcuts are disabled in a text input, and only `VIEW_KEYS` are enabled while a user's layer is active."""

    focus_changed = Signal(bool)
    """Whether keys go to the workbench, for shortcuts that a tab creates itself."""

    def __init__(self, window: QWidget, slide_state: SlideState, keyboard_focus: KeyboardFocus) -> None:
        self._window = window
        self._slide_state = slide_state
        self._keyboard_focus = keyboard_focus
        self._bindings: list[_Binding] = []
        self.refresh_on(keyboard_focus.changed, slide_state.opened, slide_state.edited)

    def register(self, key: str, action: Callable[[], object], is_enabled: Callable[[], object] = lambda: True) -> None:
        """Call ``action`` when ``key`` is pressed while a slide is open and ``is_enabled()`` is true.

        A disabled key reaches napari or the focused widget. Bindings of one key need mutually exclusive conditions.
        """
        shortcut = QShortcut(QKeySequence(key), self._window)
        # A held label key must not label findings that nobody has seen.
        shortcut.setAutoRepeat(key not in LABEL_KEYS.values())
        shortcut.activated.connect(action)
        self._bindings.append(_Binding(key, shortcut, is_enabled))
        self.refresh()

    def refresh_on(self, *signals: SignalInstance) -> None:
        """Call `refresh` whenever one of ``signals`` is emitted."""
        for signal in signals:
            signal.connect(self.refresh)

    def refresh(self) -> None:
        """Enable or disable each shortcut according to the keyboard focus and its condition."""
        has_view_focus = not is_text_input_focused()
        has_workbench_focus = has_view_focus and self._keyboard_focus.user_layer is None
        has_slide = self._slide_state.slide is not None
        for binding in self._bindings:
            has_focus = has_view_focus if binding.key in VIEW_KEYS else has_workbench_focus
            binding.shortcut.setEnabled(has_focus and has_slide and bool(binding.is_enabled()))
        self.focus_changed.emit(has_workbench_focus)
