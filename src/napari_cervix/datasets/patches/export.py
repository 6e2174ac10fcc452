"""The job that writes the patches of a plan."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import batched, compress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.datasets.patches.cell_masks import render_cell_mask
from napari_cervix.datasets.patches.manifest import write_dataset_record, write_key, write_manifest
from napari_cervix.datasets.patches.plan import PatchPlan, PlannedSlide
from napari_cervix.datasets.patches.record import CLASS_NAMES, MASK_DIRECTORY_NAME
from napari_cervix.datasets.splits.assignment import SPLIT_NAMES
from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.io.paths import find_unique_path, get_sibling_path
from napari_cervix.jobs.cluster import BatchRunner, Outcome, SlideTask
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

PATCHES_PER_TASK = 64
BAND_HEIGHT_PX = 512
"""Patches are read in bands of this height, so that each block of the slide is decoded once while it is cached."""

type _SlideResult = list[bool] | OSError
"""Whether each patch was readable, or the write error. That is not the slide's fault, so it ends the export."""


class _PatchRequest(NamedTuple):
    relative_path: str
    left: int
    top: int
    right: int
    bottom: int
    plane: int
    cell: Annotation | None


def run_patch_export(plan: PatchPlan, output_directory: Path, runner: BatchRunner | None = None) -> Job[PatchPlan]:
    """Write the dataset of ``plan`` to the new ``output_directory``, and next to it the key to its slide ids.

    Return the plan of the patches that could be read. Without ``runner``, all slides are read in this process.
    """
    require_empty_directory(output_directory)
    relative_paths = _list_relative_paths(plan)
    with write_atomically(output_directory) as directory:
        for class_directory in {relative_path.rpartition("/")[0] for relative_path in relative_paths}:
            (directory / class_directory).mkdir(parents=True)
            if plan.options.rule == "cells":
                (directory / MASK_DIRECTORY_NAME / class_directory).mkdir(parents=True)
        runner = runner or BatchRunner.create_in_process()
        is_written, failures = yield from _write_all_slides(plan, relative_paths, directory, runner)
        if failures and not is_written.any():
            raise failures[0]
        notes = list(plan.notes)
        if not is_written.all():
            notes.append(f"Patches left out as unreadable: {(~is_written).sum()}.")
        plan = replace(plan.select_patches(is_written), notes=notes, failures=plan.failures + failures)
        write_manifest(directory, plan, list(compress(relative_paths, is_written)))
        write_dataset_record(directory, plan)
        write_key(find_key_path(output_directory), plan)
    return plan


def find_key_path(output_directory: Path) -> Path:
    """Return an unused path next to ``output_directory``, never in it: only the key names slides and patients."""
    return find_unique_path(get_sibling_path(output_directory, ".key.csv"))


def _list_relative_paths(plan: PatchPlan) -> list[str]:
    patches = zip(
        plan.splits.tolist(), plan.is_abnormal.tolist(), plan.slide_indices.tolist(), plan.corners.tolist(), strict=True
    )
    relative_paths = []
    for index, (split, is_abnormal, slide_index, (x, y)) in enumerate(patches):
        stem = f"{plan.slides[slide_index].id}_{x}_{y}"
        if plan.options.rule == "cells":
            # Two cells may have the same window.
            stem += f"_{index}"
        relative_paths.append(f"{SPLIT_NAMES[split]}/{CLASS_NAMES[is_abnormal]}/{stem}.png")
    return relative_paths


def _write_all_slides(
    plan: PatchPlan, relative_paths: list[str], directory: Path, runner: BatchRunner
) -> Job[tuple[np.ndarray, list[CervixError]]]:
    """Return a mask of the patches that were written, and the errors of the slides that failed."""
    indices_by_slide = [np.flatnonzero(plan.slide_indices == slide_index) for slide_index in range(len(plan.slides))]
    is_written = np.zeros(len(relative_paths), bool)
    failures: list[CervixError] = []

    def create_request(index: int) -> _PatchRequest:
        left, top, right, bottom = plan.patch_bounds[index].tolist()
        plane = int(plan.planes[index])
        return _PatchRequest(relative_paths[index], left, top, right, bottom, plane, plan.cells[index])

    def on_outcome(slide_index: int, outcome: Outcome[_SlideResult]) -> None:
        if isinstance(outcome, CervixError):
            failures.append(outcome)
            for index in indices_by_slide[slide_index]:
                (directory / relative_paths[index]).unlink(missing_ok=True)
                (directory / MASK_DIRECTORY_NAME / relative_paths[index]).unlink(missing_ok=True)
        elif isinstance(outcome, OSError):
            raise outcome
        else:
            is_written[indices_by_slide[slide_index]] = outcome

    tasks: list[SlideTask[_SlideResult]] = []
    for slide, indices in zip(plan.slides, indices_by_slide, strict=True):
        requests = [create_request(index) for index in indices.tolist()]
        tasks.append((slide.path, partial(_write_slide, slide, plan.options.patch_mpp, requests, directory)))
    yield from runner.run_tasks(tasks, on_outcome, lambda _: False)
    return is_written, failures


def _write_slide(
    planned_slide: PlannedSlide, patch_mpp: float, requests: list[_PatchRequest], directory: Path
) -> Job[_SlideResult]:
    is_written = [False] * len(requests)
    with Slide(planned_slide.path, planned_slide.mpp) as slide:
        planes = {request.plane for request in requests}
        resampled_planes = {plane: ResampledSlide.from_mpp(slide.select_plane(plane), patch_mpp) for plane in planes}

        def write_patches(indices: tuple[int, ...]) -> None:
            for index in indices:
                request = requests[index]
                is_written[index] = _write_patch(resampled_planes[request.plane], request, directory)

        def get_reading_order(index: int) -> tuple[int, int, int]:
            request = requests[index]
            return request.plane, request.top // BAND_HEIGHT_PX, request.left

        batches = batched(sorted(range(len(requests)), key=get_reading_order), PATCHES_PER_TASK, strict=False)
        try:
            with closing(map_in_threads(write_patches, batches)) as results:
                for batch_index, _ in enumerate(results):
                    yield Progress("Writing patches", batch_index * PATCHES_PER_TASK, len(requests))
        except OSError as error:
            return error
    return is_written


def _write_patch(resampled: ResampledSlide, request: _PatchRequest, directory: Path) -> bool:
    """Return whether the patch was readable, and so was written."""
    origin = request.left, request.top
    rgb, unreadable = resampled.read_region(*origin, request.right - request.left, request.bottom - request.top)
    if unreadable is not None:
        return False
    _write_png(directory / request.relative_path, rgb)
    if request.cell:
        mask = render_cell_mask(request.cell, float(resampled.scale), origin, rgb.shape[:2])
        _write_png(directory / MASK_DIRECTORY_NAME / request.relative_path, mask)
    return True


def _write_png(path: Path, rgb: np.ndarray) -> None:
    _, encoded = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    path.write_bytes(encoded.data)
