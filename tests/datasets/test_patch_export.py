import csv
import errno
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_cervix import CervixError, open_slide
from napari_cervix.annotations.document import Document
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.jobs.job import Cancelled, make_cancellable, run_to_completion
from tests.support.patch_plans import REVIEWED_SLIDE, create_cell, plan_patches
from tests.support.slide_factories import SENTINEL_NAME, corrupt_level


@pytest.fixture
def manifest_rows(patch_dataset_directory):
    with (patch_dataset_directory / "manifest.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def plan(textured_document):
    return plan_patches(textured_document, REVIEWED_SLIDE, create_cell(300, 300))


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "exports" / "out"


def test_manifest_has_the_documented_columns(manifest_rows):
    assert list(manifest_rows[0]) == ["path", "label", "split", "slide_id", "x", "y", "width", "height"]


def test_each_split_is_a_torchvision_dataset(patch_dataset_directory, manifest_rows):
    from torchvision.datasets import ImageFolder

    datasets = [ImageFolder(patch_dataset_directory / split) for split in ("train", "val", "test")]
    assert sum(map(len, datasets)) == len(manifest_rows)
    assert all(dataset.classes == ["abnormal", "normal"] for dataset in datasets)


def test_manifest_locates_each_patch_on_the_slide(annotated_slide_path, patch_dataset_directory, manifest_rows):
    level = open_slide(annotated_slide_path).levels[1]
    for row in manifest_rows[::97]:
        left = int(row["x"]) // 2
        top = int(row["y"]) // 2
        assert row["path"].startswith(f"{row['split']}/{row['label']}/")
        assert row["width"] == "256"
        patch = Image.open(patch_dataset_directory / row["path"])
        np.testing.assert_array_equal(patch, level[top : top + 128, left : left + 128])


def test_key_names_the_slide(patch_dataset_directory):
    assert SENTINEL_NAME in patch_dataset_directory.with_name("patches.key.csv").read_text()


def test_patient_id_is_not_a_formula_in_the_key(textured_document, tmp_path):
    textured_document.set_patient_id("=1+1")
    plan = plan_patches(textured_document, REVIEWED_SLIDE, create_cell(300, 300))
    run_to_completion(run_patch_export(plan, tmp_path / "out"))
    assert "'=1+1" in (tmp_path / "out.key.csv").read_text()


def test_unreadable_patches_are_excluded_and_counted(textured_slide_path, output_directory):
    document = Document(open_slide(corrupt_level(textured_slide_path)))
    plan = plan_patches(document, REVIEWED_SLIDE, create_cell(300, 100), split="leaky")
    written_plan = run_to_completion(run_patch_export(plan, output_directory))
    assert len(list(output_directory.glob("*/*/*.png"))) == len(written_plan.splits) < len(plan.splits)
    assert "unreadable" in " ".join(written_plan.get_warnings())


def test_cancelled_export_leaves_no_file(plan, output_directory):
    with pytest.raises(Cancelled):
        run_to_completion(make_cancellable(run_patch_export(plan, output_directory), lambda: True))
    assert list(output_directory.parent.iterdir()) == []


def test_full_disk_is_reported_and_leaves_no_file(plan, output_directory, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(CervixError, match="out could not be written: the disk is full"):
        run_to_completion(run_patch_export(plan, output_directory))
    assert list(output_directory.parent.iterdir()) == []


def test_existing_export_is_never_replaced(plan, output_directory):
    run_to_completion(run_patch_export(plan, output_directory))
    with pytest.raises(CervixError, match="already exists"):
        run_to_completion(run_patch_export(plan, output_directory))
