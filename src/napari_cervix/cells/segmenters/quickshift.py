"""The published QuickShift graph method. docs/cells.md lists the details that the paper leaves open."""

from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from skimage.segmentation import quickshift

from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS
from napari_cervix.cells.segmenters.base import ALIGNMENT_PX, CellSegmenter
from napari_cervix.cells.segmenters.superpixels import SuperpixelGraph, extract_outline

MIN_NUCLEUS_AREA_UM2 = 12
MAX_NUCLEUS_AREA_UM2 = 400
MAX_CELL_RADIUS_UM = 40


class QuickshiftSegmenter(CellSegmenter):
    """Nuclei are dark components of the cut graph, and each stained superpixel joins the nearest of them."""

    MAX_TILE_SIZE_PX = 1024
    HALO_PX = 4 * ALIGNMENT_PX
    MAX_OVERHANG_PX = 0
    GRAPH_DOWNSAMPLE = 1

    @cached_property
    def graph(self) -> SuperpixelGraph:
        return SuperpixelGraph(quickshift(self._raw_rgb, ratio=0.5, kernel_size=3, max_dist=6), self._raw_rgb)

    def find_uncut_edges(self, edge_threshold: int) -> np.ndarray:
        return np.abs(self._compute_brightness_steps(self.graph.edges)) < edge_threshold

    def segment_cells(self, edge_threshold: int) -> Cells:
        nucleus_labels = self._label_nuclei(edge_threshold)
        if not nucleus_labels.any():
            return Cells.create_empty()
        outlines = self._extract_outlines(self._label_cells(nucleus_labels))
        nuclei = self._extract_outlines(nucleus_labels)
        centers = shapely.get_coordinates(shapely.centroid(nuclei))
        is_in_box = self.box.contains_points(self._to_level0(centers))
        return self._create_cells(shapely.union(outlines, nuclei)[is_in_box], nuclei[is_in_box])

    def _label_nuclei(self, edge_threshold: int) -> np.ndarray:
        """Return for each superpixel the number of the dark, nucleus-sized component that it is in, or else 0."""
        graph = self.graph
        is_uncut = self.find_uncut_edges(edge_threshold)
        adjacency = self._create_adjacency_matrix(graph.edges[is_uncut], np.ones(is_uncut.sum()))
        component_count, components = connected_components(adjacency, directed=False)
        cut_edges = graph.edges[~is_uncut]
        signed_steps = np.outer(self._compute_brightness_steps(cut_edges), (1, -1))
        relative_brightness = np.bincount(components[cut_edges].ravel(), signed_steps.ravel(), component_count)
        areas_um2 = np.bincount(components, graph.areas_px) * self.mpp**2
        has_nucleus_size = (areas_um2 >= MIN_NUCLEUS_AREA_UM2) & (areas_um2 <= MAX_NUCLEUS_AREA_UM2)
        is_nucleus = (relative_brightness < 0) & has_nucleus_size
        return np.where(is_nucleus, is_nucleus.cumsum(), 0)[components]

    def _label_cells(self, nucleus_labels: np.ndarray) -> np.ndarray:
        """Return for each stained superpixel the label of the nucleus that is nearest along the graph, or else 0."""
        graph = self.graph
        darkness = np.linalg.norm(self.slide.background_color) - graph.brightness
        is_stained = (darkness >= DEFAULT_EDGE_THRESHOLDS["default"]) | (nucleus_labels > 0)
        edges = graph.edges[is_stained[graph.edges].all(1)]
        lengths_um = np.linalg.norm(np.diff(graph.centers[edges], axis=1), axis=2).ravel() * self.mpp
        _, _, sources = dijkstra(
            self._create_adjacency_matrix(edges, lengths_um),
            directed=False,
            indices=np.flatnonzero(nucleus_labels),
            return_predecessors=True,
            limit=MAX_CELL_RADIUS_UM,
            min_only=True,
        )
        return np.where(sources >= 0, nucleus_labels[sources.clip(0)], 0)

    def _compute_brightness_steps(self, edges: np.ndarray) -> np.ndarray:
        first_brightness, second_brightness = self.graph.brightness[edges].T
        return first_brightness - second_brightness

    def _create_adjacency_matrix(self, edges: np.ndarray, weights: np.ndarray) -> csr_array:
        superpixel_count = len(self.graph.areas_px)
        return csr_array((weights, tuple(edges.T.astype(np.int32))), (superpixel_count, superpixel_count))

    def _extract_outlines(self, superpixel_labels: np.ndarray) -> np.ndarray:
        pixel_labels = superpixel_labels[self.graph.labels]
        outlines = [
            extract_outline(pixel_labels[rows, columns] == label, (columns.start, rows.start))
            for label, (rows, columns) in enumerate(ndimage.find_objects(pixel_labels), 1)
        ]
        return np.array(outlines)
