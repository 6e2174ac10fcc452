"""Annotations as a pandas data frame."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats.validation import RawShape, validate_shapes
from napari_cervix.errors import CervixError

FIELD_COLUMNS = ("label", "kind", "plane", "geometry", "nucleus", "name", "note", "origin", "author", "timestamp", "id")
SOURCE_NAME = "The data frame"
"""Stands for the file name in error messages."""


def create_annotation_frame(annotations: Iterable[Annotation]) -> pd.DataFrame:
    """Return a row for each of the ``annotations``: the x and y of its center in level-0 pixels, then its fields."""
    rows = [
        (*annotation.center.coords[0], *(getattr(annotation, name) for name in FIELD_COLUMNS))
        for annotation in annotations
    ]
    return pd.DataFrame(rows, columns=["x", "y", *FIELD_COLUMNS])


def parse_annotation_frame(frame: pd.DataFrame) -> list[Annotation]:
    """Validate the rows of ``frame``, which has ``label`` and either ``geometry`` or ``x`` and ``y``."""
    if "label" not in frame:
        raise CervixError(f"{SOURCE_NAME} has no column 'label'.")
    if "geometry" not in frame:
        if not {"x", "y"} <= set(frame.columns):
            raise CervixError(f"{SOURCE_NAME} has neither a column 'geometry' nor the columns 'x' and 'y'.")
        xy = frame[["x", "y"]].apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=float("nan"))
        if pd.isna(xy).any():
            raise CervixError(f"{SOURCE_NAME} has a coordinate that is missing or not a number.")
        frame = frame.assign(geometry=shapely.points(xy))
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return validate_shapes(Path(SOURCE_NAME), map(_parse_row, rows))


def _parse_row(row: Mapping[Any, Any]) -> RawShape:
    nucleus = row.get("nucleus")
    plane = row.get("plane") or 0
    if not isinstance(row["geometry"], BaseGeometry) or not isinstance(nucleus, BaseGeometry | None):
        raise CervixError(f"{SOURCE_NAME} has a 'geometry' or 'nucleus' that is not a shapely geometry.")
    if not isinstance(plane, int | float) or plane % 1:
        raise CervixError(f"{SOURCE_NAME} has the plane {plane!r}, which is not an integer.")
    texts = {name: str(row[name]) for name in ("label", "name", "note") if row.get(name) is not None}
    return RawShape(
        row["geometry"],
        texts.get("label", ""),
        nucleus=nucleus,
        plane=int(plane),
        name=texts.get("name", ""),
        note=texts.get("note", ""),
    )
