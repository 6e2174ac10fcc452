"""Saving the result of the ink job: in the slides' stores, and as ``regions.geojson`` and ``alignment.json``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.geojson import write_geojson
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.ink.pipeline import InkDetectionResult
from napari_cervix.ink.region_merge import merge_regions
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.records import get_package_versions, write_json
from napari_cervix.registration.scan_pairs import pair_scans
from napari_cervix.slide.exports import write_export

FORMAT_VERSION = 1
REGIONS_FILENAME = "regions.geojson"
ALIGNMENT_FILENAME = "alignment.json"


@dataclass(frozen=True)
class InkOutput:
    directory: Path
    notices: list[str]
    """One message for each existing file that was renamed."""


def save_ink_results(result: InkDetectionResult, document: Document, output_directory: Path | None = None) -> InkOutput:
    """Merge the regions of ``result`` into ``document``, which is that of its target slide, and write the two files.

    ``output_directory`` defaults to ``ink`` in the target slide's work directory.
    """
    directory = output_directory or result.target_slide.work_directory.ensure_writable() / "ink"
    alignment_path = directory / ALIGNMENT_FILENAME
    regions_path = directory / REGIONS_FILENAME
    annotations = [region.to_annotation() for region in result.regions]
    notices = []
    if output_directory:
        with write_export(alignment_path, result.inked_slide) as export:
            write_json(export.temporary_path, _create_alignment_record(result))
            notices.append(write_annotation_file(regions_path, annotations, result.target_slide).format_summary())
        notices.append(export.notice)
    else:
        with (
            write_atomically(alignment_path) as temporary_alignment_path,
            write_atomically(regions_path) as temporary_regions_path,
        ):
            write_json(temporary_alignment_path, _create_alignment_record(result))
            write_geojson(temporary_regions_path, annotations, result.target_slide)
    if result.alignment:
        pair_scans(Document(result.inked_slide), document, result.alignment)
    merge_regions(document, result.inked_slide.id, result.regions)
    return InkOutput(directory, [notice for notice in notices if notice])


def _create_alignment_record(result: InkDetectionResult) -> dict[str, object]:
    alignment = result.alignment
    width = result.target_slide.width
    height = result.target_slide.height
    relative_boxes = [
        np.divide(region.target_geometry.bounds, (width, height, width, height)).tolist() for region in result.regions
    ]
    return {
        "format": FORMAT_VERSION,
        "inked": result.inked_slide.id,
        "clean": result.clean_slide.id if result.clean_slide else None,
        "matrix": (alignment.matrix if alignment else np.eye(3)).tolist(),
        "residual_um": alignment.residual_um if alignment else None,
        "windows": alignment.window_count if alignment else None,
        "start": alignment.method if alignment else None,
        "boxes": relative_boxes,
        "options": result.options.to_record(),
        "versions": get_package_versions("openslide-bin"),
    }
