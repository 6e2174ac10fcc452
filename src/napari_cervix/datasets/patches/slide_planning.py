"""Planning the patches of one slide. This job may run on a cluster worker."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.annotations.regions import get_regions
from napari_cervix.datasets.patches.annotated_grid import AnnotatedGrid
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.plan import PlannedSlide
from napari_cervix.datasets.patches.record import SlideDiagnosis
from napari_cervix.datasets.patches.sampling import SAMPLING_RULES, PatchSelection
from napari_cervix.datasets.splits.groups import SlideOrigin
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.labels import get_label
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.window_grid import WindowGrid


class SlidePlan(NamedTuple):
    slide: PlannedSlide
    selection: PatchSelection
    planes: np.ndarray
    notes: list[str]
    other_work_warning: str


class SkippedSlide(NamedTuple):
    reason: str
    other_work_warning: str


def plan_slide(
    slide_path: Path, options: PatchOptions, mpp: float | None, fallback_mpp: float | None
) -> Job[SlidePlan | SkippedSlide]:
    """Select the patches of ``slide_path``. Return `SkippedSlide` if it has no annotations or no required regions.

    ``mpp`` overrides the slide's scale, and ``fallback_mpp`` supplies a missing one.
    """
    name = slide_path.name
    yield Progress(f"Opening {name}")
    with Slide(slide_path, mpp, fallback_mpp=fallback_mpp) as slide:
        document = Document(slide)
        other_work_warning = describe_other_work(slide)
        if not len(document) and not document.is_negative:
            return SkippedSlide(f"{name} has no annotations and gives no patches.", other_work_warning)
        if options.within == "regions" and not get_regions(document):
            return SkippedSlide(f"{name} has no regions and gives no patches.", other_work_warning)
        resampled = ResampledSlide.create_for_analysis(slide, options.patch_mpp)
        annotated = AnnotatedGrid(document, WindowGrid(resampled, options.size_px), options)
        selection = yield from SAMPLING_RULES[options.rule](annotated, options)
        if options.rule == "cells":
            planes = np.array([slide.clamp_plane(cell.plane) for cell in selection.cells], int)
            point_count = len(annotated.abnormal_cells) + len(annotated.normal_cells) - len(selection.corners)
        else:
            planes = annotated.select_planes(selection.corners, selection.is_abnormal)
            point_count = 0
        planned_slide = PlannedSlide(
            path=slide_path,
            mpp=slide.require_mpp(),
            id=slide.id,
            patient=document.patient_id,
            scale=annotated.scale,
            is_synthetic=slide.is_synthetic,
            is_icc_applied=slide.reader.icc_transform is not None,
            origin=SlideOrigin.from_document(document),
            diagnosis=_derive_diagnosis(document, annotated),
            plane_count=len(slide.planes),
        )
    excluded_counts = {
        f"Annotations off the edge of {name}, and so not used": annotated.off_slide_count,
        f"Cells of {name} left out for having no outline": point_count,
        f"Patches left out of {name} as unreadable": selection.unreadable_count,
    }
    notes = [f"{description}: {count}." for description, count in excluded_counts.items() if count]
    return SlidePlan(planned_slide, selection, planes, notes, other_work_warning)


def _derive_diagnosis(document: Document, annotated: AnnotatedGrid) -> SlideDiagnosis:
    if len(annotated.abnormal_cells) or get_label(document.training_diagnosis).category == "abnormal":
        return "abnormal"
    return "normal" if document.is_negative else ""
