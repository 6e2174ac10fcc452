"""A slide's regions: areas to examine, stored as annotations. A region implies no label for the cells in it."""

import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.metadata import MetadataKey
from napari_cervix.annotations.undo_history import Change

DONE_REGION_IDS = MetadataKey[list[str]]("regions done", [])
REGION_MARGIN_UM = 150
"""A pen stroke may overlap the cell that it points to."""


def get_regions(document: Document) -> list[Annotation]:
    """Return the regions of ``document`` from the top of the slide down, an order that an undo does not change."""
    regions = (annotation for annotation in document if annotation.kind == "region")
    return sorted(regions, key=lambda region: region.geometry.centroid.coords[0][::-1])


def compute_region_coverage(document: Document) -> BaseGeometry:
    """Return the area, in level-0 pixels, that a job limited to the regions of ``document`` processes."""
    regions = shapely.union_all([region.geometry for region in get_regions(document)])
    return regions.buffer(REGION_MARGIN_UM / document.slide.require_mpp(), quad_segs=4)


def is_region_done(document: Document, region: Annotation) -> bool:
    return region.id in document.get_metadata(DONE_REGION_IDS)


def set_region_done(document: Document, region: Annotation, is_done: bool) -> None:
    """Record whether the user has finished examining ``region``, as one undo step."""
    done_ids = [region_id for region_id in document.get_metadata(DONE_REGION_IDS) if region_id != region.id]
    if is_done:
        done_ids.append(region.id)
    document.apply_change(Change(metadata={DONE_REGION_IDS.name: done_ids}))
