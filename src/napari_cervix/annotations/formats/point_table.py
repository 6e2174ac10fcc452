"""A CSV or spreadsheet table of points, in level-0 pixel coordinates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.validation import RawShape
from napari_cervix.errors import CervixError
from napari_cervix.io.tables import Table, TableRow, read_table, unescape_formula, write_csv
from napari_cervix.slide.slide import Slide

SLIDE_COLUMNS = "image", "image_filename", "image_name", "slide", "slide_name", "slide_id", "file", "filename"
COLUMN_ALIASES = {
    **dict.fromkeys(("x_px", "centroid_x_px", "nucleus_x"), "x"),
    **dict.fromkeys(("y_px", "centroid_y_px", "nucleus_y"), "y"),
    **dict.fromkeys(("class", "classification", "diagnosis", "bethesda", "bethesda_system"), "label"),
    **dict.fromkeys(("notes", "comment"), "note"),
}
MAX_PLANE = 1000


def read_point_table(path: Path, slide: Slide | None) -> Iterator[RawShape]:
    """Yield the points of ``path`` that belong to ``slide``."""
    table = _select_slide_rows(read_table(path, ("x", "y"), COLUMN_ALIASES), slide)
    points = shapely.points(np.reshape(table.parse_numbers("x", "y"), (-1, 2)))
    plane_rows = [TableRow(row.line_number, {"plane": row.cells.get("plane") or "0"}) for row in table.rows]
    planes = replace(table, rows=plane_rows).parse_numbers("plane")
    for row, point, (plane,) in zip(table.rows, points, planes, strict=True):
        if plane % 1 or abs(plane) > MAX_PLANE:
            raise CervixError(
                f"{path} has the plane {plane:g} on line {row.line_number}, "
                f"expected an integer from {-MAX_PLANE} to {MAX_PLANE}."
            )
        yield RawShape(
            point,
            label=unescape_formula(row.cells.get("label", "")),
            plane=int(plane),
            name=unescape_formula(row.cells.get("name", "")),
            note=unescape_formula(row.cells.get("note", "")),
        )


def _select_slide_rows(table: Table, slide: Slide | None) -> Table:
    """Return the rows of ``table`` for ``slide``. A table may list the cells of many images, or of one other image."""
    names = {column: {row.cells.get(column, "") for row in table.rows} - {""} for column in SLIDE_COLUMNS}
    varying_columns = [column for column in SLIDE_COLUMNS if len(names[column]) > 1]
    for column in varying_columns:
        matching_names = {name for name in names[column] if slide and _is_slide_name(name, slide)}
        if matching_names:
            for row in table.rows:
                if not row.cells.get(column):
                    raise CervixError(
                        f"{table.path} has points of several images, and no {column} on line {row.line_number}."
                    )
            return replace(table, rows=[row for row in table.rows if row.cells[column] in matching_names])
    if varying_columns:
        column = varying_columns[0]
        raise CervixError(f"{table.path} has points of several images, and none is this slide by its {column}.")
    constants = [(column, name) for column in SLIDE_COLUMNS for name in names[column]]
    if slide and constants and not any(_is_slide_name(name, slide) for _, name in constants):
        column, name = constants[0]
        raise CervixError(
            f"{table.path} has the points of another slide: its column '{column}' is '{name}', expected "
            f"'{slide.path.name}'. If they are this slide's, correct or remove that column."
        )
    return table


def _is_slide_name(value: str, slide: Slide) -> bool:
    """Match by path, file name, stem or id. QuPath appends " - " and the series to the file name."""
    name = PureWindowsPath(unescape_formula(value)).name.casefold()
    filename = slide.path.name.casefold()
    return name in (filename, slide.path.stem.casefold(), slide.id) or name.startswith(f"{filename} - ")


def write_point_table(path: Path, annotations: Sequence[Annotation], _slide: Slide | None) -> None:
    """Write each cell of ``annotations`` as a point in its nucleus. Reviewed areas and regions are omitted."""
    cells = [annotation for annotation in annotations if annotation.kind == "cell"]
    centers = shapely.point_on_surface([cell.anchor_geometry for cell in cells])
    coordinates = shapely.get_coordinates(centers).round(2).tolist()
    rows = (
        (x, y, cell.label, cell.note, cell.name, cell.plane) for cell, (x, y) in zip(cells, coordinates, strict=True)
    )
    write_csv(path, ("x", "y", "label", "note", "name", "plane"), rows)
