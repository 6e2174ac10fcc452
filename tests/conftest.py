"""Shared fixtures. A ``*_template`` is built once per session: copy its slide, and never write next to it."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.shape_edits import translate_annotation
from napari_cervix.demo.synthetic.slide import write_synthetic_slide
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import (
    SENTINEL_NAME,
    copy_file,
    create_focal_planes,
    create_texture,
    write_focal_stack,
    write_slide,
)

SLOWEST_GROUPS = ["window", "test_end_to_end", "model", "training", "test_install"]
"""Prefixes of xdist group names, in the order in which those groups start."""

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def get_xdist_group(item):
    """Only one window at a time can have the keyboard focus, and the shared model is trained only once."""
    if any(name.endswith("gui_driver") for name in item.fixturenames):
        return "window"
    if "patch_model" in item.fixturenames:
        return "model"
    return ".".join(item.path.relative_to(Path(__file__).parent).with_suffix("").parts)


def get_start_rank(item):
    group = get_xdist_group(item)
    ranks = (rank for rank, prefix in enumerate(SLOWEST_GROUPS) if group.partition(".")[0] == prefix)
    return next(ranks, len(SLOWEST_GROUPS))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=get_start_rank)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(get_xdist_group(item)))


@pytest.fixture(autouse=True, scope="session")
def _session_user_data_directory(tmp_path_factory):
    """Keeps the fixtures that outlive a test out of the real user data directory."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(autouse=True)
def user_data_directory(tmp_path_factory, monkeypatch):
    """Replaces the user data directory for one test."""
    directory = tmp_path_factory.mktemp("user") / "napari-cervix"
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: directory)
    monkeypatch.setenv("XDG_DATA_HOME", str(directory.parent))
    return directory


@pytest.fixture(scope="session")
def data_directory():
    directory = Path(os.environ.get("CERVIX_DATA", "CERVIX_DATA is not set"))
    assert directory.is_dir(), f"the public data is not at {directory}"
    return directory


@pytest.fixture
def run_cli(capfd):
    """Runs a command in this process, and returns its exit status, stdout and stderr."""
    from napari_cervix.cli import main

    def run_command(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as system_exit:
            return system_exit.code, *capfd.readouterr()
        return 0, *capfd.readouterr()

    return run_command


@pytest.fixture(scope="session")
def textured_slide_template(tmp_path_factory):
    return write_slide(tmp_path_factory.mktemp("textured") / "textured.ndpi", create_texture(2048, 1536))


@pytest.fixture
def textured_slide_path(textured_slide_template, tmp_path):
    """A 2,048 x 1,536 px NDPI with detail everywhere, and no work directory."""
    return copy_file(textured_slide_template, tmp_path)


@pytest.fixture
def textured_document(textured_slide_path):
    return Document(Slide(textured_slide_path))


@pytest.fixture(scope="session")
def scan_pair_templates(tmp_path_factory):
    from tests.support.synthetic_scans import CLEAN_SCAN, PEN_MARKS, ROTATED_SCAN, write_specimen_scan

    directory = tmp_path_factory.mktemp("scans")
    inked_path = write_specimen_scan(directory / "inked.ndpi", ROTATED_SCAN, PEN_MARKS)
    clean_path = write_specimen_scan(directory / "clean.ndpi", CLEAN_SCAN)
    return inked_path, clean_path


@pytest.fixture
def inked_scan_path(scan_pair_templates, tmp_path):
    """A coarse scan with one pen mark of each shape, and no work directory."""
    inked_path, _ = scan_pair_templates
    return copy_file(inked_path, tmp_path)


@pytest.fixture
def clean_scan_path(scan_pair_templates, tmp_path):
    """The same physical slide as `inked_scan_path`, without ink."""
    _, clean_path = scan_pair_templates
    return copy_file(clean_path, tmp_path)


@pytest.fixture(scope="session")
def six_cell_template(tmp_path_factory):
    from tests.support.synthetic_cells import NEUTROPHILS, OVERLAPPING_CELLS, SEPARATE_CELLS, write_cell_slide

    path = tmp_path_factory.mktemp("six_cells") / "few.ndpi"
    return write_cell_slide(path, SEPARATE_CELLS + OVERLAPPING_CELLS + NEUTROPHILS)


@pytest.fixture
def six_cell_slide(six_cell_template, tmp_path):
    """Six squamous cells, of which the last two overlap, and a row of neutrophils."""
    slide, _ = six_cell_template
    return Slide(copy_file(slide.path, tmp_path))


@pytest.fixture
def six_cell_annotations(six_cell_template):
    """The true outlines of the squamous cells of `six_cell_slide`."""
    _, outlines = six_cell_template
    return outlines[:6]


@pytest.fixture(scope="session")
def focal_stack_template(tmp_path_factory, annotated_slide_path):
    slide = Slide(annotated_slide_path)
    rgb = slide.read_region(1856, 1536, 3072, 1536)
    offset = np.array([-1856, -1536])
    cells = [translate_annotation(annotation, offset) for annotation in Document(slide) if annotation.kind == "cell"]
    # Cells near the boundary between two thirds are sharp in no single plane.
    interior_cells = [
        cell
        for cell in cells
        if 150 < cell.center.y < 1400 and 0 < cell.center.x < 3072 and 60 < cell.center.x % 1024 < 964
    ]
    return write_focal_stack(tmp_path_factory.mktemp("stack") / "stack.ndpi", create_focal_planes(rgb)), interior_cells


@pytest.fixture
def focal_stack_path(focal_stack_template, tmp_path):
    """3,072 x 1,536 px of the synthetic slide. Its thirds, from left to right, are sharp in planes -1, 0 and 1."""
    path, _ = focal_stack_template
    return copy_file(path, tmp_path)


@pytest.fixture(scope="session")
def focal_stack_cells(focal_stack_template):
    """The abnormal cells of `focal_stack_path`, each in the plane where it is sharp."""
    _, cells = focal_stack_template
    return [replace(cell, plane=int(cell.center.x // 1024) - 1) for cell in cells]


@pytest.fixture(scope="session")
def annotated_slide_path(tmp_path_factory):
    """An annotated synthetic slide, with `SENTINEL_NAME` wherever a patient's name could be. Do not modify it."""
    path = tmp_path_factory.mktemp(SENTINEL_NAME) / f"{SENTINEL_NAME}.ndpi"
    annotations = run_to_completion(write_synthetic_slide(path, size_px=6144, abnormal_count=24))
    document = Document(Slide(path))
    document.put(annotations)
    document.set_patient_id(SENTINEL_NAME)
    return path


@pytest.fixture
def synthetic_slide_path(annotated_slide_path, tmp_path):
    """A copy of `annotated_slide_path`, without its work directory."""
    return copy_file(annotated_slide_path, tmp_path)


@pytest.fixture(scope="session")
def patch_dataset_directory(annotated_slide_path):
    from napari_cervix.datasets.patches.export import run_patch_export
    from napari_cervix.datasets.patches.options import PatchOptions
    from napari_cervix.datasets.patches.planning import plan_patch_export

    directory = annotated_slide_path.with_name("patches")
    plan = run_to_completion(plan_patch_export([annotated_slide_path], PatchOptions()))
    run_to_completion(run_patch_export(plan, directory))
    return directory


@pytest.fixture(scope="session")
def patch_model(patch_dataset_directory):
    from napari_cervix.training.options import TrainOptions
    from napari_cervix.training.pipeline import run_training

    options = TrainOptions(network="small-cnn", epochs=3, learning_rate=0.004)
    job = run_training([patch_dataset_directory], patch_dataset_directory.with_name("model"), options)
    return run_to_completion(job).model
