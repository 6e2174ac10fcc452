"""The ``patches`` command."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from napari_cervix.cli.arguments import (
    OUT_FLAG,
    MppArgument,
    Switch,
    expand_to_flags,
    list_slide_arguments,
    warn_of_scale_override,
)
from napari_cervix.cli.console import print_error, run_with_progress
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.io.atomic import require_empty_directory
from napari_cervix.jobs.cluster import BatchRunner, Cluster
from napari_cervix.slide.scale_arguments import resolve_scale_arguments


def run_patches_command(
    slides: list[Path],
    /,
    *,
    output_directory: Annotated[Path, OUT_FLAG],
    preview: Switch = False,
    mpp: MppArgument = None,
    options: Annotated[PatchOptions, expand_to_flags(PatchOptions)] = PatchOptions(),
    cluster: Annotated[Cluster, expand_to_flags(Cluster)] = Cluster(),
) -> None:
    """Export labelled patches from annotated slides.

    Parameters
    ----------
    slides
        Slides, or directories of them.
    output_directory
        A new directory for the patches.
    preview
        Show the counts and write nothing.
    """
    from napari_cervix.datasets.patches.export import find_key_path, run_patch_export
    from napari_cervix.datasets.patches.planning import plan_patch_export

    if not preview:
        require_empty_directory(output_directory)
    slide_paths = list_slide_arguments(slides)
    warn_of_scale_override(slides, mpp)
    scale = resolve_scale_arguments(slides, mpp)
    with closing(BatchRunner(cluster, len(slide_paths))) as runner:
        planning_job = plan_patch_export(slide_paths, options, scale.mpp, runner, fallback_mpp=scale.fallback_mpp)
        plan = run_with_progress(planning_job)
        if not preview:
            key_path = find_key_path(output_directory)
            plan = run_with_progress(run_patch_export(plan, output_directory, runner))
            print(f"Patches: {output_directory}\nKey to the slides' names, not to be shared: {key_path}")
    for split, class_counts in plan.count_patches().items():
        print(f"{split:6}" + "".join(f"{count:8} {label}" for label, count in class_counts.items()))
    for warning in plan.get_warnings():
        print(warning)
    for error in plan.failures:
        print_error(error)
    if plan.failures:
        sys.exit(1)
