"""The ``view`` command."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from napari_cervix.cli.arguments import MppArgument, open_slide_argument
from napari_cervix.errors import CervixError


def has_display() -> bool:
    """Return whether this process can open a window."""
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def run_view_command(
    slide: Path | None = None,
    /,
    *,
    start_xy: Annotated[tuple[float, float] | None, Parameter(name="--at")] = None,
    mpp: MppArgument = None,
) -> None:
    """Open napari with the workbench docked.

    Parameters
    ----------
    slide
        A slide to open.
    start_xy
        Start at 40x on this X Y, in full-resolution pixels.
    """
    opened_slide = open_slide_argument(slide, mpp) if slide else None
    if not has_display():
        raise CervixError("napari cannot open a window here: there is no display.")
    try:
        from napari_cervix.gui.plugin.launch import launch_viewer
    except ImportError as error:
        raise CervixError(f'napari cannot start ({error}): install Qt with pip install ".[app]".') from error
    launch_viewer(opened_slide, start_xy)
