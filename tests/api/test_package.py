import subprocess
import sys
from importlib.metadata import version

import pytest

import napari_cervix


def test_import_loads_no_heavy_library():
    modules = subprocess.check_output(
        [sys.executable, "-c", "import sys, napari_cervix; print(*sys.modules)"], text=True
    )
    assert set(modules.split()).isdisjoint({"numpy", "pandas", "cv2", "torch", "qtpy", "napari"})


@pytest.mark.parametrize("name", napari_cervix.__all__)
def test_public_name_resolves(name):
    assert getattr(napari_cervix, name).__name__ == name


def test_version_is_the_installed_one():
    assert napari_cervix.__version__ == version("napari-cervix")


def test_unknown_name_raises_attribute_error():
    assert not hasattr(napari_cervix, "screen")
