"""``cells.sqlite``: the detected cells of a slide. They are suggestions, stored apart from the user's annotations."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.cells.measurements import Cells
from napari_cervix.io.sqlite import (
    CorruptRowError,
    decode_geometries,
    open_transaction,
    read_metadata,
    require_column_type,
    write_metadata,
)
from napari_cervix.slide.slide import Slide

FORMAT_VERSION = 1
STORE_FILENAME = "cells.sqlite"
PAGE_SIZE = 2000
_SCHEMA = (
    """CREATE TABLE cells (
        id INTEGER PRIMARY KEY AUTOINCREMENT, x REAL NOT NULL, y REAL NOT NULL, nucleus_area REAL NOT NULL,
        cell_area REAL NOT NULL, density REAL, outline BLOB NOT NULL, nucleus BLOB NOT NULL)""",
    # A covering index for `list_cells`, which therefore never reads an outline.
    "CREATE INDEX places ON cells (y, x, nucleus_area, cell_area)",
)
_LISTING_ROW = np.dtype([("id", int), ("x", float), ("y", float), ("nucleus_area", float), ("cell_area", float)])


@dataclass(frozen=True)
class CellListing:
    """Cells without their outlines, so that those of a whole slide fit in memory."""

    ids: np.ndarray
    centers: np.ndarray
    """The (n, 2) centroids of the nuclei, in level-0 pixels."""
    nucleus_areas_um2: np.ndarray
    cell_areas_um2: np.ndarray

    @classmethod
    def create_empty(cls) -> CellListing:
        return cls(np.empty(0, int), np.empty((0, 2)), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, selection: np.ndarray) -> CellListing:
        """Return the cells at ``selection``, which is a Boolean mask or an array of indices."""
        return CellListing(
            self.ids[selection],
            self.centers[selection],
            self.nucleus_areas_um2[selection],
            self.cell_areas_um2[selection],
        )


class CellStore:
    """The detected cells of ``slide``. Each method is one transaction, and all geometry is in level-0 pixels."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide

    def replace_cells(self, area: BaseGeometry, cells: Cells, metadata: dict[str, Any] | None = None) -> None:
        """Delete the cells whose nuclei lie in ``area``, insert ``cells``, and write the entries of ``metadata``."""
        rows = zip(
            *cells.centers.T.tolist(),
            shapely.area(cells.nuclei).tolist(),
            shapely.area(cells.outlines).tolist(),
            cells.optical_densities.astype(float).tolist(),
            shapely.to_wkb(cells.outlines),
            shapely.to_wkb(cells.nuclei),
            strict=True,
        )
        with self._open_transaction(writable=True) as connection:
            replaced_ids = self._query_listing(connection, area).ids
            connection.executemany("DELETE FROM cells WHERE id = ?", replaced_ids[:, None].tolist())
            connection.executemany("INSERT INTO cells VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
            write_metadata(connection, metadata or {})

    def list_cells(self, area: BaseGeometry | None = None) -> CellListing:
        """List the cells whose nuclei lie in ``area``, or all cells if it is None."""
        with self._open_transaction() as connection:
            return self._query_listing(connection, area)

    def read_cells(self, ids: np.ndarray) -> Cells:
        """Read the cells that still exist of up to `PAGE_SIZE` ``ids``, in ascending order of id."""
        placeholders = ",".join("?" for _ in ids)
        query = f"SELECT outline, nucleus, density FROM cells WHERE id IN ({placeholders})"
        with self._open_transaction() as connection:
            rows = connection.execute(query, ids.tolist()).fetchall()
            outlines, nuclei, densities = np.array(rows, object).reshape(-1, 3).T
            require_column_type("density", densities, float | None)
            return Cells(
                decode_geometries("outline", outlines), decode_geometries("nucleus", nuclei), densities.astype(float)
            )

    def iter_pages(self, ids: np.ndarray) -> Iterator[Cells]:
        """Read the cells of any number of ``ids``, `PAGE_SIZE` at a time."""
        for start in range(0, len(ids), PAGE_SIZE):
            yield self.read_cells(ids[start : start + PAGE_SIZE])

    def read_metadata(self) -> dict[str, Any]:
        with self._open_transaction() as connection:
            return read_metadata(connection)

    def write_metadata(self, metadata: dict[str, Any]) -> None:
        """Add or replace the entries of ``metadata``."""
        with self._open_transaction(writable=True) as connection:
            write_metadata(connection, metadata)

    def _query_listing(self, connection: sqlite3.Connection, area: BaseGeometry | None) -> CellListing:
        left, top, right, bottom = self.slide.box.expand(1).bounds if area is None else area.bounds
        query = "SELECT id, x, y, nucleus_area, cell_area FROM cells WHERE y BETWEEN ? AND ? AND x BETWEEN ? AND ?"
        cursor = connection.execute(query, (top, bottom, left, right))
        try:
            rows = np.fromiter(cursor, _LISTING_ROW)
        except ValueError as error:
            raise CorruptRowError(f"table cells contains an area that is not a number: {error}") from error
        if area is not None:
            rows = rows[shapely.intersects_xy(area, rows["x"], rows["y"])]
        pixel_area_um2 = self.slide.require_mpp() ** 2
        return CellListing(
            ids=rows["id"],
            centers=np.column_stack([rows["x"], rows["y"]]),
            nucleus_areas_um2=rows["nucleus_area"] * pixel_area_um2,
            cell_areas_um2=rows["cell_area"] * pixel_area_um2,
        )

    def _open_transaction(self, writable: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        work_directory = self.slide.work_directory
        directory = work_directory.ensure_writable() if writable else work_directory.find_path()
        path = None if directory is None else directory / self._get_filename()
        return open_transaction(path, FORMAT_VERSION, _SCHEMA, writable)

    def _get_filename(self) -> str:
        """Detection depends on the scale, so a run at an overridden one must not replace the slide's own cells."""
        if self.slide.overridden_mpp is None:
            return STORE_FILENAME
        return f"cells-{self.slide.mpp:g}mpp.sqlite"
