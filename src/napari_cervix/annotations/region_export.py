"""Exporting the bounding box of each region as a TIFF image."""

import math
from pathlib import Path

import tifffile

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.io.tables import write_csv
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

STRIP_PIXEL_COUNT = 2**22
INDEX_FILENAME = "crops.csv"
UM_PER_CM = 1e4


def export_region_crops(slide: Slide, regions: list[Annotation], mpp: float, output_directory: Path) -> Job[int]:
    """Write ``regions`` at the scale ``mpp`` as ``region-01.tif`` and so on, and return the number of images.

    ``output_directory`` must be absent or empty. Files are numbered by position in ``regions``.
    """
    require_empty_directory(output_directory)
    resampled = ResampledSlide.from_mpp(slide, mpp)
    scale = float(resampled.scale)
    rows = []
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        for number, region in enumerate(regions, 1):
            box = Box.from_bounds(*region.geometry.bounds).clip_to(slide.box)
            if box.is_empty:
                continue
            x0, y0, x1, y1 = (coordinate / scale for coordinate in box.bounds)
            rectangle = int(x0), int(y0), math.ceil(x1) - int(x0), math.ceil(y1) - int(y0)
            filename = f"region-{number:02}.tif"
            message = f"Cropping region {number} of {len(regions)}"
            yield from _write_tiff(temporary_directory / filename, resampled, *rectangle, message)
            level0_rectangle = (round(value * scale, 2) for value in rectangle)
            rows.append((filename, slide.id, *level0_rectangle, round(resampled.mpp, 5)))
        write_csv(temporary_directory / INDEX_FILENAME, ("path", "slide_id", "x", "y", "width", "height", "mpp"), rows)
    return len(rows)


def _write_tiff(
    path: Path, resampled: ResampledSlide, x: int, y: int, width: int, height: int, progress_message: str
) -> Job[None]:
    """Write uncompressed and strip by strip, since a large ring at full resolution would not fit in memory."""
    pixels_per_cm = UM_PER_CM / resampled.mpp
    tifffile.imwrite(
        path,
        shape=(height, width, 3),
        dtype="uint8",
        photometric="rgb",
        resolution=(pixels_per_cm, pixels_per_cm),
        resolutionunit="CENTIMETER",
    )
    with tifffile.TiffFile(path) as tiff:
        data_offset = tiff.pages.first.dataoffsets[0]
    strip_height = max(1, STRIP_PIXEL_COUNT // width)
    with path.open("rb+") as file:
        file.seek(data_offset)
        for top in range(0, height, strip_height):
            yield Progress(progress_message, top, height)
            rgb, unreadable = resampled.read_region(x, y + top, width, min(strip_height, height - top))
            if unreadable is not None:
                raise CervixError(f"{resampled.slide.path} is damaged: part of {path.stem} cannot be read.")
            file.write(rgb.tobytes())
