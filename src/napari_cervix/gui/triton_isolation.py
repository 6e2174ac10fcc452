"""Isolation of triton's LLVM from Mesa's, so that triton can be imported in a process with an OpenGL canvas."""

import ctypes
import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path


def preload_triton_library() -> None:
    """Load triton's native library so that it resolves LLVM symbols in itself first. triton is not imported.

    On Linux, Mesa exports its own LLVM to the whole process when the canvas is created. A later ``import triton``,
    which torch does for training, would bind to that other version and crash with a segmentation fault.
    """
    if sys.platform != "linux" or "triton" in sys.modules:
        return
    spec = importlib.util.find_spec("triton")
    if spec and spec.origin:
        # A broken installation raises its own error in whatever imports it.
        with suppress(OSError):
            ctypes.CDLL(Path(spec.origin).parent / "_C" / "libtriton.so", os.RTLD_DEEPBIND)
