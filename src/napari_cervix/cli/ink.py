"""The ``ink`` command."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from napari_cervix.cli.arguments import OUT_FLAG, MppArgument, expand_to_flags, open_slide_argument
from napari_cervix.cli.console import run_with_progress
from napari_cervix.errors import CervixError
from napari_cervix.ink.options import InkOptions
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.slide.scale_arguments import resolve_scale_arguments


def run_ink_command(
    inked: Path,
    /,
    *,
    clean: Path | None = None,
    output_directory: Annotated[Path | None, OUT_FLAG] = None,
    crop_directory: Annotated[Path | None, Parameter(name="--crops")] = None,
    mpp: MppArgument = None,
    options: Annotated[InkOptions, expand_to_flags(InkOptions)] = InkOptions(),
) -> None:
    """Turn the pen marks on a scan into regions, on the clean scan of the same slide if there is one.

    Parameters
    ----------
    inked
        The scan with the pen marks.
    clean
        The same slide, scanned without them.
    output_directory
        A directory for regions.geojson and alignment.json. The regions are stored with the slide in any case.
    crop_directory
        A new directory for an image of each region.
    """
    from napari_cervix.annotations.document import Document
    from napari_cervix.annotations.region_export import export_region_crops
    from napari_cervix.annotations.regions import get_regions
    from napari_cervix.ink.outputs import REGIONS_FILENAME, save_ink_results
    from napari_cervix.ink.pipeline import run_ink_detection

    _reject_unused_options(options, writes_crops=crop_directory is not None)
    if crop_directory:
        require_empty_directory(crop_directory)
    scale = resolve_scale_arguments([inked, clean] if clean else [inked], mpp)
    with ExitStack() as open_slides:
        inked_slide = open_slides.enter_context(open_slide_argument(inked, scale.mpp, fallback_mpp=scale.fallback_mpp))
        clean_slide = open_slides.enter_context(open_slide_argument(clean, fallback_mpp=mpp)) if clean else None
        result = run_with_progress(run_ink_detection(inked_slide, clean_slide, options))
        document = Document(result.target_slide)
        output = save_ink_results(result, document, output_directory)
        print(result.format_summary(), *output.notices, f"Regions: {output.directory / REGIONS_FILENAME}", sep="\n")
        if crop_directory:
            crop_job = export_region_crops(result.target_slide, get_regions(document), options.crop_mpp, crop_directory)
            print(f"Regions cropped to {crop_directory}: {run_with_progress(crop_job)}.")
    if warning := result.format_warning():
        raise CervixError(warning)


def _reject_unused_options(options: InkOptions, writes_crops: bool) -> None:
    """Reject what this command would ignore. The window has further uses for both options."""
    reasons = {}
    if options.method == "paper":
        reasons["field_um"] = "the method paper draws a bounding box around each pen mark"
    if not writes_crops:
        reasons["crop_mpp"] = "no directory is given with --crops"
    options.reject_unused_options(reasons)
