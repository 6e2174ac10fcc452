"""Two scans of one physical slide: recording the pair, and transferring annotations between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.metadata import SAME_SLIDE_IDS, MetadataKey
from napari_cervix.errors import CervixError
from napari_cervix.geometry.shapes import repair_geometry
from napari_cervix.geometry.transforms import transform_geometry
from napari_cervix.io.records import dump_record, parse_record
from napari_cervix.registration.alignment import Alignment
from napari_cervix.slide.slide import Slide

PAIRED_SCAN = MetadataKey[dict[str, Any]]("twin", {})


@dataclass(frozen=True)
class PairedScan:
    """The other scan of a pair, as recorded in one scan's metadata."""

    slide_id: Annotated[str, Field(alias="id")]
    path: str
    mpp: float
    is_inked: Annotated[bool, Field(alias="inked")]
    matrix: Annotated[list[list[float]], Field(alias="to_here")]
    """From the other scan's level-0 pixels to those of the scan that holds this record."""
    description: Annotated[str, Field(alias="about")]

    @property
    def filename(self) -> str:
        """The last component of ``path``, whichever operating system wrote it."""
        return PureWindowsPath(self.path).name

    def open_slide(self, partner_slide: Slide) -> Slide:
        """Open this scan. It is sought next to ``partner_slide`` first, since directories are moved as a whole."""
        for path in filter(Path.is_file, (partner_slide.path.with_name(self.filename), Path(self.path))):
            slide = Slide(path, fallback_mpp=self.mpp)
            if slide.id == self.slide_id:
                return slide
            slide.close()
        raise CervixError(f"{self.path}, the other scan of this glass, has been moved or replaced: add it again.")


@dataclass(frozen=True)
class TransferResult:
    slide_name: str
    added_count: int
    duplicate_count: int

    def format_summary(self) -> str:
        summary = f"Annotations transferred to {self.slide_name}: {self.added_count}."
        if self.duplicate_count:
            summary += f" Already there: {self.duplicate_count}."
        return summary


def get_paired_scan(document: Document) -> PairedScan | None:
    record = document.get_metadata(PAIRED_SCAN)
    return parse_record(record, PairedScan) if record else None


def pair_scans(inked_document: Document, clean_document: Document, alignment: Alignment) -> None:
    """Record each scan, and ``alignment``, in the metadata of the other."""
    same_slide_ids = sorted(inked_document.same_slide_ids | clean_document.same_slide_ids)
    for document, other_document, matrix in (
        (inked_document, clean_document, np.linalg.inv(alignment.matrix)),
        (clean_document, inked_document, alignment.matrix),
    ):
        other_slide = other_document.slide
        paired_scan = PairedScan(
            slide_id=other_slide.id,
            path=str(other_slide.path.absolute()),
            mpp=other_slide.require_mpp(),
            is_inked=other_document is inked_document,
            matrix=matrix.tolist(),
            description=alignment.format_summary(),
        )
        # The ids go first, since they keep the two scans in one data split even if the second write fails.
        document.set_metadata(SAME_SLIDE_IDS, same_slide_ids)
        document.set_metadata(PAIRED_SCAN, dump_record(paired_scan))


def transfer_annotations(
    annotations: Iterable[Annotation],
    source_slide: Slide,
    matrix: np.ndarray,
    target_slide: Slide,
    detect_ink: Callable[[Slide], BaseGeometry],
) -> list[Annotation]:
    """Return ``annotations`` mapped by ``matrix`` from ``source_slide`` to ``target_slide``, with the same ids.

    Regions, and annotations outside ``target_slide``, are omitted. ``detect_ink`` returns the area of a slide that ink
    hides, which is subtracted from reviewed areas.
    """
    target_area = shapely.box(*target_slide.box.bounds)
    ink_area = None
    transferred = []
    for annotation in annotations:
        geometry = annotation.geometry
        if annotation.kind == "reviewed area":
            # Nobody has reviewed what the source scan does not show.
            if ink_area is None:
                ink_area = detect_ink(source_slide)
            geometry = geometry.intersection(shapely.box(*source_slide.box.bounds)).difference(ink_area)
        geometry, nucleus = transform_geometry(matrix, np.array([geometry, annotation.nucleus]))
        if annotation.kind != "region" and geometry.intersects(target_area):
            # A rotated box is no longer axis-aligned, and the focal planes of two scans do not correspond.
            transferred.append(
                replace(annotation, geometry=repair_geometry(geometry), nucleus=nucleus, shape_type="free", plane=0)
            )
    return transferred


def add_transferred_annotations(document: Document, annotations: list[Annotation]) -> TransferResult:
    """Add, as one undo step, the ``annotations`` that have not been transferred before in either direction."""
    added = [annotation for annotation in annotations if annotation.id not in document]
    document.put(added)
    return TransferResult(document.slide.path.name, len(added), len(annotations) - len(added))
