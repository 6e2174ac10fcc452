"""An overlay of the first two stages of segmentation: the superpixels and the cut graph."""

import cv2
import numpy as np

from napari_cervix.cells.segmenters.base import CellSegmenter

BORDER_RGBA = (255, 255, 255, 255)
EDGE_RGBA = (60, 60, 60, 255)
FRACTIONAL_BITS = 4
"""OpenCV draws subpixel positions from fixed-point coordinates."""


def render_stages(
    segmenter: CellSegmenter, edge_threshold: int, show_superpixels: bool, show_graph: bool
) -> np.ndarray:
    """Return an RGBA image of ``segmenter.read_box``.

    ``show_superpixels`` draws the superpixels in their mean colors, and ``show_graph`` the edges that remain at
    ``edge_threshold``.
    """
    height, width = segmenter.rgb.shape[:2]
    downsample = segmenter.GRAPH_DOWNSAMPLE
    rgba = np.zeros((height, width, 4), np.uint8)
    if show_superpixels:
        labels = segmenter.graph.labels.repeat(downsample, 0).repeat(downsample, 1)
        palette = np.pad(segmenter.graph.colors, ((0, 0), (0, 1)), constant_values=255).astype(np.uint8)
        rgba = palette[labels]
        is_border = (labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])
        rgba[1:, 1:][is_border] = BORDER_RGBA
    if show_graph:
        edges = segmenter.graph.edges[segmenter.find_uncut_edges(edge_threshold)]
        endpoints = segmenter.graph.centers[edges] * downsample - 0.5
        lines = list((endpoints * 2**FRACTIONAL_BITS).round().astype(np.int32))
        cv2.polylines(rgba, lines, False, EDGE_RGBA, 1, cv2.LINE_AA, shift=FRACTIONAL_BITS)
    return rgba
