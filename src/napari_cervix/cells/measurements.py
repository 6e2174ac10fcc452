"""Segmented cells and their morphometric measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.geometry.rasterization import rasterize_geometry
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

SEGMENTATION_MPP = 0.456
MEASUREMENT_NAMES = {
    "nucleus_area_um2": "Nucleus: Area µm^2",
    "cell_area_um2": "Cell: Area µm^2",
    "nc_ratio": "Nucleus/Cell area ratio",
    "relative_nucleus_area": "Nucleus: Area / intermediate nucleus",
    "roundness": "Nucleus: Circularity",
    "optical_density": "Nucleus: OD mean",
}
"""The name of each measurement in QuPath, by its column name."""
MAX_NUCLEUS_SIZE_UM = 500
"""The pixels of a larger annotated nucleus are not read, which bounds time and memory."""
_DISPLAY_FORMATS = {
    "nucleus_area_um2": "Nucleus {:.0f} µm²",
    "cell_area_um2": "Cell {:.0f} µm²",
    "nc_ratio": "N:C {:.2f}",
    "relative_nucleus_area": "{:.1f} × intermediate",
    "roundness": "Roundness {:.2f}",
    "optical_density": "OD {:.2f}",
}
_DECADIC_DENSITY_BY_INTENSITY = -np.log10(np.arange(256).clip(1) / 255)

type Measurements = dict[str, np.ndarray]
"""An (n,) array for each column of `MEASUREMENT_NAMES`, with NaN for what cannot be measured."""


@dataclass(frozen=True)
class Cells:
    """Three (n,) arrays. Geometry is in level-0 pixels, and a nucleus may be None."""

    outlines: np.ndarray
    nuclei: np.ndarray
    optical_densities: np.ndarray

    @classmethod
    def create_empty(cls) -> Cells:
        return cls(np.empty(0, object), np.empty(0, object), np.empty(0))

    @classmethod
    def from_annotations(cls, slide: Slide, annotations: Sequence[Annotation]) -> Cells:
        """Return a cell for each of ``annotations``, with its optical density read in its own plane of ``slide``."""
        outlines = np.array([annotation.geometry for annotation in annotations], object)
        nuclei = np.array([annotation.nucleus for annotation in annotations], object)
        optical_densities = [
            _read_optical_density(slide.select_plane(annotation.plane), annotation.nucleus)
            for annotation in annotations
        ]
        return cls(outlines, nuclei, np.array(optical_densities))

    def __len__(self) -> int:
        return len(self.outlines)

    @property
    def centers(self) -> np.ndarray:
        """The (n, 2) centroids of the nuclei. Every cell must have a nucleus."""
        return shapely.get_coordinates(shapely.centroid(self.nuclei))

    def select(self, selection: np.ndarray | list[int]) -> Cells:
        """Return the cells at ``selection``, which is a Boolean mask or a list of indices."""
        return Cells(self.outlines[selection], self.nuclei[selection], self.optical_densities[selection])

    def select_covering(self, point: shapely.Point) -> Cells:
        """Return the cell that covers ``point``, if any. Of overlapping cells, the one with the nearest nucleus."""
        covering_cells = self.select(shapely.intersects(self.outlines, point))
        return covering_cells.select(shapely.distance(covering_cells.nuclei, point).argsort()[:1])

    def measure(self, mpp: float, reference_area_um2: float | None) -> Measurements:
        """Measure the cells at ``mpp`` µm per level-0 pixel, and their nuclei relative to ``reference_area_um2``."""
        nucleus_areas_px = _compute_positive_areas(self.nuclei)
        cell_areas_px = _compute_positive_areas(self.outlines)
        return {
            "nucleus_area_um2": nucleus_areas_px * mpp**2,
            "cell_area_um2": cell_areas_px * mpp**2,
            "nc_ratio": nucleus_areas_px / cell_areas_px,
            "relative_nucleus_area": nucleus_areas_px * mpp**2 / (reference_area_um2 or np.nan),
            "roundness": 4 * np.pi * nucleus_areas_px / shapely.length(self.nuclei) ** 2,
            "optical_density": self.optical_densities,
        }


def measure_optical_density(balanced_rgb: np.ndarray, nucleus: BaseGeometry) -> float:
    """Return the mean of log10(background / intensity) over the three channels and the pixels of ``nucleus``.

    ``balanced_rgb`` is white-balanced, and ``nucleus`` is in its pixels. The result is NaN if it covers no pixel.
    """
    left, top, right, bottom = (max(0, int(bound)) for bound in nucleus.bounds)
    crop = balanced_rgb[top : bottom + 1, left : right + 1]
    nucleus_pixels = crop[rasterize_geometry(nucleus, (left, top), crop.shape[:2])]
    if not len(nucleus_pixels):
        return np.nan
    return float(_DECADIC_DENSITY_BY_INTENSITY[nucleus_pixels].mean())


def format_measurements(measurements: Measurements, index: int = 0) -> str:
    """Return the finite ``measurements`` of the cell at ``index`` as text that wraps only between measurements."""
    texts = [
        display_format.format(measurements[name][index])
        for name, display_format in _DISPLAY_FORMATS.items()
        if np.isfinite(measurements[name][index])
    ]
    return " · ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts)


def _compute_positive_areas(geometries: np.ndarray) -> np.ndarray:
    areas = shapely.area(geometries)
    return np.where(areas > 0, areas, np.nan)


def _read_optical_density(slide: Slide, nucleus: BaseGeometry | None) -> float:
    resampled = ResampledSlide.from_mpp(slide, SEGMENTATION_MPP)
    if nucleus is None or not nucleus.area:
        return np.nan
    scale = float(resampled.scale)
    top_left, bottom_right = np.reshape(nucleus.bounds, (2, 2)) // scale
    if (bottom_right - top_left).max() * SEGMENTATION_MPP > MAX_NUCLEUS_SIZE_UM:
        return np.nan
    rgb, unreadable = resampled.read_region(*map(int, top_left), *map(int, bottom_right - top_left + 1))
    if unreadable is not None:
        return np.nan
    local_nucleus = shapely.transform(nucleus, lambda xy: xy / scale - top_left)
    return measure_optical_density(apply_white_balance(rgb, slide.background_color), local_nucleus)
