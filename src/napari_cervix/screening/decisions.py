"""A reviewer's decision on a finding, which is stored as an annotation."""

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.geometry.box import Box
from napari_cervix.screening.findings import Finding

SAME_NUCLEUS_DISTANCE_UM = 3.5
"""A point annotation within this distance of a finding is on the same nucleus."""


def find_decision(finding: Finding, document: Document) -> Annotation | None:
    """Return the cell annotation of ``document`` that decides ``finding``, whichever run it was made in.

    That is the point or the nucleus at the finding's position, or else the smallest outline that contains it.
    """
    point = shapely.Point(finding.x, finding.y)
    max_distance_px = SAME_NUCLEUS_DISTANCE_UM / document.slide.require_mpp()

    def is_match(annotation: Annotation) -> bool:
        anchor = annotation.anchor_geometry
        tolerance_px = 0 if anchor.area else max_distance_px
        return annotation.kind == "cell" and point.distance(anchor) <= tolerance_px

    def get_sort_key(annotation: Annotation) -> tuple[float, float]:
        return annotation.anchor_geometry.area, point.distance(annotation.anchor_geometry)

    nearby_ids, _ = document.index.query(Box(finding.x, finding.y, 0, 0).expand(max_distance_px))
    matches = filter(is_match, (document[annotation_id] for annotation_id in nearby_ids))
    return min(matches, key=get_sort_key, default=None)


def create_decision(finding: Finding, label: str, document: Document) -> Annotation:
    """Return the annotation that gives ``finding`` the ``label``, without adding it to ``document``.

    An existing point or cell is relabeled. An outline without a nucleus may contain other cells, so it is not.
    """
    existing = find_decision(finding, document)
    if existing and (existing.nucleus or existing.geometry.geom_type == "Point"):
        return existing.replace_label(label)
    return Annotation(shapely.Point(finding.x, finding.y), label, plane=finding.plane, origin="model")
