"""Crowded dark groups, which are listed for review whatever the model's scores, since it cannot judge them.

A group is a local maximum of optical density. It is listed if the detector's nucleus map is high throughout it, which
neutrophils and thick squamous cells fail, or else if it is opaque, since the detector finds no nuclei in such a group.
Every measurement is from within a tile's halo, so the result does not depend on the tiling.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_cervix.inference.candidate_scorer import suppress_non_maxima
from napari_cervix.inference.nucleus_detector import TileDetections, get_grid_indices
from napari_cervix.inference.peak_detection import sigmoid
from napari_cervix.inference.stain_gate import SPOT_SIZE_PX
from napari_cervix.models.screener_spec import BLOCK_SIZE_PX, MAP_STRIDE_PX, NUCLEUS_CHANNEL
from napari_cervix.screening.findings import CROWDED_GROUP_LABEL, Finding, FindingTable

MAX_GROUP_COUNT = 60
MIN_SEPARATION_UM = 80
OPAQUE_INTERVAL = 3
"""Every third entry is an opaque group while both kinds remain, so that neither kind displaces the other."""

BLUR_SIZE_SPOTS = 15
BLUR_SIGMA_SPOTS = 2.5
PEAK_NEIGHBORHOOD = np.ones((9, 9), np.uint8)
MIN_DENSITY = 0.45
NUCLEUS_WINDOW_SIZE_PX = 24
"""The maps are independent of the tiling only a few pixels beyond the reported blocks."""
MIN_CROWDING = -4.5
"""Crowding is the mean nucleus logit in that window, plus the optical density. This suits the bundled detector."""
OPACITY_WINDOW_SIZE_SPOTS = 7
MIN_OPACITY = 1.1
"""Opacity is the optical density that three quarters of that window reach."""

_OPAQUE_LABEL = "Opaque group"
"""Marks a row between detection and selection. It is never stored."""
_DENSITY_SCALE = 10_000
_DENSITY_BY_INTENSITY = (np.log((255 + 16) / (np.arange(256) + 16)) * _DENSITY_SCALE).astype(np.uint16)
"""In fixed point, for which OpenCV's blur is exact. The offset of 16 limits the noise of the darkest pixels."""


def detect_crowded_groups(detections: TileDetections) -> FindingTable:
    """Return the input of `select_crowded_groups` for one tile: the groups in its reported blocks, in its pixels."""
    if detections.maps is None:
        return FindingTable.create_empty()
    # Hematoxylin absorbs both red and green. Each cytoplasmic stain transmits one of them.
    red, green, _ = cv2.split(detections.spot_colors)
    densities = _DENSITY_BY_INTENSITY[np.maximum(red, green)]
    blurred_densities = cv2.GaussianBlur(densities, (BLUR_SIZE_SPOTS, BLUR_SIZE_SPOTS), BLUR_SIGMA_SPOTS)
    xy = _find_density_peaks(blurred_densities)
    xy = xy[detections.block_mask[get_grid_indices(xy, BLOCK_SIZE_PX)]]

    map_xy = (xy - detections.maps_origin_px) / MAP_STRIDE_PX
    logit_windows = _extract_windows(detections.maps[NUCLEUS_CHANNEL], map_xy, NUCLEUS_WINDOW_SIZE_PX // MAP_STRIDE_PX)
    peak_densities = blurred_densities[get_grid_indices(xy, SPOT_SIZE_PX)] / _DENSITY_SCALE
    crowdings = logit_windows.mean((1, 2), dtype=float) + peak_densities
    density_windows = _extract_windows(densities, xy / SPOT_SIZE_PX, OPACITY_WINDOW_SIZE_SPOTS)
    opacities = np.quantile(density_windows, 0.25, axis=(1, 2)) / _DENSITY_SCALE
    return FindingTable.concatenate_tables(
        [
            _create_table(xy, crowdings, CROWDED_GROUP_LABEL)[crowdings >= MIN_CROWDING],
            _create_table(xy, opacities, _OPAQUE_LABEL)[opacities >= MIN_OPACITY],
        ]
    )


def select_crowded_groups(groups: FindingTable, mpp: float) -> FindingTable:
    """Return at most `MAX_GROUP_COUNT` of a slide's ``groups``, whose pixels are ``mpp`` wide, in review order.

    Their scores fall from 1 with the rank, and mean nothing else.
    """
    separation_px = MIN_SEPARATION_UM / mpp
    is_opaque = groups.label == _OPAQUE_LABEL
    crowded_groups = _select_separated(groups[~is_opaque], separation_px)
    opaque_groups = _select_separated(groups[is_opaque], separation_px)
    # Crowded groups take the positions 0, 1, 2 and so on, and opaque ones 1.5, 3.5 and so on.
    opaque_positions = np.arange(1, len(opaque_groups) + 1) * (OPAQUE_INTERVAL - 1) - 0.5
    positions = np.append(np.arange(len(crowded_groups)), opaque_positions)
    merged_groups = FindingTable.concatenate_tables([crowded_groups, opaque_groups])
    selected = _select_separated(replace(merged_groups, score=-positions), separation_px)
    return replace(
        selected,
        score=1 - np.arange(len(selected)) / MAX_GROUP_COUNT,
        label=np.full(len(selected), CROWDED_GROUP_LABEL, object),
    )


def _find_density_peaks(densities: np.ndarray) -> np.ndarray:
    """Return the (n, 2) centers, in tile pixels, of the spots at which the fixed-point ``densities`` peak."""
    is_peak = (densities == cv2.dilate(densities, PEAK_NEIGHBORHOOD)) & (densities >= MIN_DENSITY * _DENSITY_SCALE)
    # Otherwise every spot of a uniformly dark area would be a peak.
    is_peak[1:] &= densities[1:] > densities[:-1]
    is_peak[:, 1:] &= densities[:, 1:] > densities[:, :-1]
    rows, columns = np.nonzero(is_peak)
    return (np.column_stack([columns, rows]) + 0.5) * SPOT_SIZE_PX


def _extract_windows(image: np.ndarray, xy: np.ndarray, size: int) -> np.ndarray:
    """Return the (n, size, size) windows of ``image`` that are centered on the (n, 2) points ``xy``."""
    return sliding_window_view(image, (size, size))[get_grid_indices(xy - size / 2, 1)]


def _create_table(xy: np.ndarray, values: np.ndarray, label: str) -> FindingTable:
    rows = zip(xy.tolist(), sigmoid(values).tolist(), strict=True)
    return FindingTable.from_findings([Finding(x, y, score, label) for (x, y), score in rows])


def _select_separated(groups: FindingTable, separation_px: float) -> FindingTable:
    return groups[suppress_non_maxima(groups.xy, groups.score, separation_px)[:MAX_GROUP_COUNT]]
