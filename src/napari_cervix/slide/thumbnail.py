"""A whole slide as one small white-balanced image, with morphology in µm."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.geometry.rasterization import fill_polygons
from napari_cervix.geometry.shapes import repair_geometry
from napari_cervix.geometry.transforms import create_similarity, transform_geometry
from napari_cervix.imaging.color import apply_white_balance, compute_min_channel
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

TARGET_SIZE_PX = 1200
MPP_RANGE = (4.0, 25.0)
STAIN_THRESHOLD = 225
"""A white-balanced pixel is stained if any channel is below this."""
SIMPLIFICATION_TOLERANCE_PX = 0.7


def choose_thumbnail_mpp(*slides: Slide) -> float:
    """Return a scale at which the smallest of ``slides`` still shows its cells, and none is upsampled or huge."""
    sizes_um = [max(slide.width, slide.height) * slide.require_mpp() for slide in slides]
    target_mpp = max(min(sizes_um) / TARGET_SIZE_PX, max(sizes_um) / TARGET_SIZE_PX / 3)
    return max(float(np.clip(target_mpp, *MPP_RANGE)), *(slide.require_mpp() for slide in slides))


@dataclass(frozen=True)
class Thumbnail:
    resampled: ResampledSlide
    balanced_rgb: np.ndarray
    """(height, width, 3) uint8, in which the background and unreadable pixels are white."""
    has_unreadable_pixels: bool

    @classmethod
    def from_slide(cls, slide: Slide, mpp: float | None = None) -> Thumbnail:
        """Read all of ``slide`` at ``mpp``, by default that of `choose_thumbnail_mpp`."""
        resampled = ResampledSlide.from_mpp(slide, mpp or choose_thumbnail_mpp(slide))
        rgb, unreadable = resampled.read_region(0, 0, resampled.width, resampled.height)
        balanced_rgb = apply_white_balance(rgb, slide.background_color)
        if unreadable is not None:
            balanced_rgb[unreadable] = 255
        return cls(resampled, balanced_rgb, unreadable is not None)

    @property
    def slide(self) -> Slide:
        return self.resampled.slide

    @property
    def mpp(self) -> float:
        return float(self.resampled.mpp)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.resampled.width, self.resampled.height

    @property
    def to_level0(self) -> np.ndarray:
        """The matrix from thumbnail pixels to level-0 pixels."""
        return create_similarity(float(self.resampled.scale))

    @cached_property
    def min_channel(self) -> np.ndarray:
        return compute_min_channel(self.balanced_rgb)

    def create_disk_kernel(self, diameter_um: float) -> np.ndarray:
        """Return a circular structuring element of about ``diameter_um``."""
        size_px = 2 * int(diameter_um / self.mpp / 2) + 1
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size_px, size_px))

    def dilate_mask(self, mask: np.ndarray, radius_um: float) -> np.ndarray:
        """Return the pixels within ``radius_um`` of the boolean ``mask``."""
        if not mask.any():
            return mask
        return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) <= radius_um / self.mpp

    def extract_polygons(self, mask: np.ndarray, min_area_um2: float = 0) -> list[BaseGeometry]:
        """Return the components of the boolean ``mask`` in µm, without components or holes under ``min_area_um2``."""
        contours, hierarchy = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        rings_by_component: dict[int, list[np.ndarray]] = {}
        for index, contour in enumerate(contours):
            *_, parent_index = hierarchy[0, index]
            if len(contour) >= 3 and cv2.contourArea(contour) * self.mpp**2 >= min_area_um2:
                component_index = index if parent_index < 0 else parent_index
                rings_by_component.setdefault(component_index, []).append((contour[:, 0] + 0.5) * self.mpp)
        polygons = []
        for shell, *holes in rings_by_component.values():
            geometry = repair_geometry(shapely.Polygon(shell, holes)).simplify(SIMPLIFICATION_TOLERANCE_PX * self.mpp)
            # A contour passes through the centers of the outermost pixels, half a pixel inside the edge.
            geometry = geometry.buffer(self.mpp / 2, quad_segs=1)
            polygons += [part for part in shapely.get_parts(geometry) if not part.is_empty]
        return polygons

    def rasterize_polygons(self, polygons_um: list[BaseGeometry]) -> np.ndarray:
        """Return ``polygons_um``, which are in µm from the slide's origin, as a boolean mask of the thumbnail."""
        polygons_px = transform_geometry(create_similarity(1 / self.mpp), np.array(polygons_um, object))
        return fill_polygons(polygons_px, self.balanced_rgb.shape[:2])
