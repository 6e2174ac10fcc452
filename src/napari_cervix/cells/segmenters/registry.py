"""The segmenter of each value of the option ``method``."""

from napari_cervix.cells.segmenters.base import CellSegmenter
from napari_cervix.cells.segmenters.radial import RadialSegmenter
from napari_cervix.geometry.box import Box
from napari_cervix.inference.nucleus_detector import get_cached_detector
from napari_cervix.models.directory import Model
from napari_cervix.slide.slide import Slide


def get_segmenter_class(method: str) -> type[CellSegmenter]:
    """Return the class that implements ``method``, which is "default" or "paper"."""
    if method == "default":
        return RadialSegmenter
    # Imported on demand, because scikit-image and SciPy are slow to load.
    from napari_cervix.cells.segmenters.quickshift import QuickshiftSegmenter

    return QuickshiftSegmenter


def create_segmenter(method: str, slide: Slide, box: Box, model: Model | None = None) -> CellSegmenter:
    """Read the level-0 ``box`` of ``slide`` for segmentation by ``method``.

    The default method detects nuclei with the screener ``model``, or with the bundled one if that is None.
    """
    segmenter_class = get_segmenter_class(method)
    if segmenter_class is RadialSegmenter:
        return RadialSegmenter(slide, box, get_cached_detector(model))
    return segmenter_class(slide, box)
