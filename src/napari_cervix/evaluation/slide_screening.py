"""Screening whole slides for evaluation and adaptation, which store no run of their own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.jobs.job import Cancelled, Job, Progress, map_progress
from napari_cervix.models.directory import Model
from napari_cervix.options import Device
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.run_output import has_modified_findings
from napari_cervix.screening.run_record import ModelSummary
from napari_cervix.screening.runs import Run, list_stored_runs, load_run, read_run_record
from napari_cervix.slide.scale_arguments import ScaleArguments
from napari_cervix.slide.slide import Slide


def iter_documents(slide_paths: Sequence[Path], scale: ScaleArguments) -> Iterator[Document]:
    """Yield the annotations of each of ``slide_paths``. A slide is open until the next is requested."""
    for path in slide_paths:
        with Slide(path, scale.mpp, fallback_mpp=scale.fallback_mpp) as slide:
            yield Document(slide)


def find_stored_run(slide: Slide, is_equivalent_model: Callable[[ModelSummary], bool]) -> Run | None:
    """Return the newest complete and unedited run of all of ``slide`` whose model ``is_equivalent_model``."""
    for directory in list_stored_runs(slide):
        with suppress(CervixError):
            record = read_run_record(directory)
            if (
                is_equivalent_model(record.model)
                and record.status == "complete"
                and record.plane_count == len(slide.planes)
                and not (record.is_partial_area or record.is_rescaled(slide) or has_modified_findings(directory))
            ):
                return load_run(directory)
    return None


def screen_without_storing(slide: Slide, model: Model, device: Device, region: Box | None = None) -> Job[Run]:
    """Screen ``slide``, or its ``region``, with ``model``. The worklist and the slide's stored runs are unaffected."""

    def rename_progress(progress: Progress) -> Progress:
        return replace(progress, message=f"{slide.path.name}: {progress.message}", partial=None)

    with TemporaryDirectory() as directory:
        job = run_screening(slide, model, ScreenOptions(device=device), output_directory=Path(directory), region=region)
        run = yield from map_progress(job, rename_progress)
    if run.record.is_cancelled:
        raise Cancelled
    return run
