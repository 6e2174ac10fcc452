"""NDPI files of CRIC training fields, laid side by side."""

import shapely

from benchmarks.harness import CACHE_DIRECTORY, DATA_DIRECTORY
from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.readers.cric import read_cric
from napari_cervix.demo.synthetic.ndpi_writer import write_ndpi
from napari_cervix.jobs.job import run_to_completion
from tests.support.slide_factories import write_mosaic

DISC_RADIUS_UM = 6500
DISC_AREA_MM2 = 132.7
DISC_SLIDE_SIZE_PX = 57_344


def get_mosaic_path(column_count, row_count):
    """Return a cached mosaic of 1,280 x 1,024 px fields, with no background between them."""
    path = CACHE_DIRECTORY / f"mosaic-{column_count}x{row_count}.ndpi"
    if not path.exists():
        images = read_cric(DATA_DIRECTORY / "cric" / "train")[: column_count * row_count]
        write_mosaic(path, images, column_count, row_count)
    return path


def get_disc_path():
    """Return a cached slide with a 13 mm disc of fields."""
    path = CACHE_DIRECTORY / "disc.ndpi"
    center = DISC_SLIDE_SIZE_PX // 2

    def render_strip(y, row_count):
        rgb = mosaic.pyramid.read_region(0, 0, y, DISC_SLIDE_SIZE_PX, row_count).rgb
        for row in range(row_count):
            half_chord = round(max(0, (DISC_RADIUS_UM / mosaic.mpp) ** 2 - (y + row - center) ** 2) ** 0.5)
            rgb[row, : center - half_chord] = mosaic.background_color
            rgb[row, center + half_chord :] = mosaic.background_color
        return rgb

    if not path.exists():
        with open_slide(get_mosaic_path(48, 59)) as mosaic:
            job = write_ndpi(path, DISC_SLIDE_SIZE_PX, DISC_SLIDE_SIZE_PX, mosaic.mpp, render_strip, scanner="Mosaic")
            run_to_completion(job)
    return path


def write_annotated_mosaic(path, column_count=12, field_count=140):
    """Write ``field_count`` distinct fields with their nucleus annotations, as one reviewed area."""
    annotations = write_mosaic(path, read_cric(DATA_DIRECTORY / "cric" / "train")[:field_count], column_count)
    with open_slide(path) as slide:
        Document(slide).put([*annotations, Annotation(shapely.box(*slide.box.bounds), "Reviewed")])
    return path


def compute_area_mm2(path):
    with open_slide(path) as slide:
        return slide.width * slide.height * (slide.mpp / 1000) ** 2
