"""A small laboratory's slides, composed of CRIC training fields, to which a screener is adapted."""

from pathlib import Path
from typing import NamedTuple

from napari_cervix.annotations.document import Document
from napari_cervix.datasets.readers.cric import read_cric
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import SENTINEL_NAME, write_mosaic


class AdaptationSlides(NamedTuple):
    directory: Path
    annotated_path: Path
    """Has abnormal and benign points."""
    negative_paths: list[Path]
    """Marked negative, without annotations."""


def write_adaptation_slides(directory, data_directory):
    images = read_cric(data_directory / "cric" / "train")
    normal_images = [image for image in images if set(image.labels) == {"NILM"}]
    mixed_images = [image for image in images if {"NILM", "HSIL"} <= set(image.labels)]
    annotated_path = directory / f"{SENTINEL_NAME}.ndpi"
    annotations = write_mosaic(annotated_path, mixed_images[:4], column_count=2)
    with Slide(annotated_path) as slide:
        Document(slide).put(annotations)
    negative_paths = [directory / f"{SENTINEL_NAME}-negative-{index}.ndpi" for index in range(2)]
    for index, path in enumerate(negative_paths):
        write_mosaic(path, normal_images[index:8:2], column_count=2)
        with Slide(path) as slide:
            Document(slide).set_negative(True)
    return AdaptationSlides(directory, annotated_path, negative_paths)
