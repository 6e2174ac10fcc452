"""Reading a laboratory's slides for adaptation: their decisions, and the findings of the negative ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.datasets.splits.groups import SlideOrigin, compute_group_keys, find_rescans
from napari_cervix.errors import CervixError
from napari_cervix.evaluation.slide_screening import find_stored_run, iter_documents, screen_without_storing
from napari_cervix.geometry.box import Box
from napari_cervix.inference.screener_session import ScreenerSession
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.directory import Model
from napari_cervix.options import Device
from napari_cervix.screening.runs import Run
from napari_cervix.slide.discovery import find_slides
from napari_cervix.slide.scale_arguments import ScaleArguments
from napari_cervix.slide.slide import Slide
from napari_cervix.training.adaptation.decisions import (
    Decisions,
    find_reviewed_area,
    read_decisions,
    select_reviewed_findings,
)
from napari_cervix.training.errors import InsufficientDecisionsError


@dataclass(frozen=True)
class AdaptationData:
    """Of several scans of one physical slide, it has only the one with the most decisions."""

    decisions: Decisions
    groups_by_slide_id: dict[str, str]
    """Equal for the slides of one patient."""
    scan_ids: frozenset[str]
    """Of the slides with decisions, and of their other scans."""
    negative_paths: list[Path]
    is_synthetic: bool

    @property
    def group_keys(self) -> np.ndarray:
        """The group of each decision."""
        return np.array([self.groups_by_slide_id[slide_id] for slide_id in self.decisions.slide_ids], str)


@dataclass(frozen=True)
class _SlideData:
    path: Path
    origin: SlideOrigin
    decisions: Decisions
    is_negative: bool
    is_synthetic: bool


def read_adaptation_data(
    data_paths: Sequence[Path], scale: ScaleArguments, model: Model, session: ScreenerSession, device: Device
) -> Job[AdaptationData]:
    """Read the annotated and the negative slides at ``data_paths``. ``session`` is that of the two-stage ``model``."""
    listing = find_slides(data_paths)
    for excluded_path in listing.excluded:
        yield Progress(str(excluded_path))
    slides_by_id: dict[str, _SlideData] = {}
    for document in iter_documents(listing.slide_paths, scale):
        slide = document.slide
        yield Progress(describe_other_work(slide) or f"Reading {slide.path.name}")
        if not len(document) and not document.is_negative:
            continue
        if slide.id in slides_by_id:
            raise CervixError(f"{slide.path} is a copy of another of the slides, and both are annotated: give one.")
        benign_xy = np.empty((0, 2))
        reviewed_area = find_reviewed_area(document)
        if reviewed_area.area and not document.is_negative:
            run = yield from load_or_screen(slide, model, device, Box.from_bounds(*reviewed_area.bounds))
            benign_xy = select_reviewed_findings(document, run.finding_table)
        decisions = yield from read_decisions(document, session, benign_xy)
        origin = SlideOrigin.from_document(document)
        slides_by_id[slide.id] = _SlideData(slide.path, origin, decisions, document.is_negative, slide.is_synthetic)
    if not slides_by_id:
        raise InsufficientDecisionsError(f"{data_paths[0]} has no labelled cells and no slide that is marked negative.")
    return _merge_slides(slides_by_id)


def load_or_screen(slide: Slide, model: Model, device: Device, region: Box | None = None) -> Job[Run]:
    """Return a run of ``slide``, or at least of its ``region``, with the candidates and embeddings of ``model``."""
    run = find_stored_run(slide, lambda summary: summary.embedding_id == model.embedding_id)
    return run or (yield from screen_without_storing(slide, model, device, region))


def _merge_slides(slides_by_id: dict[str, _SlideData]) -> AdaptationData:
    all_slides = list(slides_by_id.values())
    origins = [slide.origin for slide in all_slides]
    rescan_flags = find_rescans(origins, [len(slide.decisions) for slide in all_slides])
    slides = [slide for slide, is_rescan in zip(all_slides, rescan_flags, strict=True) if not is_rescan]
    return AdaptationData(
        decisions=Decisions.concatenate([slide.decisions for slide in slides]),
        groups_by_slide_id=dict(zip(slides_by_id, compute_group_keys(origins), strict=True)),
        scan_ids=frozenset(scan_id for slide in slides if len(slide.decisions) for scan_id in slide.origin.scan_ids),
        negative_paths=[slide.path for slide in slides if slide.is_negative],
        is_synthetic=any(slide.is_synthetic for slide in slides),
    )
