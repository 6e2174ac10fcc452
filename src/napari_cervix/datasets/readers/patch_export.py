"""Reading a directory of exported patches, and the key file next to it."""

import glob
from itertools import product
from pathlib import Path

from napari_cervix.datasets.patches.record import (
    CLASS_NAMES,
    FORMAT_VERSION,
    MANIFEST_FILENAME,
    RECORD_FILENAME,
    DatasetRecord,
)
from napari_cervix.datasets.samples import Dataset, Sample, SampleShape, hash_content
from napari_cervix.datasets.splits.assignment import SPLIT_NAMES
from napari_cervix.errors import CervixError
from napari_cervix.io.records import read_record
from napari_cervix.io.tables import read_table
from napari_cervix.labels import get_label

SHAPES_BY_RULE: dict[str, SampleShape] = {"cells": "crop", "centred": "centred"}


def read_patch_export(directory: Path) -> Dataset:
    """Return the patches that are now in ``directory``: the user may have deleted some, or changed their class."""
    record = read_record(directory / RECORD_FILENAME, DatasetRecord, FORMAT_VERSION)
    manifest_path = directory / MANIFEST_FILENAME
    manifest = read_table(manifest_path, ("path", "x", "y", "width", "height"))
    rows_by_filename = {Path(row.cells["path"]).name: row.cells for row in manifest.rows}
    shape = SHAPES_BY_RULE.get(record.options.get("rule", ""), "patch")
    dataset_id = hash_content(" ".join(sorted(rows_by_filename)).encode())
    samples = []
    for split, class_name in product(SPLIT_NAMES, CLASS_NAMES):
        for path in sorted((directory / split / class_name).glob("[!.]*.png")):
            row = rows_by_filename.get(path.name)
            slide_id = path.name.partition("_")[0]
            if row is None or slide_id not in record.slides:
                raise CervixError(f"{path} is not in {MANIFEST_FILENAME}: it belongs to another export.")
            sample = Sample(
                file=path,
                label=_resolve_label(row, class_name),
                shape=shape,
                mpp=record.mpp,
                group=f"{dataset_id}-{record.slides[slide_id].group}",
                source_id=slide_id,
                split=split,
                center=_parse_center(row, manifest_path),
            )
            samples.append(sample)
    return Dataset(
        path=directory,
        kind="export",
        samples=samples,
        split_by=record.split_by,
        is_synthetic=record.synthetic,
        paired_scan_ids={slide_id: entry.scans for slide_id, entry in record.slides.items()},
        diagnoses={slide_id: entry.diagnosis for slide_id, entry in record.slides.items() if entry.diagnosis},
        patch_size_px=record.size,
        id=dataset_id,
    )


def read_slide_paths(directory: Path) -> dict[str, Path]:
    """Return the slides' paths by id, from the key files next to the export ``directory``. Empty if there is none."""
    directory = directory.resolve()
    key_paths = sorted(directory.parent.glob(f"{glob.escape(directory.name)}.key*.csv"))
    return {
        row.cells["slide_id"]: Path(row.cells["path"])
        for key_path in key_paths
        for row in read_table(key_path, ("slide_id", "path")).rows
    }


def _resolve_label(row: dict[str, str], class_name: str) -> str:
    """Return the manifest's Bethesda label, unless the user has moved the patch to the other class."""
    label = row.get("bethesda", "")
    if label and get_label(label).category == class_name:
        return label
    return class_name


def _parse_center(row: dict[str, str], manifest_path: Path) -> tuple[float, float]:
    try:
        x, y, width, height = (int(row[name]) for name in ("x", "y", "width", "height"))
    except ValueError as error:
        raise CervixError(f"{manifest_path} has a missing or wrong number for {row['path']}.") from error
    return x + width / 2, y + height / 2
