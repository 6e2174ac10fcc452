"""The napari plugin. Only this package imports napari, magicgui or Qt."""

from napari_cervix.gui.triton_isolation import preload_triton_library

preload_triton_library()
