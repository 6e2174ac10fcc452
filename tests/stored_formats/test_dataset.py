"""An exported dataset in format 1 opens with every value."""

from pathlib import Path

from napari_cervix.datasets.patches.record import FORMAT_VERSION, DatasetRecord, SlideEntry
from napari_cervix.datasets.readers.patch_export import read_patch_export, read_slide_paths
from napari_cervix.io.records import read_record
from tests.stored_formats.format_1 import FIXTURE_DIRECTORY, VERSIONS

DATASET_DIRECTORY = FIXTURE_DIRECTORY / "dataset"
SLIDE_ID = "3c7387dd92fd5236"


def test_record_keeps_every_value():
    assert read_record(DATASET_DIRECTORY / "dataset.json", DatasetRecord, FORMAT_VERSION) == DatasetRecord(
        format=1,
        mpp=0.9,
        size=96,
        split_by="patch",
        synthetic=True,
        icc_applied=[],
        slides={SLIDE_ID: SlideEntry(0, [SLIDE_ID], "abnormal")},
        counts={
            "train": {"normal": 2, "abnormal": 1},
            "val": {"normal": 0, "abnormal": 0},
            "test": {"normal": 0, "abnormal": 1},
        },
        options={
            "rule": "cells",
            "within": "slide",
            "size": 96,
            "patch_mpp": 0.9,
            "max_normal": 9,
            "split": "leaky",
            "abnormal": "Unsure",
            "normal": "Endometrial",
            "leave_out": "ASC-US",
            "seed": 5,
        },
        versions=VERSIONS | {"openslide-bin": "4.0.1.2"},
    )


def test_samples_keep_their_labels_splits_and_positions():
    dataset = read_patch_export(DATASET_DIRECTORY)
    assert [(sample.file.name, sample.label, sample.split, sample.center) for sample in dataset.samples] == [
        (f"{SLIDE_ID}_1_-22_1.png", "NILM", "train", (190, 100)),
        (f"{SLIDE_ID}_62_-22_3.png", "Metaplastic", "train", (430, 100)),
        (f"{SLIDE_ID}_31_-22_2.png", "LSIL", "train", (311, 100)),
        (f"{SLIDE_ID}_-30_-22_0.png", "HSIL", "test", (70, 100)),
    ]
    assert {(sample.shape, sample.mpp, sample.source_id) for sample in dataset.samples} == {("crop", 0.9, SLIDE_ID)}


def test_dataset_keeps_its_identity_and_provenance():
    """Models refer to the dataset that they were trained on by its id."""
    dataset = read_patch_export(DATASET_DIRECTORY)
    assert (dataset.id, dataset.split_by, dataset.is_synthetic, dataset.patch_size_px) == (
        "f8e748843c39f810",
        "patch",
        True,
        96,
    )
    assert dataset.paired_scan_ids == {SLIDE_ID: [SLIDE_ID]}
    assert dataset.diagnoses == {SLIDE_ID: "abnormal"}


def test_key_file_gives_the_slide_path():
    assert read_slide_paths(DATASET_DIRECTORY) == {SLIDE_ID: Path("/scans/stack.ndpi")}
