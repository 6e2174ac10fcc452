"""A laboratory's labeled cells, with the features on which the head of a two-stage screener scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import batched

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.special import logit

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.detection.from_slides import EXCLUSION_RADIUS_UM, locate_nucleus
from napari_cervix.datasets.detection.sample import SAMPLE_MPP
from napari_cervix.datasets.splits.groups import label_components
from napari_cervix.datasets.taxonomy import GRADES_BY_LABEL, HIGH_GRADE
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.screening.decisions import SAME_NUCLEUS_DISTANCE_UM
from napari_cervix.screening.findings import FindingTable
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

POINTS_PER_TASK = 16
NUCLEUS_SEARCH_SIZE_PX = 256
"""The square, at `SAMPLE_MPP`, in which the nucleus of an outline without one is located."""
MAX_REVIEWED_FINDINGS = 30
"""Of one slide's reviewed areas: about as many as its gallery shows."""
NEIGHBORHOOD_RADIUS_UM = 44.0
"""The size of the classifier's crop. Cells that are closer share pixels, so they are held out together."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """Columns with one row for each labeled cell."""

    embeddings: np.ndarray
    detector_logits: np.ndarray
    is_candidate: np.ndarray
    """Whether the first stage proposes the cell. Otherwise no head can make it a finding."""
    is_abnormal: np.ndarray
    is_high_grade: np.ndarray
    slide_ids: np.ndarray
    neighborhood_keys: np.ndarray
    """Equal for the cells of one slide that a chain of distances within `NEIGHBORHOOD_RADIUS_UM` links."""

    @classmethod
    def concatenate(cls, parts: Sequence[Decisions]) -> Decisions:
        """Return the rows of all ``parts``, of which there is at least one."""
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.is_abnormal.any() and not self.is_abnormal.all())

    def __len__(self) -> int:
        return len(self.is_abnormal)

    def select(self, rows: np.ndarray) -> Decisions:
        """Return the ``rows``, given as a boolean mask or as indices."""
        return Decisions(**{name: column[rows] for name, column in vars(self).items()})


def read_decisions(document: Document, session: ScreenerSession, benign_xy: np.ndarray) -> Job[Decisions]:
    """Embed the normal and abnormal cells of ``document`` and the further level-0 points ``benign_xy``.

    A nucleus with several labels counts once, or not at all if they disagree. Unreadable cells are omitted.
    """
    slide = document.slide.select_plane(None)
    slide_area = shapely.box(*slide.box.bounds)
    cells = [cell for cell in document if cell.category in ("abnormal", "normal") and slide_area.covers(cell.center)]
    cell_points = []
    for cell in cells:
        cell_points.append(_locate_cell(cell, slide))
        yield Progress(f"Reading {slide.path.name}")
    xy = np.vstack([*cell_points, benign_xy])
    padding = (0, len(benign_xy))
    is_abnormal = np.pad(np.array([cell.category == "abnormal" for cell in cells], bool), padding)
    is_high_grade = np.pad(np.array([GRADES_BY_LABEL.get(cell.label) == HIGH_GRADE for cell in cells], bool), padding)

    xy_um = xy * slide.require_mpp()
    rows = _select_consistent_rows(xy_um, is_abnormal)
    batches = [xy[list(batch)] for batch in batched(rows, POINTS_PER_TASK, strict=False)] or [xy[rows]]
    parts = []
    for part in map_in_threads(lambda points: session.score_slide_points(slide, points), batches):
        parts.append(part)
        yield Progress(f"Reading {slide.path.name}", len(parts), len(batches))
    detector_logits = np.concatenate([part.abnormal_logit for part in parts])
    min_logit = logit(session.require_candidate_scorer().settings.candidate_floor)
    neighborhoods = _link_nearby_points(xy_um[rows], NEIGHBORHOOD_RADIUS_UM)
    decisions = Decisions(
        embeddings=np.concatenate([part.embeddings for part in parts]),
        detector_logits=np.maximum(detector_logits, min_logit),
        is_candidate=detector_logits >= min_logit,
        is_abnormal=is_abnormal[rows],
        is_high_grade=is_high_grade[rows],
        slide_ids=np.full(len(rows), slide.id),
        neighborhood_keys=np.array([f"{slide.id}/{index}" for index in neighborhoods], str),
    )
    return decisions.select(np.isfinite(np.concatenate([part.score for part in parts])))


def find_reviewed_area(document: Document) -> shapely.Geometry:
    """Return the part of the slide of ``document`` in which every abnormal cell is annotated. It may be empty."""
    reviewed_area = shapely.union_all([item.geometry for item in document if item.category == "reviewed"])
    return reviewed_area.intersection(shapely.box(*document.slide.box.bounds))


def select_reviewed_findings(document: Document, findings: FindingTable) -> np.ndarray:
    """Return the level-0 (n, 2) positions of the top ``findings`` in reviewed areas that are near no annotated cell."""
    xy = findings.xy[shapely.contains_xy(find_reviewed_area(document), findings.xy)]
    cell_tree = shapely.STRtree([annotation.geometry for annotation in document if annotation.kind == "cell"])
    radius_px = EXCLUSION_RADIUS_UM / document.slide.require_mpp()
    annotated_rows, _ = cell_tree.query(shapely.points(xy), "dwithin", radius_px)
    return np.delete(xy, annotated_rows, axis=0)[:MAX_REVIEWED_FINDINGS]


def _locate_cell(cell: Annotation, slide: Slide) -> np.ndarray:
    """Return the level-0 x and y of the nucleus of ``cell``."""
    center = shapely.get_coordinates(cell.center)[0]
    if cell.nucleus or not cell.geometry.area:
        return center
    resampled = ResampledSlide.create_for_analysis(slide, SAMPLE_MPP)
    scale = float(resampled.scale)
    origin = np.round(center / scale - NUCLEUS_SEARCH_SIZE_PX / 2).astype(int)
    left, top = origin.tolist()
    rgb = resampled.read_region(left, top, NUCLEUS_SEARCH_SIZE_PX, NUCLEUS_SEARCH_SIZE_PX).rgb
    outline = shapely.transform(cell.geometry, lambda xy: xy / scale - origin)
    return (locate_nucleus(outline, rgb) + origin) * scale


def _select_consistent_rows(xy_um: np.ndarray, is_abnormal: np.ndarray) -> np.ndarray:
    """Return the first row of each nucleus whose rows agree in ``is_abnormal``."""
    nucleus_indices = _link_nearby_points(xy_um, SAME_NUCLEUS_DISTANCE_UM)
    _, first_rows, row_counts = np.unique(nucleus_indices, return_index=True, return_counts=True)
    abnormal_counts = np.bincount(nucleus_indices, is_abnormal)
    return first_rows[(abnormal_counts == 0) | (abnormal_counts == row_counts)]


def _link_nearby_points(xy_um: np.ndarray, radius_um: float) -> np.ndarray:
    first_rows, second_rows = KDTree(xy_um).query_pairs(radius_um, output_type="ndarray").T
    return label_components(len(xy_um), first_rows, second_rows)
