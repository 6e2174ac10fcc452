"""The detected cells of a slide as a pandas data frame."""

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.cells.measurements import Cells
from napari_cervix.cells.reference_area import measure_reference_area
from napari_cervix.cells.store import CellStore
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.models.directory import Model
from napari_cervix.slide.slide import Slide


def read_cell_table(slide: Slide, area: BaseGeometry | None = None, model: Model | None = None) -> Job[pd.DataFrame]:
    """Return a row for each stored cell of ``slide`` whose nucleus lies in ``area``, or for all if that is None.

    The columns are ``x`` and ``y`` of a point in the nucleus, the keys of `MEASUREMENT_NAMES`, and the shapely
    geometries ``outline`` and ``nucleus``. Coordinates are in level-0 pixels. The screener ``model`` measures the
    reference area if none is stored.
    """
    store = CellStore(slide)
    mpp = slide.require_mpp()
    ids = np.sort(store.list_cells(area).ids)
    if not len(ids):
        return _create_table(Cells.create_empty(), mpp, None)
    reference_area_um2 = yield from measure_reference_area(store, model)
    tables = []
    row_count = 0
    for cells in store.iter_pages(ids):
        tables.append(_create_table(cells, mpp, reference_area_um2))
        row_count += len(cells)
        yield Progress("Reading the cells", row_count, len(ids))
    return pd.concat(tables, ignore_index=True)


def _create_table(cells: Cells, mpp: float, reference_area_um2: float | None) -> pd.DataFrame:
    # The same point as `Annotation.center`, so that the coordinates equal those of an export.
    x, y = shapely.get_coordinates(shapely.point_on_surface(cells.nuclei)).T
    measurements = cells.measure(mpp, reference_area_um2)
    return pd.DataFrame({"x": x, "y": y, **measurements, "outline": cells.outlines, "nucleus": cells.nuclei})
