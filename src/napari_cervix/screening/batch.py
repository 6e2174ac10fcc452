"""Screening a batch of slides, and skipping those that are already done."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from napari_cervix.annotations.other_locations import describe_other_work
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.jobs.cluster import BatchRunner, Cluster, Outcome, SlideTask
from napari_cervix.jobs.job import Cancelled, Job
from napari_cervix.models.directory import BUNDLED_MODEL_DIRECTORY, Model, load_model
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import count_screened_planes, require_screening_model, run_screening
from napari_cervix.screening.run_output import find_run_directories, has_modified_findings
from napari_cervix.screening.runs import (
    FEATURES_FILENAME,
    HEATMAP_FILENAME,
    REPORT_FILENAME,
    list_stored_runs,
    read_run_record,
)
from napari_cervix.screening.slide_status import SlideStatus, read_slide_status, select_worklist_run
from napari_cervix.slide.slide import Slide
from napari_cervix.storage.work_directory import requires_local_execution

logger = logging.getLogger(__name__)

UNCOMPARED_OPTIONS = ("device", "focus")
"""The device does not change the result, and the focus is compared by its effect, the plane count."""


@dataclass(frozen=True)
class BatchRequest:
    """How each slide of a batch is screened."""

    model_directory: Path | None = None
    """None for the bundled screener, of which each worker has its own copy."""
    options: ScreenOptions = ScreenOptions()
    output_directory: Path | None = None
    region: Box | None = None
    mpp: float | None = None
    """Overrides the stated scale, so it is for a single slide."""
    force: bool = False
    """Whether to screen a slide that already has an equivalent run."""
    fallback_mpp: float | None = None
    """The scale of the slides that state none."""
    updates_worklist: bool = False
    """Whether a slide is done only if the run that the worklist shows matches, and not an older one."""


def run_batch_screening(
    slide_paths: Sequence[Path],
    request: BatchRequest,
    cluster: Cluster = Cluster(),
    on_slide: Callable[[SlideStatus], object] = lambda _: None,
) -> Job[list[SlideStatus]]:
    """Screen ``slide_paths`` on ``cluster`` as ``request`` says, and return a status for each.

    ``on_slide`` is called with each status when it is known. Cancelling leaves the remaining slides "not screened".
    """
    require_screening_model(load_model(request.model_directory or BUNDLED_MODEL_DIRECTORY))
    statuses = [SlideStatus(path) for path in slide_paths]

    def record_outcome(index: int, outcome: Outcome[SlideStatus]) -> None:
        if isinstance(outcome, CervixError):
            statuses[index] = SlideStatus.from_error(slide_paths[index], outcome)
        else:
            statuses[index] = replace(outcome, path=slide_paths[index])
        on_slide(statuses[index])

    is_local = partial(requires_local_execution, will_write=request.output_directory is None)
    with suppress(Cancelled), closing(BatchRunner(cluster, len(slide_paths))) as runner:
        yield from runner.run_tasks(_create_tasks(slide_paths, request), record_outcome, is_local)
    return statuses


def _create_tasks(slide_paths: Sequence[Path], request: BatchRequest) -> list[SlideTask[SlideStatus]]:
    # A worker has another working directory.
    request = replace(
        request,
        model_directory=request.model_directory and request.model_directory.absolute(),
        output_directory=request.output_directory and request.output_directory.absolute(),
    )
    first_path_by_stem: dict[str, Path] = {}
    tasks: list[SlideTask[SlideStatus]] = []
    for path in slide_paths:
        has_stem_collision = first_path_by_stem.setdefault(path.stem.casefold(), path) != path
        tasks.append((path, partial(_screen_slide, path.absolute(), request, has_stem_collision)))
    return tasks


def _screen_slide(path: Path, request: BatchRequest, has_stem_collision: bool) -> Job[SlideStatus]:
    model = load_model(request.model_directory or BUNDLED_MODEL_DIRECTORY)
    with Slide(path, request.mpp, fallback_mpp=request.fallback_mpp) as slide:
        for directory in _find_reusable_runs(slide, request):
            with suppress(CervixError):
                if _is_equivalent_run(directory, slide, model, request):
                    logger.info("Reusing an equivalent run of slide %s", slide.id)
                    return replace(read_slide_status(slide, directory), is_reused=True)
        run = yield from run_screening(
            slide,
            model,
            request.options,
            output_directory=request.output_directory,
            region=request.region,
            has_stem_collision=has_stem_collision,
        )
        status = read_slide_status(slide, run.directory)
        notices = filter(None, (*run.notices, describe_other_work(slide)))
        return replace(status, warnings=(*status.warnings, *notices))


def _find_reusable_runs(slide: Slide, request: BatchRequest) -> list[Path]:
    if request.force:
        return []
    if request.output_directory:
        return list(find_run_directories(request.output_directory, slide))
    if not request.updates_worklist:
        return list_stored_runs(slide)
    with suppress(CervixError):
        if run_directory := select_worklist_run(list_stored_runs(slide)):
            return [run_directory]
    return []


def _is_equivalent_run(directory: Path, slide: Slide, model: Model, request: BatchRequest) -> bool:
    """Return whether the run in ``directory`` is what screening ``slide`` would give now."""
    if request.options.within == "regions":
        # The slide's regions may have changed since.
        return False
    record = read_run_record(directory)
    compared_options = {
        name: value for name, value in request.options.to_record().items() if name not in UNCOMPARED_OPTIONS
    }
    return (
        record.status == "complete"
        and record.slide_id == slide.id
        and record.mpp == slide.mpp
        and record.model.id == model.id
        and record.threshold == model.card.threshold
        and (record.region or slide.box) == (request.region or slide.box).clip_to(slide.box)
        and record.plane_count == count_screened_planes(slide, request.options)
        and all(record.options.get(name) == value for name, value in compared_options.items())
        and all((directory / name).is_file() for name in (HEATMAP_FILENAME, FEATURES_FILENAME, REPORT_FILENAME))
        and not has_modified_findings(directory)
    )
