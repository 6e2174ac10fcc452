"""Each job from the command line, from Python and in the window, on a slide and on one of ten times its area.

The arguments, if any, name the jobs to time.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import shapely
from qtpy.QtWidgets import QFileDialog, QPushButton

from benchmarks.gui_driver import LoopTiming, open_benchmark_window, run_event_loop, time_job
from benchmarks.harness import DATA_DIRECTORY, measure_command, measure_seconds, record_table
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import read_annotation_file, write_annotation_file
from napari_cervix.annotations.importing import import_annotations
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.datasets.readers.cric import read_cric
from napari_cervix.evaluation.pipeline import run_evaluation
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.training.train_tab import Task
from napari_cervix.gui.widgets.area_selector import WHOLE_SLIDE
from napari_cervix.ink.pipeline import run_ink_detection
from napari_cervix.jobs.job import run_to_completion
from napari_cervix.models.directory import load_model
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.slide.slide import Slide
from napari_cervix.training.options import TrainOptions
from napari_cervix.training.pipeline import run_training
from tests.support.slide_factories import write_mosaic

SLIDE_FILENAME = "a.ndpi"
ANNOTATIONS_FILENAME = "annotations.geojson"

viewer, workbench = open_benchmark_window()


@dataclass(frozen=True)
class Scenario:
    """One job, as each of its three callers starts it."""

    command_arguments: list[object]
    call_python: Callable[[Slide], object]
    tab: BaseTab
    button: QPushButton
    fill_form: Callable[[], object] = lambda: None
    needs_annotations: bool = False


@dataclass(frozen=True)
class ScenarioTiming:
    command_seconds: float
    python_seconds: float
    window: LoopTiming


def create_import_scenario(directory):
    path = directory / ANNOTATIONS_FILENAME
    QFileDialog.getOpenFileName = lambda *_: (str(path), "")
    return Scenario(
        ["annotations", "import", directory / SLIDE_FILENAME, path],
        lambda slide: import_annotations(Document(slide), read_annotation_file(path, slide)),
        workbench.annotate_tab,
        workbench.annotate_tab.import_button,
    )


def create_export_scenario(directory):
    QFileDialog.getSaveFileName = lambda *_: (str(directory / "window.geojson"), "")
    return Scenario(
        ["annotations", "export", directory / SLIDE_FILENAME, directory / "command.geojson"],
        lambda slide: write_annotation_file(directory / "python.geojson", Document(slide), slide),
        workbench.annotate_tab,
        workbench.annotate_tab.export_button,
        needs_annotations=True,
    )


def create_ink_scenario(directory):
    return Scenario(
        ["ink", directory / SLIDE_FILENAME],
        lambda slide: run_to_completion(run_ink_detection(slide)),
        workbench.ink_tab,
        workbench.ink_tab.detect_button,
    )


def create_screening_scenario(directory):
    return Scenario(
        ["screen", directory / SLIDE_FILENAME],
        lambda slide: run_to_completion(run_screening(slide)),
        workbench.screen_tab,
        workbench.screen_tab.screen_button,
    )


def create_cells_scenario(directory):
    tab = workbench.cells_tab
    return Scenario(
        ["cells", directory / SLIDE_FILENAME],
        lambda slide: run_to_completion(run_cell_detection(slide)),
        tab,
        tab.detect_button,
        lambda: tab.detection_panel.area_selector.setCurrentText(WHOLE_SLIDE),
    )


def create_patches_scenario(directory):
    tab = workbench.patches_tab

    def export_patches(slide):
        plan = run_to_completion(plan_patch_export([slide.path], PatchOptions(rule="centred")))
        run_to_completion(run_patch_export(plan, directory / "python-patches"))

    def fill_form():
        tab.options_form.fields["rule"].value = "centred"

    arguments = ["patches", directory / SLIDE_FILENAME, "--out", directory / "patches", "--rule", "centred"]
    return Scenario(arguments, export_patches, tab, tab.export_button, fill_form, needs_annotations=True)


def create_training_scenario(directory):
    tab = workbench.train_tab
    patch_directory = directory / "patches"
    # Fields repeat on the large slide, so the split can only be leaky.
    values = {"network": "small-cnn", "epochs": 1, "split_strategy": "leaky"}
    flags = ["--network=small-cnn", "--epochs=1", "--split=leaky"]

    def fill_form():
        tab.task_selector.setCurrentText(Task.TRAIN_CLASSIFIER)
        for name, value in values.items():
            tab.options_form.fields[name].value = value
        tab.data_input.set_directory(patch_directory)

    return Scenario(
        ["train", patch_directory, "--out", directory / "model", *flags],
        lambda _: run_to_completion(
            run_training([patch_directory], directory / "python-model", TrainOptions(**values))
        ),
        tab,
        tab.start_button,
        fill_form,
    )


def create_evaluation_scenario(directory):
    tab = workbench.train_tab
    model_directory = directory / "model"
    patch_directory = directory / "patches"

    def evaluate_model(_slide):
        model = load_model(model_directory)
        run_to_completion(run_evaluation(model, [patch_directory], directory / "python-evaluation"))

    def fill_form():
        tab.task_selector.setCurrentText(Task.EVALUATE)
        tab.model_input.set_directory(model_directory)
        tab.data_input.set_directory(patch_directory)

    arguments = ["evaluate", model_directory, patch_directory, "--out", directory / "command-evaluation"]
    return Scenario(arguments, evaluate_model, tab, tab.start_button, fill_form)


SCENARIO_FACTORIES = {
    "importing": create_import_scenario,
    "exporting": create_export_scenario,
    "ink": create_ink_scenario,
    "screening": create_screening_scenario,
    "cells": create_cells_scenario,
    "patches": create_patches_scenario,
    "training": create_training_scenario,
    "evaluating": create_evaluation_scenario,
}


def write_input(parent_directory, column_count, row_count):
    """Write a mosaic of CRIC fields and its annotations to a new directory, and return that directory."""
    directory = parent_directory / str(column_count)
    directory.mkdir()
    images = read_cric(DATA_DIRECTORY / "cric" / "train")[: column_count * row_count]
    annotations = write_mosaic(directory / SLIDE_FILENAME, images, column_count, row_count)
    reviewed_area = Annotation(shapely.box(*Slide(directory / SLIDE_FILENAME).box.bounds), "Reviewed")
    write_annotation_file(directory / ANNOTATIONS_FILENAME, [*annotations, reviewed_area])
    return directory


def reset_slide(directory, needs_annotations):
    """Close the window's slide, delete the work directory in ``directory``, and return its slide."""
    viewer.layers.clear()
    run_event_loop(0.2)
    shutil.rmtree(directory / f"{SLIDE_FILENAME}.cervix", ignore_errors=True)
    slide = Slide(directory / SLIDE_FILENAME)
    Document(slide).put(read_annotation_file(directory / ANNOTATIONS_FILENAME) if needs_annotations else [])
    return slide


def time_scenario(scenario, directory):
    reset_slide(directory, scenario.needs_annotations)
    command_seconds = measure_command(*scenario.command_arguments).seconds
    slide = reset_slide(directory, scenario.needs_annotations)
    python_seconds = measure_seconds(lambda: scenario.call_python(slide))
    workbench.context.open_slide(reset_slide(directory, scenario.needs_annotations))
    scenario.fill_form()
    workbench.tabs.setCurrentWidget(scenario.tab)
    run_event_loop(0.5)
    return ScenarioTiming(command_seconds, python_seconds, time_job(scenario.button, scenario.tab.job_panel))


def format_row(name, small, large):
    max_stall_seconds = max(small.window.max_stall_seconds, large.window.max_stall_seconds)
    return (
        name.capitalize(),
        f"{small.command_seconds:.2g} s, {large.command_seconds:.3g} s",
        f"{small.python_seconds:.2g} s, {large.python_seconds:.3g} s",
        f"{small.window.seconds:.2g} s, {large.window.seconds:.3g} s",
        f"{1000 * max_stall_seconds:.0f} ms",
    )


requested_names = sys.argv[1:] or list(SCENARIO_FACTORIES)
rows = []
with tempfile.TemporaryDirectory() as temporary_directory:
    directories = [write_input(Path(temporary_directory), 6, 5), write_input(Path(temporary_directory), 20, 15)]
    for name, create_scenario in SCENARIO_FACTORIES.items():
        if name in requested_names:
            timings = [time_scenario(create_scenario(directory), directory) for directory in directories]
            rows.append(format_row(name, *timings))
    viewer.close()
record_table("scaling", ("job", "command", "Python", "window", "longest stall"), rows)
