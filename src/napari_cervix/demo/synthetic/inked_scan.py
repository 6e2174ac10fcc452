"""Simulating a second scan of a physical slide, made before its pen marks were wiped off."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from napari_cervix.demo.synthetic.ndpi_writer import write_ndpi
from napari_cervix.demo.synthetic.pen_marks import BLACK, BLUE, GREEN, InkLayer, PenMark
from napari_cervix.geometry.transforms import create_similarity, create_translation
from napari_cervix.jobs.job import Job
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.warping import read_warped_region

TILE_WIDTH_PX = 1024
EMPTY_INK_LAYER_SIZE_UM = 100
DEMO_MARKS = [
    PenMark("ring", 913, 686, radius=280, color=BLUE, width=100),
    PenMark("open ring", 2121, 1152, radius=280, color=GREEN, width=100),
    PenMark("ring", 1165, 1987, radius=280, color=BLACK, width=100),
]
"""Each encloses an abnormal cell of the demo's slide."""

type SpecimenRenderer = Callable[[np.ndarray, int, int], np.ndarray]
"""Returns RGB uint8 for a matrix from pixels to µm on the physical slide, a width and a height."""


@dataclass(frozen=True)
class ScanParameters:
    """The geometry and the optics of one square scan."""

    size_px: int
    """A multiple of 512."""
    mpp: float
    degrees: float = 0
    offset_um: tuple[float, float] = (0, 0)
    """Of the scan's center from the specimen's."""
    exposure: tuple[float, float, float] = (1, 1, 1)
    blur_um: float = 0

    def compute_pixels_to_um(self, specimen_size_um: float) -> np.ndarray:
        """Return the matrix from the scan's level-0 pixels to µm on a square specimen of ``specimen_size_um``."""
        center_um = np.add(self.offset_um, specimen_size_um / 2)
        centering = create_translation(-self.size_px / 2, -self.size_px / 2)
        return create_translation(*center_um) @ create_similarity(self.mpp, self.degrees) @ centering


def write_scan(
    path: Path, render_specimen: SpecimenRenderer, specimen_size_um: float, scan: ScanParameters, marks: list[PenMark]
) -> Job[None]:
    """Write to ``path`` the NDPI that ``scan`` gives of a square specimen of ``specimen_size_um`` under ``marks``."""
    ink_layer = InkLayer(marks, specimen_size_um if marks else EMPTY_INK_LAYER_SIZE_UM)
    pixels_to_um = scan.compute_pixels_to_um(specimen_size_um)

    def render_tile(left: int, top: int, row_count: int) -> np.ndarray:
        tile_to_um = pixels_to_um @ create_translation(left, top)
        rgb = render_specimen(tile_to_um, min(TILE_WIDTH_PX, scan.size_px - left), row_count)
        rgb = ink_layer.composite_over(rgb, tile_to_um)
        if scan.blur_um:
            rgb = cv2.GaussianBlur(rgb, (0, 0), scan.blur_um / scan.mpp)
        if scan.exposure != (1, 1, 1):
            rgb = cv2.transform(rgb, np.diag(scan.exposure))
        return rgb

    def render_strip(top: int, row_count: int) -> np.ndarray:
        return np.hstack([render_tile(left, top, row_count) for left in range(0, scan.size_px, TILE_WIDTH_PX)])

    segment_width = 512 if scan.size_px % 2048 else 2048
    return write_ndpi(path, scan.size_px, scan.size_px, scan.mpp, render_strip, segment_width=segment_width)


def write_inked_scan(path: Path, clean_slide: Slide, scan: ScanParameters, marks: list[PenMark]) -> Job[np.ndarray]:
    """Rescan the square ``clean_slide`` under ``marks``. Return the true matrix from the new scan to it."""
    um_to_clean = create_similarity(1 / clean_slide.require_mpp())
    specimen_size_um = clean_slide.width * clean_slide.require_mpp()

    def render_specimen(pixels_to_um: np.ndarray, width: int, height: int) -> np.ndarray:
        return read_warped_region(clean_slide, um_to_clean @ pixels_to_um, width, height).rgb

    yield from write_scan(path, render_specimen, specimen_size_um, scan, marks)
    return um_to_clean @ scan.compute_pixels_to_um(specimen_size_um)


def write_demo_inked_scan(path: Path, clean_slide: Slide) -> Job[np.ndarray]:
    """Rescan ``clean_slide`` at half the magnification, rotated and darker, with `DEMO_MARKS`."""
    scan = ScanParameters(
        size_px=clean_slide.width // 2,
        mpp=2 * clean_slide.require_mpp(),
        degrees=2.5,
        offset_um=(60, -40),
        exposure=(0.95, 0.95, 0.92),
    )
    return write_inked_scan(path, clean_slide, scan, DEMO_MARKS)
