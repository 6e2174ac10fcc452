"""Constructors that the annotation tests share."""

import shapely

from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document


def create_point(x=5, y=5, label="LSIL"):
    return Annotation(shapely.Point(x, y), label)


def open_document(slide_path, reader=""):
    """Open the annotations of ``slide_path`` as another window would."""
    return Document(open_slide(slide_path), reader)
