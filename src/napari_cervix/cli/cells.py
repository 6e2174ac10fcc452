"""The ``cells`` command."""

from pathlib import Path
from typing import Annotated

from napari_cervix.cells.options import CellOptions
from napari_cervix.cli.arguments import OUT_FLAG, MppArgument, expand_to_flags, open_slide_argument, parse_region
from napari_cervix.cli.console import run_with_progress
from napari_cervix.errors import CervixError, UnusedOptionError
from napari_cervix.models.reference import load_model_reference


def run_cells_command(
    slide: Path,
    /,
    *,
    output_path: Annotated[Path | None, OUT_FLAG] = None,
    model: Path | None = None,
    region: str | None = None,
    mpp: MppArgument = None,
    options: Annotated[CellOptions, expand_to_flags(CellOptions)] = CellOptions(),
) -> None:
    """Detect, outline and measure the cells of a slide.

    Parameters
    ----------
    output_path
        A .geojson of QuPath cell objects, or a .csv. The cells are stored with the slide in any case, as suggestions.
    model
        A screener's directory, to find the nuclei in place of the bundled screener.
    region
        Detect only in X,Y,W,H, in full-resolution pixels.
    """
    import shapely

    from napari_cervix.cells.export import export_detected_cells, validate_cell_export_suffix
    from napari_cervix.cells.pipeline import run_cell_detection
    from napari_cervix.slide.exports import validate_export_path

    if model and options.method == "paper":
        raise UnusedOptionError(f"The option model {model} would have no effect: the method paper uses no screener.")
    box = parse_region(region)
    area = shapely.box(*box.bounds) if box else None
    screener = load_model_reference(model) if model else None
    with open_slide_argument(slide, mpp) as opened_slide:
        if output_path:
            validate_cell_export_suffix(output_path)
            validate_export_path(output_path, opened_slide)
        result = run_with_progress(run_cell_detection(opened_slide, options, area, screener))
        summary = f"Cells detected: {result.cell_count}."
        if output_path:
            export = run_with_progress(export_detected_cells(opened_slide, output_path, result.area, screener))
            summary += f" Written to {output_path}\n{export.notice}"
    print(summary.strip())
    if result.unreadable_warning:
        raise CervixError(result.unreadable_warning)
