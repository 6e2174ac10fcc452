import importlib.util
import subprocess
import sys

import pytest

IMPORT_AFTER_OPENGL = """
from qtpy.QtWidgets import QApplication, QOpenGLWidget
application = QApplication([])
canvas = QOpenGLWidget()
assert not canvas.grabFramebuffer().isNull()
import napari_cervix.gui
import triton
from triton._C.libtriton import ir
ir.load_dialects(ir.context())
assert not canvas.grabFramebuffer().isNull()
"""


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="torch depends on triton only on Linux")
def test_triton_works_in_a_process_with_the_plugin_and_an_opengl_canvas():
    process = subprocess.run([sys.executable, "-c", IMPORT_AFTER_OPENGL], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
