"""Merging detected pen marks into a document's regions, without discarding the user's edits."""

from dataclasses import dataclass, replace
from typing import TypedDict

import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.annotations.regions import get_regions, is_region_done
from napari_cervix.annotations.undo_history import Change
from napari_cervix.labels import REGION

MIN_SAME_MARK_OVERLAP = 0.5
"""As a fraction of the smaller area, since the field size may have changed between detections."""
MIN_SAME_REGION_IOU = 0.8


class DetectionRecord(TypedDict):
    """The geometries of an `InkRegion` when it was last merged, as hexadecimal WKB. The keys are stored."""

    mark: str
    placed: str


DETECTION_HISTORY = MetadataKey[dict[str, dict[str, DetectionRecord]]]("marks seen", {})
"""By the id of the inked scan, and then by the id of the region."""


@dataclass(frozen=True)
class InkRegion:
    """The area that one pen mark indicates."""

    kind: str
    inked_geometry: BaseGeometry
    """In level-0 pixels of the inked scan."""
    target_geometry: BaseGeometry
    """In level-0 pixels of the slide that receives the regions, and clipped to it."""

    def to_annotation(self) -> Annotation:
        return Annotation(self.target_geometry, REGION, origin="ink", name=self.kind, author="")


def merge_regions(document: Document, inked_slide_id: str, regions: list[InkRegion]) -> None:
    """Merge the ``regions`` detected on the scan ``inked_slide_id`` into ``document``, as one undo step.

    A pen mark that was detected before updates its region, unless the user has reshaped or deleted that. A region
    whose pen mark is no longer detected is deleted, unless the user has edited it.
    """
    history = document.get_metadata(DETECTION_HISTORY)
    records = dict(history.get(inked_slide_id, {}))
    unrelated_geometries = [region.geometry for region in get_regions(document) if region.id not in records]
    previous_geometries = {region_id: shapely.from_wkb(record["mark"]) for region_id, record in records.items()}
    matched_ids = _match_pen_marks([region.inked_geometry for region in regions], previous_geometries)

    def has_detected_geometry(region_id: str) -> bool:
        return region_id in document and document[region_id].geometry.wkb_hex == records[region_id]["placed"]

    changes: dict[str, Annotation | None] = {}
    for region_id in set(records) - set(matched_ids.values()):
        if not has_detected_geometry(region_id):
            continue
        if not is_region_done(document, document[region_id]) and not document[region_id].note:
            changes[region_id] = None
            del records[region_id]
    for index, region in enumerate(regions):
        if index not in matched_ids:
            if any(compute_iou(region.target_geometry, other) > MIN_SAME_REGION_IOU for other in unrelated_geometries):
                continue
            annotation = region.to_annotation()
        elif has_detected_geometry(matched_ids[index]):
            annotation = replace(document[matched_ids[index]], geometry=region.target_geometry, name=region.kind)
        else:
            continue
        records[annotation.id] = {"mark": region.inked_geometry.wkb_hex, "placed": region.target_geometry.wkb_hex}
        if annotation.id not in document or annotation != document[annotation.id]:
            changes[annotation.id] = annotation
    if changes:
        document.apply_change(Change(changes, {DETECTION_HISTORY.name: history | {inked_slide_id: records}}))


def _match_pen_marks(geometries: list[BaseGeometry], previous_geometries: dict[str, BaseGeometry]) -> dict[int, str]:
    """Return the region id for each index of ``geometries`` that matches a previous detection, best overlap first."""
    candidates = [
        (compute_iou(geometry, previous), index, region_id)
        for index, geometry in enumerate(geometries)
        for region_id, previous in previous_geometries.items()
        if geometry.intersection(previous).area > MIN_SAME_MARK_OVERLAP * min(geometry.area, previous.area)
    ]
    matched_ids: dict[int, str] = {}
    for _, index, region_id in sorted(candidates, reverse=True):
        if index not in matched_ids and region_id not in matched_ids.values():
            matched_ids[index] = region_id
    return matched_ids


def compute_iou(first: BaseGeometry, second: BaseGeometry) -> float:
    return first.intersection(second).area / first.union(second).area
