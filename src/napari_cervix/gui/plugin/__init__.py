"""The entry points that napari.yaml and the ``view`` command name."""
