"""The job that plans an export: it plans each slide, validates the classes, and assigns the splits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.plan import PatchPlan
from napari_cervix.datasets.patches.sampling import SINGLE_CELL_RULES, PatchSelection
from napari_cervix.datasets.patches.slide_planning import SkippedSlide, SlidePlan, plan_slide
from napari_cervix.datasets.splits.assignment import DROPPED, SPLIT_NAMES, TRAIN, assign_leaky_splits
from napari_cervix.datasets.splits.groups import compute_group_keys, find_rescans, has_patient_id
from napari_cervix.datasets.splits.spatial import PatchLayout, assign_grouped_splits
from napari_cervix.datasets.warnings import RESCANS_DROPPED_WARNING
from napari_cervix.errors import CervixError, NoRegionsError
from napari_cervix.jobs.cluster import BatchRunner, Outcome
from napari_cervix.jobs.job import Job
from napari_cervix.storage.work_directory import requires_local_execution

CELL_WINDOW_SIZE_UM = 88
"""A cell's crop lies within a window of this side, which contains the largest squamous cells."""
CELL_WINDOW_MULTIPLE_PX = 32
MAX_CELL_WINDOW_SIZE_PX = 1024
CELL_INDEX_BITS = 32
"""A cell's id is its slide's index and its own index on that slide, packed into one integer."""


def plan_patch_export(
    slide_paths: Sequence[Path],
    options: PatchOptions,
    mpp: float | None = None,
    runner: BatchRunner | None = None,
    *,
    fallback_mpp: float | None = None,
) -> Job[PatchPlan]:
    """Select, label and split the patches of ``slide_paths``, from their stored annotations.

    A slide that fails is skipped, and listed in the plan's ``failures``. ``mpp`` overrides the scale of a single
    slide; for several it only supplies a missing one, as ``fallback_mpp`` does. Without ``runner``, all slides are
    planned in this process.
    """
    options.reject_unused_options()
    if mpp is not None and len(slide_paths) > 1:
        fallback_mpp = mpp
        mpp = None
    if options.rule == "cells":
        options = replace(options, size_px=_compute_cell_window_size(options))
    runner = runner or BatchRunner.create_in_process()
    outcomes: dict[int, Outcome[SlidePlan | SkippedSlide]] = {}
    tasks = [(path, partial(plan_slide, path.absolute(), options, mpp, fallback_mpp)) for path in slide_paths]
    yield from runner.run_tasks(tasks, outcomes.__setitem__, requires_local_execution)

    plans_by_id: dict[str, SlidePlan] = {}
    notes = []
    failures = []
    other_work_warnings = []
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, CervixError):
            failures.append(outcome)
            continue
        if outcome.other_work_warning:
            other_work_warnings.append(outcome.other_work_warning)
        if isinstance(outcome, SkippedSlide):
            notes.append(outcome.reason)
        elif outcome.slide.id in plans_by_id:
            original_path = plans_by_id[outcome.slide.id].slide.path
            raise CervixError(f"{outcome.slide.path} is a copy of {original_path}, and both are annotated: give one.")
        else:
            plans_by_id[outcome.slide.id] = outcome
            notes += outcome.notes
    slide_plans = list(plans_by_id.values())
    if failures and not slide_plans:
        raise failures[0]
    try:
        _require_classes(slide_paths, [slide_plan.selection for slide_plan in slide_plans], options)
    except CervixError as error:
        raise type(error)(" ".join([str(error), *other_work_warnings])) from error
    plan = _merge_slide_plans(slide_plans, options, notes + other_work_warnings, failures)
    return _assign_splits(plan, [slide_plan.selection for slide_plan in slide_plans])


def _compute_cell_window_size(options: PatchOptions) -> int:
    size_px = CELL_WINDOW_MULTIPLE_PX * round(CELL_WINDOW_SIZE_UM / options.patch_mpp / CELL_WINDOW_MULTIPLE_PX)
    return min(MAX_CELL_WINDOW_SIZE_PX, max(options.size_px, size_px))


def _require_classes(slide_paths: Sequence[Path], selections: list[PatchSelection], options: PatchOptions) -> None:
    if options.within == "regions" and not selections:
        raise NoRegionsError(f"{slide_paths[0]} has no regions to cut patches from.")
    subject = f"{slide_paths[0]} gives" if len(slide_paths) == 1 else f"{slide_paths[0]} and the other slides give"
    if options.rule in SINGLE_CELL_RULES:
        if not any(len(selection.corners) for selection in selections):
            action = "outline" if options.rule == "cells" else "mark"
            raise CervixError(f"{subject} no cells: {action} some, with a normal or an abnormal label.")
    elif all(selection.is_abnormal.all() for selection in selections):
        alternative = ", label some cells NILM," if options.rule == "default" else ""
        raise CervixError(
            f"{subject} no normal patches: mark an area as Reviewed once every abnormal cell in it is marked"
            f"{alternative} or add a slide marked negative."
        )
    if options.rule == "paper" and not any(selection.is_abnormal.any() for selection in selections):
        raise CervixError(
            f"{subject} no abnormal patches under the paper's rule, which needs outlines that cover over 20% of a "
            "patch inside a Reviewed area: use the default rule."
        )


def _merge_slide_plans(
    slide_plans: list[SlidePlan], options: PatchOptions, notes: list[str], failures: list[CervixError]
) -> PatchPlan:
    """Return one plan with all patches in the training split."""
    selections = [slide_plan.selection for slide_plan in slide_plans]
    patch_counts = [len(selection.corners) for selection in selections]
    if options.rule == "cells":
        cells = np.concatenate([selection.cells for selection in selections])
    else:
        cells = np.full(sum(patch_counts), None)
    return PatchPlan(
        options=options,
        slides=[slide_plan.slide for slide_plan in slide_plans],
        slide_indices=np.repeat(np.arange(len(selections)), patch_counts),
        corners=np.vstack([selection.corners for selection in selections]),
        is_abnormal=np.concatenate([selection.is_abnormal for selection in selections]),
        planes=np.concatenate([slide_plan.planes for slide_plan in slide_plans]),
        cells=cells,
        splits=np.full(sum(patch_counts), TRAIN),
        split_by="none",
        notes=notes,
        failures=failures,
    )


def _assign_splits(plan: PatchPlan, selections: list[PatchSelection]) -> PatchPlan:
    rng = np.random.default_rng(plan.options.seed)
    if plan.options.rule == "paper":
        # This renumbers the patches, which is safe because the paper's rule has no patch-cell pairs.
        plan = _balance_classes(plan, rng)
    if plan.options.split == "leaky":
        plan = replace(plan, splits=assign_leaky_splits(len(plan.corners), rng), split_by="patch")
    else:
        plan = _split_by_groups(plan, selections, rng)
    is_dropped = plan.splits == DROPPED
    notes = list(plan.notes)
    if plan.options.rule in SINGLE_CELL_RULES and is_dropped.any():
        notes.append(f"Cells left out so that no two splits share a pixel: {is_dropped.sum()}.")
    if len(np.unique(plan.splits[~is_dropped])) < len(SPLIT_NAMES):
        notes.append("There are too few cells of one class to fill all three splits: mark more before training.")
    return replace(plan.select_patches(~is_dropped), notes=notes)


def _balance_classes(plan: PatchPlan, rng: np.random.Generator) -> PatchPlan:
    """Retain as many normal patches as there are abnormal ones."""
    is_retained = plan.is_abnormal.copy()
    is_retained[rng.permutation(np.flatnonzero(~plan.is_abnormal))[: plan.is_abnormal.sum()]] = True
    return plan.select_patches(is_retained)


def _split_by_groups(plan: PatchPlan, selections: list[PatchSelection], rng: np.random.Generator) -> PatchPlan:
    origins = [slide.origin for slide in plan.slides]
    group_keys = compute_group_keys(origins)
    _, group_indices = np.unique(group_keys, return_inverse=True)
    is_rescan = find_rescans(origins, [selection.is_abnormal.sum() for selection in selections])
    pair_patch_indices = []
    pair_cell_ids = []
    first_patch_index = 0
    for slide_index, selection in enumerate(selections):
        pair_patch_indices.append(first_patch_index + selection.pairs.patch_indices)
        pair_cell_ids.append((slide_index << CELL_INDEX_BITS) + selection.pairs.cell_indices)
        first_patch_index += len(selection.corners)
    layout = PatchLayout(
        group_indices=group_indices[plan.slide_indices],
        slide_indices=plan.slide_indices,
        corners=plan.corners,
        size_px=plan.options.size_px,
        is_abnormal=plan.is_abnormal,
        is_rescan=is_rescan[plan.slide_indices],
        pair_patch_indices=np.concatenate(pair_patch_indices),
        pair_cell_ids=np.concatenate(pair_cell_ids),
    )
    splits, split_by = assign_grouped_splits(layout, rng)
    notes = list(plan.notes)
    if (splits[layout.is_rescan] == DROPPED).any():
        notes.append(RESCANS_DROPPED_WARNING)
    if split_by == "patient" and not all(map(has_patient_id, group_keys)):
        split_by = "slide"
    return replace(plan, splits=splits, split_by=split_by, notes=notes)
