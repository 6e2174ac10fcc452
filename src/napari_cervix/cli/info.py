"""The ``info`` command."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from napari_cervix.cli.arguments import MppArgument, Switch, open_slide_argument


def run_info_command(
    slide: Path, /, *, as_json: Annotated[Switch, Parameter(name="--json")] = False, mpp: MppArgument = None
) -> None:
    """Show a slide's size, scale, focal planes, levels and scanner.

    Parameters
    ----------
    slide
        A whole-slide file or a plain image.
    as_json
        Print JSON.
    """
    with open_slide_argument(slide, mpp) as opened_slide:
        level_sizes = [[level.width, level.height] for level in opened_slide.pyramid.levels]
        metadata = {
            "width": opened_slide.width,
            "height": opened_slide.height,
            "mpp": opened_slide.mpp,
            "planes": len(opened_slide.planes),
            "levels": level_sizes,
            "scanner": opened_slide.reader.scanner or None,
        }
    if as_json:
        print(json.dumps(metadata))
        return
    metadata["levels"] = ", ".join(f"{width} x {height}" for width, height in level_sizes)
    for name, value in metadata.items():
        print(f"{name:8}{'not stated' if value is None else value}")
