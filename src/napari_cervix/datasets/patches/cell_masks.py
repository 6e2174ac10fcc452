"""The mask of a cell's crop, in the colors of the Herlev collection."""

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.geometry.rasterization import rasterize_geometry

BACKGROUND_COLOR = (255, 0, 0)
CYTOPLASM_COLOR = (0, 0, 128)
NUCLEUS_COLOR = (0, 0, 255)


def render_cell_mask(cell: Annotation, scale: float, origin: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """Return the RGB mask of ``cell`` for a crop of ``shape`` at ``origin``, in pixels of ``scale`` level-0 pixels."""
    mask = np.full((*shape, 3), BACKGROUND_COLOR, np.uint8)
    for geometry, color in ((cell.geometry, CYTOPLASM_COLOR), (cell.nucleus, NUCLEUS_COLOR)):
        if geometry:
            mask[rasterize_geometry(shapely.transform(geometry, lambda xy: xy / scale), origin, shape)] = color
    return mask
