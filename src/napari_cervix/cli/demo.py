"""The ``demo`` command."""

from pathlib import Path

from napari_cervix.cli.console import run_with_progress
from napari_cervix.cli.view import has_display, run_view_command


def run_demo_command(directory: Path | None = None, /, *, view: bool = True) -> None:
    """Run the whole workflow on a synthetic slide and its inked scan, and open napari on the result.

    Parameters
    ----------
    directory
        Where to write the slide and its results; by default, in your user data directory.
    view
        Open napari at the end.
    """
    from napari_cervix.demo.workflow import get_default_demo_directory, run_demo
    from napari_cervix.screening.runs import REPORT_FILENAME

    slide_path, run = run_with_progress(run_demo(directory or get_default_demo_directory()))
    print(f"Synthetic slide: {slide_path}\nReport: {run.directory / REPORT_FILENAME}", flush=True)
    if view and has_display():
        run_view_command(slide_path)
