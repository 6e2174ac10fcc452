"""Exporting cells and their measurements, as a CSV table or as QuPath cell objects in GeoJSON."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.geojson import get_first_plane, open_feature_writer
from napari_cervix.cells.measurements import MEASUREMENT_NAMES, Cells, Measurements
from napari_cervix.cells.reference_area import measure_reference_area
from napari_cervix.cells.store import CellStore
from napari_cervix.errors import CervixError
from napari_cervix.io.tables import open_csv_writer
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.labels import UNLABELED
from napari_cervix.models.directory import Model
from napari_cervix.slide.exports import Export, write_export
from napari_cervix.slide.slide import Slide

EXPORT_SUFFIXES = (".geojson", ".json", ".csv")
ANNOTATION_PAGE_SIZE = 200
"""Smaller than a page of stored cells, because the pixels of each annotated nucleus must be read."""

type _Page = tuple[Iterable[Annotation], Cells]
type _CellWriter = Callable[[Annotation, dict[str, float]], object]
"""Writes one cell, given those of its measurements that exist, by column name."""


def validate_cell_export_suffix(path: Path) -> None:
    """Raise `CervixError` unless the suffix of ``path`` names a format for cells."""
    if path.suffix.lower() not in EXPORT_SUFFIXES:
        raise CervixError(f"{path} cannot hold cells: its name must end in .geojson or .csv.")


def export_detected_cells(
    slide: Slide, output_path: Path, area: BaseGeometry | None = None, model: Model | None = None
) -> Job[Export]:
    """Write the stored cells of ``slide`` in the level-0 ``area``, or all of them, to ``output_path``.

    The screener ``model`` measures the reference area if none is stored.
    """
    store = CellStore(slide)
    ids = np.sort(store.list_cells(area).ids)
    pages = ((_create_annotations(cells), cells) for cells in store.iter_pages(ids))
    return (yield from _export_pages(store, output_path, pages, len(ids), model))


def export_annotated_cells(
    slide: Slide, annotations: Iterable[Annotation], output_path: Path, model: Model | None = None
) -> Job[Export]:
    """Measure the cells among ``annotations`` on ``slide``, and write them to ``output_path``.

    A point has a row without measurements. The screener ``model`` measures the reference area if none is stored.
    """
    cell_annotations = [annotation for annotation in annotations if annotation.kind == "cell"]
    batches = batched(cell_annotations, ANNOTATION_PAGE_SIZE, strict=False)
    pages = ((batch, Cells.from_annotations(slide, batch)) for batch in batches)
    first_plane = get_first_plane(cell_annotations, slide)
    return (yield from _export_pages(CellStore(slide), output_path, pages, len(cell_annotations), model, first_plane))


def _create_annotations(cells: Cells) -> Iterator[Annotation]:
    for outline, nucleus in zip(cells.outlines, cells.nuclei, strict=True):
        yield Annotation(outline, UNLABELED, nucleus=nucleus)


def _export_pages(
    store: CellStore,
    output_path: Path,
    pages: Iterable[_Page],
    cell_count: int,
    model: Model | None,
    first_plane: int | None = None,
) -> Job[Export]:
    validate_cell_export_suffix(output_path)
    slide = store.slide
    reference_area_um2 = None
    if cell_count:
        reference_area_um2 = yield from measure_reference_area(store, model)
    provenance = store.read_metadata() | {"reference": reference_area_um2, "mpp": slide.mpp}
    written_count = 0
    with write_export(output_path, slide) as export:
        if output_path.suffix.lower() == ".csv":
            writer = _open_table_writer(export.temporary_path)
        else:
            writer = _open_geojson_writer(export.temporary_path, provenance, first_plane)
        with writer as write_cell:
            for annotations, cells in pages:
                rows = _iter_rounded_rows(cells.measure(slide.require_mpp(), reference_area_um2))
                for annotation, row in zip(annotations, rows, strict=True):
                    write_cell(annotation, row)
                written_count += len(cells)
                yield Progress("Writing the cells", written_count, cell_count)
    export.item_count = written_count
    return export


def _iter_rounded_rows(measurements: Measurements) -> Iterator[dict[str, float]]:
    columns = [values.round(4).tolist() for values in measurements.values()]
    for row in zip(*columns, strict=True):
        yield {name: value for name, value in zip(measurements, row, strict=True) if not math.isnan(value)}


@contextmanager
def _open_table_writer(path: Path) -> Iterator[_CellWriter]:
    with open_csv_writer(path, ("x", "y", "label", *MEASUREMENT_NAMES)) as write_row:

        def write_cell(annotation: Annotation, measurements: dict[str, float]) -> None:
            center = annotation.center
            values = [measurements.get(name, "") for name in MEASUREMENT_NAMES]
            write_row([round(center.x, 2), round(center.y, 2), annotation.label, *values])

        yield write_cell


@contextmanager
def _open_geojson_writer(path: Path, provenance: dict[str, Any], first_plane: int | None) -> Iterator[_CellWriter]:
    with open_feature_writer(path, provenance, first_plane) as add_feature:

        def write_cell(annotation: Annotation, measurements: dict[str, float]) -> None:
            add_feature(annotation, {MEASUREMENT_NAMES[name]: value for name, value in measurements.items()})

        yield write_cell
