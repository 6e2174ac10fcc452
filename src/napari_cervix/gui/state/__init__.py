"""The state of one window, as psygnal objects. Only `settings` imports Qt, and nothing imports napari."""
