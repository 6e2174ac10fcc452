"""Planning a patch export from a few annotations."""

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.jobs.job import run_to_completion

REVIEWED_SLIDE = Annotation(shapely.box(0, 0, 2048, 1536), "Reviewed")
"""Covers the textured slide."""


def create_cell(x, y, radius=0, label="HSIL"):
    center = shapely.Point(x, y)
    return Annotation(center.buffer(radius) if radius else center, label)


def plan_patches(document, *annotations, **options):
    """Replace the annotations of ``document``, and plan its export with ``options``."""
    document.delete([annotation.id for annotation in document])
    document.put(annotations)
    return run_to_completion(plan_patch_export([document.slide.path], PatchOptions(**options)))


def create_patch_boxes(plan):
    return shapely.box(*plan.get_level0_bounds().T)
