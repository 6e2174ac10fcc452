"""The base class of segmenters, which read one box of a slide once and segment it at any edge threshold."""

from abc import ABC, abstractmethod

import numpy as np
import shapely

from napari_cervix.cells.measurements import SEGMENTATION_MPP, Cells, measure_optical_density
from napari_cervix.cells.segmenters.superpixels import SuperpixelGraph, extract_outline
from napari_cervix.geometry.box import Box
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

ALIGNMENT_PX = 2 * BLOCK_SIZE_PX
"""Every read starts on the screener's block grid, so that a nucleus is detected identically in every tile."""
SIMPLIFICATION_TOLERANCE_UM = 0.12


class CellSegmenter(ABC):
    """Segments the cells whose nuclei lie in ``box``, and reads a halo around it so that they are complete.

    ``box`` and ``read_box`` are in level-0 pixels. Image pixels are those of ``rgb``, at `SEGMENTATION_MPP`.
    """

    MAX_TILE_SIZE_PX: int
    """The side of the largest ``box``, in image pixels."""
    HALO_PX: int
    MAX_OVERHANG_PX: int
    """How much of the halo may lie off the slide, where it is filled with the background color."""
    GRAPH_DOWNSAMPLE: int
    """Image pixels per pixel of the superpixel labels."""

    def __init__(self, slide: Slide, box: Box) -> None:
        resampled = ResampledSlide.from_mpp(slide, SEGMENTATION_MPP)
        self.slide = slide
        self.box = box
        self.mpp = resampled.mpp
        self._scale = float(resampled.scale)

        first_block, last_block = np.reshape(box.bounds, (2, 2)) / (self._scale * ALIGNMENT_PX)
        slide_size_blocks = np.ceil(np.divide([resampled.width, resampled.height], ALIGNMENT_PX))
        end_block = np.minimum(
            np.ceil(last_block) + self.HALO_PX // ALIGNMENT_PX,
            slide_size_blocks + self.MAX_OVERHANG_PX // ALIGNMENT_PX,
        )
        origin = np.floor(first_block).astype(int) * ALIGNMENT_PX - self.HALO_PX
        self._origin = np.maximum(origin, -self.MAX_OVERHANG_PX)
        size = end_block.astype(int) * ALIGNMENT_PX - self._origin
        self.read_box = Box(*(np.append(self._origin, size) * self._scale).tolist())

        self._raw_rgb, self._unreadable = resampled.read_region(*self._origin.tolist(), *size.tolist())
        self.rgb = apply_white_balance(self._raw_rgb, slide.background_color)
        if self._unreadable is not None:
            self.rgb[self._unreadable] = 255

    @property
    @abstractmethod
    def graph(self) -> SuperpixelGraph: ...

    @abstractmethod
    def segment_cells(self, edge_threshold: int) -> Cells:
        """Return the cells whose nuclei lie in ``box``, with the graph cut at ``edge_threshold``."""

    @abstractmethod
    def find_uncut_edges(self, edge_threshold: int) -> np.ndarray:
        """Return a mask of the edges of `graph` that remain at ``edge_threshold``."""

    @property
    def has_unreadable_pixels(self) -> bool:
        return self._unreadable is not None

    def get_superpixel_outline(self, point: np.ndarray) -> shapely.Polygon:
        """Return the superpixel under ``point``. Both are in level-0 pixels."""
        column, row = (self._to_image(point) / self.GRAPH_DOWNSAMPLE).astype(int)
        outline = extract_outline(self.graph.labels == self.graph.labels[row, column]).simplify(0.5)
        return shapely.transform(outline, lambda vertices: self._to_level0(vertices * self.GRAPH_DOWNSAMPLE))

    def _to_level0(self, xy: np.ndarray) -> np.ndarray:
        return (xy + self._origin) * self._scale

    def _to_image(self, xy: np.ndarray) -> np.ndarray:
        return xy / self._scale - self._origin

    def _create_cells(self, outlines: np.ndarray, nuclei: np.ndarray) -> Cells:
        """Convert polygons in image pixels to cells, without those that touch unreadable pixels."""
        if self._unreadable is not None:
            padded_bounds = (shapely.bounds(outlines).clip(0).astype(int) - 1).clip(0)
            is_complete = [
                not self._unreadable[top : bottom + 3, left : right + 3].any()
                for left, top, right, bottom in padded_bounds
            ]
            outlines = outlines[is_complete]
            nuclei = nuclei[is_complete]
        optical_densities = np.array([measure_optical_density(self.rgb, nucleus) for nucleus in nuclei])
        cells = Cells(self._convert_polygons(outlines), self._convert_polygons(nuclei), optical_densities)
        return cells.select((shapely.area(cells.outlines) > 0) & (shapely.area(cells.nuclei) > 0))

    def _convert_polygons(self, polygons: np.ndarray) -> np.ndarray:
        """Simplify ``polygons``, convert them from image pixels to level-0 pixels, and clip them to the slide."""
        polygons = shapely.simplify(polygons, SIMPLIFICATION_TOLERANCE_UM / self.mpp)
        polygons = shapely.transform(polygons, lambda xy: self._to_level0(xy).round(2))
        slide_area = shapely.box(*self.slide.box.bounds)
        shapely.prepare(slide_area)
        is_overhanging = ~shapely.contains(slide_area, polygons)
        polygons[is_overhanging] = shapely.intersection(polygons[is_overhanging], slide_area)
        return polygons
