"""Adapters between the state objects and a napari viewer: camera, layers, mouse and keyboard."""
