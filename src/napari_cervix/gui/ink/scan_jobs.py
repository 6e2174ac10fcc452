"""The Ink tab's jobs. Each opens its own slides, so that it continues when the window opens another slide."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.region_export import export_region_crops
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.pipeline import InkDetectionResult, run_ink_detection
from napari_cervix.ink.stroke_detection import detect_ink_area
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.registration.scan_pairs import transfer_annotations
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import Thumbnail, choose_thumbnail_mpp


@dataclass(frozen=True)
class ScanReference:
    """What is needed to open a scan again."""

    path: Path
    mpp: float | None = None

    @classmethod
    def from_slide(cls, slide: Slide) -> ScanReference:
        """Refer to the file and scale of ``slide``."""
        return cls(slide.path, slide.mpp)

    def open_slide(self) -> Slide:
        """Open a new handle on the scan."""
        return Slide(self.path, self.mpp)


@dataclass(frozen=True)
class ScanPair:
    """The two scans of one physical slide."""

    inked: ScanReference
    clean: ScanReference

    @classmethod
    def from_scans(cls, scan: ScanReference, other_scan: ScanReference, is_other_inked: bool) -> ScanPair:
        """Pair ``scan`` with ``other_scan``, which is the inked one if ``is_other_inked``."""
        if is_other_inked:
            return cls(inked=other_scan, clean=scan)
        return cls(inked=scan, clean=other_scan)


def detect_ink(
    inked_scan: ScanReference, clean_scan: ScanReference | None, options: InkOptions, landmarks: np.ndarray | None
) -> Job[InkDetectionResult]:
    """Run `run_ink_detection` on ``inked_scan`` and ``clean_scan``, with ``options`` and ``landmarks``."""
    with (
        inked_scan.open_slide() as inked_slide,
        clean_scan.open_slide() if clean_scan else nullcontext() as clean_slide,
    ):
        return (yield from run_ink_detection(inked_slide, clean_slide, options, landmarks))


def read_thumbnails(pair: ScanPair) -> Job[tuple[Thumbnail, Thumbnail]]:
    """Return the thumbnails of the inked and the clean scan of ``pair``, at one scale."""
    yield Progress("Reading the scans")
    with pair.inked.open_slide() as inked_slide, pair.clean.open_slide() as clean_slide:
        mpp = choose_thumbnail_mpp(inked_slide, clean_slide)
        return Thumbnail.from_slide(inked_slide, mpp), Thumbnail.from_slide(clean_slide, mpp)


def map_annotations(
    source_scan: ScanReference, target_scan: ScanReference, matrix: np.ndarray
) -> Job[tuple[Slide, list[Annotation]]]:
    """Return the slide of ``target_scan``, and ``source_scan``'s annotations mapped onto it by the 3x3 ``matrix``."""
    yield Progress("Copying annotations")
    with source_scan.open_slide() as source_slide, target_scan.open_slide() as target_slide:
        document = Document(source_slide)
        return target_slide, transfer_annotations(document, source_slide, matrix, target_slide, detect_ink_area)


def crop_regions(scan: ScanReference, regions: list[Annotation], mpp: float, output_directory: Path) -> Job[int]:
    """Write an image of each of ``regions`` of ``scan`` at ``mpp`` to ``output_directory``, and return their count."""
    with scan.open_slide() as slide:
        return (yield from export_region_crops(slide, regions, mpp, output_directory))
