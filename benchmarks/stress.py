"""Start-up, large imports, a batch of 50 slides, and fault injection at full count."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import shapely

from benchmarks.harness import measure_command, record_table
from benchmarks.slides import get_mosaic_path
from napari_cervix import open_slide
from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.registry import write_annotation_file
from tests.support.fault_injection import ANNOTATION_SUFFIXES, kill_during_edits, read_corrupted_files
from tests.support.slide_factories import copy_file, create_texture, write_slide


def measure_startup(_):
    help_seconds = median(measure_command("--help").seconds for _ in range(7))
    info_seconds = median(measure_command("info", get_mosaic_path(48, 59)).seconds for _ in range(7))
    yield "`--help`; `info`", f"{help_seconds:.2f} s; {info_seconds:.2f} s"


def measure_imports(directory):
    centers = shapely.points(np.random.default_rng(0).uniform(0, 8000, (100_000, 2)))
    outlines = shapely.transform(shapely.buffer(centers, 30, quad_segs=8), lambda xy: xy.round(2))
    annotations = [Annotation(outline, "LSIL") for outline in outlines]
    results = []
    for index, suffix in enumerate(ANNOTATION_SUFFIXES):
        slide_path = write_slide(directory / f"{index}.ndpi", create_texture(512, 512, index))
        annotation_path = directory / f"a{suffix}"
        write_annotation_file(annotation_path, annotations, open_slide(slide_path))
        cost = measure_command("annotations", "import", slide_path, annotation_path)
        results.append(f"`{suffix}` {cost.seconds:.1f} s")
    yield "Importing 100,000 polygons of 32 vertices (in a table, as points)", ", ".join(results)


def measure_batches(directory):
    paths = [copy_file(get_mosaic_path(8, 8), directory / "slides", f"{index}.ndpi") for index in range(50)]
    costs = [measure_command("screen", *paths[:count], "--out", directory / str(count)) for count in (1, 5, 50)]
    yield "Screening 1, 5 and 50 slides of 4.4 mm²", ", ".join(f"{cost.seconds:.1f} s" for cost in costs)
    yield "Their peak memory", ", ".join(f"{cost.peak_mb:,.0f} MB" for cost in costs)


def inject_faults(directory):
    """Both checks raise at the first fault."""
    kill_during_edits(write_slide(directory / "killed.ndpi", create_texture(512, 512)), 200)
    yield "200 kills while editing, importing and exporting", "No confirmed edit lost, no partial output"
    outcomes = read_corrupted_files(directory, range(10_000))
    yield "10,000 corrupted files, capped at 20 s and 4 GiB", "{read:,} read, {refused:,} refused".format(**outcomes)


def main():
    rows = []
    for measure in (measure_startup, measure_imports, measure_batches, inject_faults):
        with tempfile.TemporaryDirectory() as directory:
            rows += measure(Path(directory))
    record_table("stress", ("what", "result"), rows)


if __name__ == "__main__":
    main()
