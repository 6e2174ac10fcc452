from napari.utils.shortcuts import default_shortcuts
from qtpy.QtGui import QKeySequence

from napari_cervix.gui.state import keymap

PLUGIN_KEYS = [*keymap.LABEL_KEYS.values(), *(key for name, key in vars(keymap).items() if name.endswith("_KEY"))]


def test_no_key_is_a_napari_shortcut():
    napari_keys = {str(key).lower() for keys in default_shortcuts.values() for key in keys}
    assert {"p", "3", "ctrl+y"} <= napari_keys
    assert not napari_keys & {QKeySequence(key).toString().lower() for key in PLUGIN_KEYS}


def test_keys_are_unique():
    assert len(set(PLUGIN_KEYS)) == len(PLUGIN_KEYS)
