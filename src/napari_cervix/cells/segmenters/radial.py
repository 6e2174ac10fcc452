"""The default segmenter: a detector seeds the nuclei, and each boundary is traced along rays from its nucleus."""

from functools import cached_property

import cv2
import numpy as np
import shapely

from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.options import DEFAULT_EDGE_THRESHOLDS
from napari_cervix.cells.segmenters.base import ALIGNMENT_PX, CellSegmenter
from napari_cervix.cells.segmenters.boundary_tracing import (
    TracedNuclei,
    compute_cytoplasm_features,
    trace_cytoplasm,
    trace_nuclei,
)
from napari_cervix.cells.segmenters.polar_path import compute_centroids, create_polygons
from napari_cervix.cells.segmenters.superpixels import WHITE_BRIGHTNESS, SuperpixelGraph, compute_watershed_labels
from napari_cervix.geometry.box import Box
from napari_cervix.inference.nucleus_detector import NucleusDetector
from napari_cervix.slide.slide import Slide

MIN_SEED_SCORE = 0.05
CONFIDENT_SEED_SCORE = 0.25
NEUTROPHIL_LOBE_AREA_UM2 = 20
"""A nucleus with a score between the two above counts only if it is larger than this."""
DUPLICATE_DISTANCE_UM = 2.5
TRACING_BATCH_SIZE = 128
"""Small enough for the rays of one batch to stay in the CPU cache."""


class RadialSegmenter(CellSegmenter):
    """The edge threshold separates stained superpixels from the background, which outlines then avoid."""

    MAX_TILE_SIZE_PX = 2560
    HALO_PX = 7 * ALIGNMENT_PX
    MAX_OVERHANG_PX = 7 * ALIGNMENT_PX
    GRAPH_DOWNSAMPLE = 2

    def __init__(self, slide: Slide, box: Box, detector: NucleusDetector) -> None:
        super().__init__(slide, box)
        self._detector = detector

    @cached_property
    def graph(self) -> SuperpixelGraph:
        labels = compute_watershed_labels(self._downsampled_rgb, self._origin // self.GRAPH_DOWNSAMPLE)
        return SuperpixelGraph(labels, self._downsampled_rgb)

    @cached_property
    def nuclei(self) -> TracedNuclei:
        """The detected nuclei of the whole image, halo included, by descending score."""
        seeds = self._detector.detect_seeds(self._downsampled_rgb, MIN_SEED_SCORE)
        seeds = seeds.select(np.argsort(-seeds.score, kind="stable"))
        nuclei = self._trace_nuclei(seeds.xy * self.GRAPH_DOWNSAMPLE)
        areas_um2 = np.pi * (nuclei.radii_um**2).mean(1)
        nuclei = nuclei.select((seeds.score > CONFIDENT_SEED_SCORE) | (areas_um2 > NEUTROPHIL_LOBE_AREA_UM2))
        return self._remove_duplicates(nuclei)

    def segment_cells(self, edge_threshold: int) -> Cells:
        centers = np.column_stack([self.nuclei.centers.real, self.nuclei.centers.imag])
        is_in_box = self.box.contains_points(self._to_level0(centers))
        return self.trace_cells(self.nuclei.select(is_in_box), edge_threshold)

    def find_uncut_edges(self, edge_threshold: int) -> np.ndarray:
        return ~self._find_background_superpixels(edge_threshold)[self.graph.edges].any(1)

    def trace_nucleus_at(self, point: np.ndarray) -> TracedNuclei:
        """Trace the most likely nucleus around the level-0 ``point``, whether or not one was detected there."""
        return self._trace_nuclei(self._to_image(point)[None])

    def get_nucleus_outlines(self, nuclei: TracedNuclei) -> np.ndarray:
        """Return the polygons of ``nuclei`` in level-0 pixels."""
        return shapely.transform(create_polygons(nuclei.centers, nuclei.radii_um / self.mpp), self._to_level0)

    def trace_cells(self, nuclei: TracedNuclei, edge_threshold: int = DEFAULT_EDGE_THRESHOLDS["default"]) -> Cells:
        """Trace the cytoplasm around ``nuclei``, with the background determined at ``edge_threshold``."""
        if not len(nuclei.centers):
            return Cells.create_empty()
        downsampled_mpp = self.GRAPH_DOWNSAMPLE * self.mpp
        is_background = self._find_background_superpixels(edge_threshold)[self.graph.labels]
        all_centers = np.append(self.nuclei.centers, nuclei.centers) / self.GRAPH_DOWNSAMPLE
        features = compute_cytoplasm_features(self._downsampled_rgb, downsampled_mpp, is_background, all_centers)
        downsampled_nuclei = nuclei._replace(centers=nuclei.centers / self.GRAPH_DOWNSAMPLE)
        cell_radii_um = [
            trace_cytoplasm(features, downsampled_mpp, downsampled_nuclei.select(indices))
            for indices in _list_batch_indices(len(nuclei.centers))
        ]
        return self._create_cells(
            create_polygons(nuclei.centers, np.vstack(cell_radii_um) / self.mpp),
            create_polygons(nuclei.centers, nuclei.radii_um / self.mpp),
        )

    @cached_property
    def _downsampled_rgb(self) -> np.ndarray:
        """The image at the screener's scale."""
        factor = 1 / self.GRAPH_DOWNSAMPLE
        return cv2.resize(self.rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)

    def _trace_nuclei(self, seeds_xy: np.ndarray) -> TracedNuclei:
        # The overhang is cropped, since the slide's border would otherwise count as the edge of a nucleus.
        slide_corners = self._to_image(np.reshape(self.slide.box.bounds, (2, 2)))
        (left, top), (right, bottom) = slide_corners.clip(0).astype(int)
        crop = self.rgb[top : max(bottom, top + 1), left : max(right, left + 1)]
        crop_origin = complex(left, top)
        batches = []
        for indices in _list_batch_indices(len(seeds_xy)):
            batch = trace_nuclei(crop, self.mpp, seeds_xy[indices] @ (1, 1j) - crop_origin)
            batches.append(batch._replace(centers=batch.centers + crop_origin))
        return TracedNuclei.concatenate(batches)

    def _remove_duplicates(self, nuclei: TracedNuclei) -> TracedNuclei:
        """Two seeds on one nucleus converge on one centroid. The earlier of them is retained."""
        centroids = compute_centroids(nuclei.centers, nuclei.radii_um / self.mpp)
        points = shapely.points(centroids.real, centroids.imag)
        indices, neighbors = shapely.STRtree(points).query(points, "dwithin", DUPLICATE_DISTANCE_UM / self.mpp)
        return nuclei.select(np.setdiff1d(np.arange(len(points)), indices[indices > neighbors]))

    def _find_background_superpixels(self, edge_threshold: int) -> np.ndarray:
        return WHITE_BRIGHTNESS - self.graph.brightness < edge_threshold


def _list_batch_indices(count: int) -> list[np.ndarray]:
    return [np.arange(start, min(count, start + TRACING_BATCH_SIZE)) for start in range(0, count, TRACING_BATCH_SIZE)]
