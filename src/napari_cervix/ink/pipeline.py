"""The ink job: from an inked scan, and optionally a clean scan of the same physical slide, to regions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from napari_cervix.errors import CervixError
from napari_cervix.geometry.shapes import repair_geometry
from napari_cervix.geometry.transforms import create_similarity, transform_geometry
from napari_cervix.ink.mark_classification import ClassifiedMark, classify_strokes
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.region_merge import InkRegion
from napari_cervix.ink.skeleton_boxes import detect_skeleton_boxes
from napari_cervix.ink.stroke_detection import detect_added_strokes, detect_stroke_candidates, detect_strokes
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.registration.alignment import Alignment
from napari_cervix.registration.pipeline import ScanAligner
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import Thumbnail, choose_thumbnail_mpp

OUTLINE_TOLERANCE_UM = 8


@dataclass(frozen=True)
class InkDetectionResult:
    """Nothing is stored until this is passed to `save_ink_results`."""

    inked_slide: Slide
    clean_slide: Slide | None
    alignment: Alignment | None
    regions: list[InkRegion]
    """From the top of the slide down."""
    off_slide_count: int
    """Pen marks that lie outside the clean scan."""
    corrupt_slide_path: Path | None
    """A scan that could be read only in part, if any."""
    options: InkOptions

    @property
    def target_slide(self) -> Slide:
        """The slide that receives the regions."""
        return self.clean_slide or self.inked_slide

    def format_counts(self) -> str:
        counts = f"Marks found: {len(self.regions)}." if self.regions else "No pen marks were found."
        if self.off_slide_count:
            counts += f" Outside the clean scan, and so left out: {self.off_slide_count}."
        return counts

    def format_summary(self) -> str:
        if self.alignment:
            return f"{self.alignment.format_summary()} {self.format_counts()}"
        return self.format_counts()

    def format_warning(self) -> str:
        """Return a warning if a scan could be read only in part, and otherwise ""."""
        if self.corrupt_slide_path is None:
            return ""
        return f"{self.corrupt_slide_path} is damaged: part of it could not be read, so marks may be missing."


def run_ink_detection(
    inked_slide: Slide,
    clean_slide: Slide | None = None,
    options: InkOptions | None = None,
    landmarks: np.ndarray | None = None,
) -> Job[InkDetectionResult]:
    """Detect the pen marks on ``inked_slide``, and map them to ``clean_slide`` if one is given.

    ``landmarks`` initializes the alignment: (n, 2, 2) pairs of level-0 points, on the inked and on the clean scan.
    """
    options = options or InkOptions()
    thumbnails = yield from _read_thumbnails(inked_slide, clean_slide)
    inked = thumbnails[0]
    clean = thumbnails[1] if clean_slide else None
    yield Progress("Finding ink")
    alignment = None
    if clean:
        alignment = yield from _align_thumbnails(inked, clean, options, landmarks)
        yield Progress("Finding marks")
    marks = _detect_marks(inked, clean, alignment, options)
    if clean and not marks and classify_strokes(clean, detect_strokes(clean), options.field_um):
        raise CervixError(
            f"{inked_slide.path} has no pen marks, but {clean.slide.path} has: give them the other way round."
        )
    matrix = alignment.matrix if alignment else np.eye(3)
    regions = _map_to_target(marks, inked_slide, clean_slide or inked_slide, matrix)
    corrupt_paths = (thumbnail.slide.path for thumbnail in thumbnails if thumbnail.has_unreadable_pixels)
    return InkDetectionResult(
        inked_slide=inked_slide,
        clean_slide=clean_slide,
        alignment=alignment,
        regions=regions,
        off_slide_count=len(marks) - len(regions),
        corrupt_slide_path=next(corrupt_paths, None),
        options=options,
    )


def run_alignment(
    inked_slide: Slide, clean_slide: Slide, options: InkOptions | None = None, landmarks: np.ndarray | None = None
) -> Job[Alignment]:
    """Run only the alignment step of `run_ink_detection`, which describes the parameters."""
    inked, clean = yield from _read_thumbnails(inked_slide, clean_slide)
    return (yield from _align_thumbnails(inked, clean, options or InkOptions(), landmarks))


def _read_thumbnails(inked_slide: Slide, clean_slide: Slide | None) -> Job[list[Thumbnail]]:
    slides = [inked_slide]
    if clean_slide:
        if clean_slide.id == inked_slide.id:
            raise CervixError(
                f"{inked_slide.path} and {clean_slide.path} are the same scan: give the inked one and the clean one."
            )
        slides.append(clean_slide)
    thumbnails = []
    for slide in slides:
        yield Progress(f"Reading {slide.path.name}")
        slide.require_brightfield()
        thumbnails.append(Thumbnail.from_slide(slide, choose_thumbnail_mpp(*slides)))
    return thumbnails


def _align_thumbnails(
    inked: Thumbnail, clean: Thumbnail, options: InkOptions, landmarks: np.ndarray | None
) -> Job[Alignment]:
    aligner = ScanAligner(inked, clean, inked.rasterize_polygons(detect_stroke_candidates(inked)))
    if landmarks is not None:
        return aligner.align_by_landmarks(landmarks)
    if options.method == "paper":
        return aligner.align_as_published()
    return aligner.align_by_features()


def _detect_marks(
    inked: Thumbnail, clean: Thumbnail | None, alignment: Alignment | None, options: InkOptions
) -> list[ClassifiedMark]:
    if options.method == "paper":
        return detect_skeleton_boxes(inked.slide)
    # Subtracting the scans needs an alignment that matched windows have confirmed.
    if clean and alignment and alignment.window_count:
        strokes = detect_added_strokes(inked, clean, alignment.matrix)
    else:
        strokes = detect_strokes(inked)
    return classify_strokes(inked, strokes, options.field_um)


def _map_to_target(
    marks: list[ClassifiedMark], inked_slide: Slide, target_slide: Slide, matrix: np.ndarray
) -> list[InkRegion]:
    um_to_inked = create_similarity(1 / inked_slide.require_mpp())
    target_area = shapely.box(*target_slide.box.bounds)
    regions = []
    for mark in marks:
        # Leave few enough vertices to reshape by hand.
        outline = mark.area.simplify(max(OUTLINE_TOLERANCE_UM, mark.area.length / 2000))
        inked_geometry = transform_geometry(um_to_inked, outline)
        target_geometry = repair_geometry(transform_geometry(matrix, inked_geometry)).intersection(target_area)
        if target_geometry.area:
            regions.append(InkRegion(mark.kind, inked_geometry, target_geometry))
    return sorted(regions, key=lambda region: region.target_geometry.centroid.y)
