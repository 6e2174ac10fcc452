import subprocess
import sys


def test_torch_loads_after_the_canvas_without_a_crash():
    """In a subprocess, since other tests load torch first."""
    script = "from napari_cervix.gui.plugin.launch import open_window; open_window(); import timm, os; os._exit(0)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
