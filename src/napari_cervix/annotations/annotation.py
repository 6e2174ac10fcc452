"""One labeled geometry on a slide."""

import getpass
import uuid
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from functools import cache
from typing import Literal

from shapely.geometry.base import BaseGeometry

from napari_cervix.labels import REGION, REVIEWED, LabelCategory, get_label

ShapeType = Literal["free", "box", "ellipse"]
_KINDS_BY_LABEL = {REVIEWED: "reviewed area", REGION: "region"}


@cache
def get_user_name() -> str:
    """Return the login name, or "" if the system has none."""
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return ""


def create_annotation_id() -> str:
    return str(uuid.uuid4())


def _create_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class Annotation:
    """A labeled geometry in level-0 pixel coordinates."""

    geometry: BaseGeometry
    label: str
    shape_type: ShapeType = "free"
    """A box or an ellipse stays one when it is reshaped."""
    nucleus: BaseGeometry | None = None
    kind: Literal["cell", "reviewed area", "region"] = "cell"
    """Derived from ``label``."""
    plane: int = 0
    """The focal plane, relative to the slide's default plane."""
    origin: Literal["drawn", "graph", "model", "imported", "ink"] = "drawn"
    color: str | None = None
    """``#rrggbb``, if an imported file gave one."""
    name: str = ""
    note: str = ""
    author: str = field(default_factory=get_user_name)
    timestamp: str = field(default_factory=_create_timestamp)
    """When the label was assigned, in ISO 8601 format."""
    id: str = field(default_factory=create_annotation_id)

    def __post_init__(self) -> None:
        label = get_label(self.label).name
        object.__setattr__(self, "label", label)
        object.__setattr__(self, "kind", _KINDS_BY_LABEL.get(label, "cell"))

    @property
    def category(self) -> LabelCategory:
        return get_label(self.label).category

    @property
    def anchor_geometry(self) -> BaseGeometry:
        """The part that the label applies to: the nucleus, if any, since cytoplasm may overlap another nucleus."""
        return self.nucleus or self.geometry

    @property
    def center(self) -> BaseGeometry:
        """A point inside `anchor_geometry`."""
        return self.anchor_geometry.point_on_surface()

    @property
    def display_color(self) -> str:
        """The fixed color of a known label. A user-defined label keeps its imported color."""
        label = get_label(self.label)
        if label.description:
            return label.color
        return self.color or label.color

    def replace_label(self, label: str) -> Annotation:
        """Return a copy with ``label``, attributed to the current user and time."""
        return replace(self, label=label, color=None, author=get_user_name(), timestamp=_create_timestamp())

    def is_authored_by(self, reader: str) -> bool:
        return self.author.casefold() == reader.strip().casefold()


def merge_three_way(base: Annotation | None, local: Annotation | None, remote: Annotation | None) -> Annotation | None:
    """Combine the ``local`` and ``remote`` edits of ``base``, field by field. None means absent or deleted.

    ``local`` wins a conflict in one field, and a modification wins over a deletion.
    """
    if remote is base or remote is None or base is None or remote == base:
        return local
    if local is None:
        return remote
    names = (annotation_field.name for annotation_field in fields(Annotation))
    local_changes = {name: getattr(local, name) for name in names if getattr(local, name) != getattr(base, name)}
    return replace(remote, **local_changes)
