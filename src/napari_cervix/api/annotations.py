"""Reading and adding a slide's stored annotations."""

import logging
from pathlib import Path

import pandas as pd

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.data_frame import create_annotation_frame, parse_annotation_frame
from napari_cervix.annotations.formats.registry import read_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.api.slides import PathArgument, SlideArgument, use_slide

_logger = logging.getLogger(__name__)


def read_annotations(slide: SlideArgument) -> pd.DataFrame:
    """Return a row for each stored annotation of ``slide``, with coordinates and geometries in level-0 pixels."""
    with use_slide(slide) as opened_slide:
        if warning := describe_other_work(opened_slide):
            _logger.warning("%s", warning)
        return create_annotation_frame(Document(opened_slide))


def add_annotations(slide: SlideArgument, annotations: pd.DataFrame | PathArgument) -> int:
    """Store ``annotations``, a data frame or an annotation file, with ``slide``, and return the number added.

    A data frame has ``label`` and either ``geometry`` or ``x`` and ``y``, in level-0 pixels. Duplicates are skipped.
    """
    with use_slide(slide) as opened_slide:
        if isinstance(annotations, pd.DataFrame):
            parsed_annotations = parse_annotation_frame(annotations)
        else:
            parsed_annotations = read_annotation_file(Path(annotations), opened_slide)
        result = import_annotations(Document(opened_slide), parsed_annotations)
    if result.off_slide_count or result.cleared_negative:
        _logger.warning("%s", result.format_summary())
    return result.added_count
