"""The files that describe an export: its manifest, its record, and the key to its slide ids."""

from pathlib import Path
from typing import Any

from napari_cervix.datasets.patches.plan import PatchPlan
from napari_cervix.datasets.patches.record import (
    CLASS_NAMES,
    MANIFEST_FILENAME,
    MASK_DIRECTORY_NAME,
    RECORD_FILENAME,
    DatasetRecord,
    SlideEntry,
)
from napari_cervix.datasets.splits.assignment import SPLIT_NAMES
from napari_cervix.datasets.splits.groups import compute_group_keys
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.records import get_package_versions, write_record
from napari_cervix.io.tables import write_csv
from napari_cervix.labels import get_label


def write_manifest(directory: Path, plan: PatchPlan, relative_paths: list[str]) -> None:
    """Write to ``directory`` a row for each patch of ``plan``, whose files are at ``relative_paths``."""
    left, top, right, bottom = plan.get_level0_bounds().round().astype(int).T
    columns: dict[str, list[Any]] = {
        "path": relative_paths,
        "label": [CLASS_NAMES[is_abnormal] for is_abnormal in plan.is_abnormal.tolist()],
        "split": [SPLIT_NAMES[split] for split in plan.splits],
        "slide_id": [plan.slides[slide_index].id for slide_index in plan.slide_indices],
        "x": left.tolist(),
        "y": top.tolist(),
        "width": (right - left).tolist(),
        "height": (bottom - top).tolist(),
    }
    if plan.options.rule == "cells":
        columns["mask"] = [f"{MASK_DIRECTORY_NAME}/{relative_path}" for relative_path in relative_paths]
        # A label of the user's own could name a patient.
        columns["bethesda"] = [cell.label if get_label(cell.label).description else "" for cell in plan.cells]
    if any(slide.plane_count > 1 for slide in plan.slides):
        columns["plane"] = plan.planes.tolist()
    write_csv(directory / MANIFEST_FILENAME, list(columns), zip(*columns.values(), strict=True))


def write_dataset_record(directory: Path, plan: PatchPlan) -> None:
    """Write to ``directory`` the record of ``plan``, which names no slide and no patient."""
    group_keys = compute_group_keys([slide.origin for slide in plan.slides])
    record = DatasetRecord(
        mpp=plan.options.patch_mpp,
        size=plan.options.size_px,
        split_by=plan.split_by,
        synthetic=any(slide.is_synthetic for slide in plan.slides),
        icc_applied=[slide.id for slide in plan.slides if slide.is_icc_applied],
        slides={
            slide.id: SlideEntry(group_keys.index(group_key), sorted(slide.origin.scan_ids), slide.diagnosis)
            for slide, group_key in zip(plan.slides, group_keys, strict=True)
        },
        counts=plan.count_patches(),
        options=plan.options.redact_custom_labels().to_record(),
        versions=get_package_versions("openslide-bin"),
    )
    write_record(directory / RECORD_FILENAME, record)


def write_key(key_path: Path, plan: PatchPlan) -> None:
    """Write to ``key_path`` the path and the patient of each slide id of ``plan``."""
    rows = [(slide.id, str(slide.path), slide.patient) for slide in plan.slides]
    with write_atomically(key_path) as temporary_path:
        write_csv(temporary_path, ("slide_id", "path", "patient"), rows)
