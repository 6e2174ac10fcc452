"""Latency in a real napari window: opening slides, the gallery, focus, an edit among 10,000, and the Cells tab."""

import gc
import shutil
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import psutil
import shapely
from qtpy.QtWidgets import QApplication

from benchmarks.gui_driver import open_benchmark_window, run_event_loop, wait_until
from benchmarks.harness import measure_seconds, record_table
from benchmarks.slides import get_mosaic_path
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.store import CellStore
from napari_cervix.gui.screening.gallery import Gallery
from napari_cervix.gui.state.tools import Tool
from napari_cervix.slide.slide import Slide
from tests.support.slide_factories import copy_file, write_focal_stack

slide_path = get_mosaic_path(48, 59)
work_directory = slide_path.with_name(f"{slide_path.name}.cervix")
shutil.rmtree(work_directory, ignore_errors=True)
temporary_directory = Path(tempfile.mkdtemp())
viewer, workbench = open_benchmark_window()
context = workbench.context
process = psutil.Process()
rng = np.random.default_rng(0)


class ResourceUsage(NamedTuple):
    memory_mb: float
    thread_count: int
    handle_count: int


def measure_resource_usage():
    return ResourceUsage(process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())


def format_durations(seconds):
    return f"{1000 * median(seconds):.0f} ms; {1000 * max(seconds):.0f} ms at worst"


def measure_opening():
    def show_first_image():
        viewer.open(slide_path, plugin="napari-cervix")
        QApplication.processEvents()
        assert viewer.screenshot(canvas_only=True, flash=False).std() > 10

    # So that the file's header and small levels are in the page cache.
    with Slide(slide_path) as slide:
        slide.read_thumbnail(4096)
    for window_description in ("a new window", "one that has shown a slide"):
        viewer.layers.clear()
        run_event_loop(0.5)
        initial_memory_mb = measure_resource_usage().memory_mb
        seconds = measure_seconds(show_first_image)
        run_event_loop(1)
        added_memory_mb = measure_resource_usage().memory_mb - initial_memory_mb
        yield f"The first image, in {window_description}", f"{seconds:.2f} s, {added_memory_mb:.0f} MB"


def reopen_slide(grid):
    context.open_slide(Slide(slide_path))
    wait_until(lambda: context.gallery.findings)
    wait_until(lambda: all(grid.get_image(finding) for finding in context.gallery.findings[:30]))


def measure_screening():
    tab = workbench.screen_tab
    tab.screen_button.click()
    grid = context.window.findChild(Gallery).grid
    first = wait_until(lambda: any(grid.get_image(finding) for finding in context.gallery.findings[:1]))
    remainder = wait_until(lambda: not tab.job_panel.is_busy)
    total_seconds = first.seconds + remainder.seconds
    max_stall_seconds = max(first.max_stall_seconds, remainder.max_stall_seconds)
    yield "Screening it: the first image in the gallery; all", f"{first.seconds:.1f} s; {total_seconds:.0f} s"
    yield "The longest stall meanwhile", f"{1000 * max_stall_seconds:.0f} ms"
    yield "Opening it again: the first 30 tiles", f"{measure_seconds(partial(reopen_slide, grid)):.2f} s"
    review = context.review
    review.step_finding(1)
    durations = [measure_seconds(partial(review.record_decision, label)) for label in ("HSIL", "NILM") * 10]
    yield "A decision, saved", format_durations(durations)
    category = context.gallery.rows[0].category
    durations = [measure_seconds(partial(context.gallery.show_more, category)) for _ in range(5)]
    yield f"More, with {len(context.screening.findings):,} findings ranked again", format_durations(durations)
    context.window.findChild(Gallery).set_review_layout(False)


def measure_outlining():
    tools = workbench.components.segmentation_tools
    click_durations = []
    stroke_durations = []
    context.editor.set_tool(Tool.OUTLINE)
    for finding in context.gallery.findings[50:80]:
        xy = np.array([finding.x, finding.y])
        context.view.center_on(xy, 40)
        run_event_loop(0.3)
        click_durations.append(measure_seconds(partial(tools.cell_editor.outline_cell, xy)))
        run_event_loop(0.1)
        path = xy + rng.normal(0, 12, (60, 2)).cumsum(0)
        stroke_durations.append(measure_seconds(partial(tools.paint_stroke, path, erase=False)))
    yield "A click to a saved outline", format_durations(click_durations)
    yield "The end of a stroke to saved", format_durations(stroke_durations)


def measure_editing():
    document = context.slide_state.document
    outlines = shapely.buffer(shapely.points(rng.uniform(0, 6e4, (10_030, 2))), 90)
    cells = [Annotation(outline, "LSIL") for outline in outlines]
    document.put(cells[30:])
    context.view.center_on((30_000, 30_000), 20)
    durations = []
    for cell in cells[:30]:
        run_event_loop(0.05)
        durations.append(measure_seconds(partial(context.editor.save_annotation, cell)))
    yield "An edit, saved, among 10,000 annotations", format_durations(durations)
    document.delete([annotation.id for annotation in document])


def measure_panning():
    store = CellStore(context.slide_state.slide)
    off_slide_area = shapely.box(-2, -2, -1, -1)
    for _ in range(100):
        centers = shapely.points(rng.uniform(0, 6e4, (2000, 2)))
        outlines = shapely.buffer(centers, 100, quad_segs=8)
        nuclei = shapely.buffer(centers, 18, quad_segs=8)
        store.replace_cells(off_slide_area, Cells(outlines, nuclei, np.ones(2000)))
    workbench.tabs.setCurrentWidget(workbench.cells_tab)
    wait_until(lambda: len(workbench.components.detection_layer.listing) >= 200_000)
    view = context.view
    stalls = []
    for magnification in (1, 4, 10, 40):
        view.center_on((30_000, 30_000), magnification)
        run_event_loop(1)
        for direction in (1, 1, 1, 1, -1, -1, -1, -1):
            view.center_on(np.add(view.box.center, direction * view.box.width / 5))
            stalls.append(run_event_loop(0.4))
    yield "The stall of a pan among 200,000 detected cells", format_durations(stalls)
    workbench.tabs.setCurrentWidget(workbench.view_tab)


def measure_focusing():
    rgb = Slide(slide_path).read_region(0, 0, 4096, 3072)
    planes = {500 * plane: cv2.GaussianBlur(rgb, (0, 0), 0.1 + abs(plane)) for plane in range(-5, 6)}
    stack_path = write_focal_stack(temporary_directory / "stack.ndpi", planes, segment_width=2048)
    viewer.open(stack_path, plugin="napari-cervix")
    run_event_loop(0.5)
    context.view.center_on((2048, 1536), 40)
    context.view.set_plane(-5)
    step_durations = []
    draw_durations = []
    for _ in range(10):
        run_event_loop(0.3)
        step_durations.append(measure_seconds(partial(context.view.step_plane, 1)))
        draw_durations.append(measure_seconds(viewer.window._qt_viewer.canvas.native.repaint))
    result = f"{format_durations(step_durations)}; then {1000 * median(draw_durations):.0f} ms to draw"
    yield "A step of focus at 40x, through 11 planes", result


def open_and_close_slides(indices):
    for index in indices:
        viewer.open(copy_file(get_mosaic_path(8, 8), temporary_directory, f"{index}.ndpi"), plugin="napari-cervix")
        run_event_loop(0.1)
        context.view.center_on((5000, 4000), 10)
        run_event_loop(0.3)
        viewer.layers.clear()
        run_event_loop(0.1)
    gc.collect()


def measure_leaks():
    open_and_close_slides(range(10))
    initial_usage = measure_resource_usage()
    open_and_close_slides(range(10, 60))
    growth = ResourceUsage(*np.subtract(measure_resource_usage(), initial_usage))
    result = f"{growth.memory_mb:+.0f} MB, {growth.thread_count:+.0f} threads, {growth.handle_count:+.0f} handles"
    yield "Growth over 50 slides, after ten", result


rows = [
    *measure_opening(),
    *measure_screening(),
    *measure_outlining(),
    *measure_editing(),
    *measure_panning(),
    *measure_focusing(),
    *measure_leaks(),
]
record_table("gui_latency", ("what", "result"), rows)
viewer.close()
shutil.rmtree(work_directory)
shutil.rmtree(temporary_directory)
