"""Reading and writing an annotation file in the format that its suffix names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.formats import asap, geojson, imagescope, ndpa, point_table, xml_io
from napari_cervix.annotations.formats.validation import RawShape, validate_shapes
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.slide.exports import write_export
from napari_cervix.slide.slide import Slide

MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class AnnotationFormat:
    name: str
    read: Callable[[Path, Slide | None], Iterator[RawShape]]
    write: Callable[[Path, Sequence[Annotation], Slide | None], None]
    supported_features: tuple[str, ...]
    """The keys of `_count_features` that the format can store."""
    xml_root_tag: str | None = None


GEOJSON = AnnotationFormat(
    "QuPath GeoJSON",
    geojson.read_geojson,
    geojson.write_geojson,
    ("lines", "outlines", "holes", "pieces", "nuclei", "notes", "names", "focal planes"),
)
NDPA = AnnotationFormat(
    "NDP.view NDPA", ndpa.read_ndpa, ndpa.write_ndpa, ("lines", "outlines", "notes", "focal planes"), ndpa.ROOT_TAG
)
ASAP = AnnotationFormat("ASAP XML", asap.read_asap, asap.write_asap, ("lines", "outlines", "notes"), asap.ROOT_TAG)
IMAGESCOPE = AnnotationFormat(
    "ImageScope XML",
    imagescope.read_imagescope,
    imagescope.write_imagescope,
    ("lines", "outlines", "holes", "notes"),
    imagescope.ROOT_TAG,
)
POINT_TABLE = AnnotationFormat(
    "CSV points", point_table.read_point_table, point_table.write_point_table, ("notes", "names", "focal planes")
)

# The first matching suffix applies, so .asap.xml precedes .xml.
WRITABLE_FORMATS = {
    ".geojson": GEOJSON,
    ".ndpa": NDPA,
    ".asap.xml": ASAP,
    ".xml": IMAGESCOPE,
    ".csv": POINT_TABLE,
    ".json": GEOJSON,
}
READABLE_FORMATS = WRITABLE_FORMATS | dict.fromkeys((".tsv", ".txt", ".xlsx"), POINT_TABLE)
_FORMATS_BY_ROOT_TAG = {xml_format.xml_root_tag: xml_format for xml_format in (NDPA, ASAP, IMAGESCOPE)}


@dataclass(frozen=True)
class ExportResult:
    format_name: str
    lost_features: dict[str, int]
    """The number of annotations with each feature that the format cannot store."""
    notice: str
    """Names an existing file that was renamed, or is empty."""

    def format_summary(self) -> str:
        """Return what the user must be told about the export, which may be nothing."""
        if not self.lost_features:
            return self.notice
        features = ", ".join(f"{feature} ({count:,})" for feature, count in self.lost_features.items())
        return f"{self.format_name} cannot hold {features}: GeoJSON keeps everything. {self.notice}".strip()


def read_annotation_file(path: Path, slide: Slide | None = None) -> list[Annotation]:
    """Return the annotations in ``path``. ``slide`` provides an NDPA file's origin, and the default focal plane."""
    with translate_os_errors(path, "read"):
        size_bytes = path.stat().st_size
        file_format = _find_format(path, READABLE_FORMATS)
        if size_bytes == 0:
            raise CervixError(f"{path} is empty.")
        if size_bytes > MAX_FILE_BYTES:
            raise CervixError(f"{path} is larger than 1 GiB, the limit for annotations.")
        if file_format.xml_root_tag:
            file_format = _detect_xml_format(path)
        return validate_shapes(path, file_format.read(path, slide))


def contains_annotations(path: Path, slide: Slide) -> bool:
    """Return whether ``path`` is a readable annotation file with at least one shape."""
    try:
        return bool(read_annotation_file(path, slide))
    except CervixError:
        return False


def write_annotation_file(path: Path, annotations: Iterable[Annotation], slide: Slide | None = None) -> ExportResult:
    """Write the ``annotations`` of ``slide`` to ``path``. An existing file with other content is renamed first."""
    file_format = _find_format(path, WRITABLE_FORMATS)
    annotations = list(annotations)
    with write_export(path, slide) as export:
        file_format.write(export.temporary_path, annotations, slide)
    lost_features = {
        feature: count
        for feature, count in _count_features(annotations).items()
        if count and feature not in file_format.supported_features
    }
    return ExportResult(file_format.name, lost_features, export.notice)


def _count_features(annotations: Sequence[Annotation]) -> dict[str, int]:
    """Return the number of ``annotations`` with each feature that some format lacks."""
    geometries = np.array([annotation.geometry for annotation in annotations], object)
    dimensions = shapely.get_dimensions(geometries)
    parts, part_owners = shapely.get_parts(geometries, return_index=True)
    return {
        "lines": int((dimensions == 1).sum()),
        "outlines": int((dimensions == 2).sum()),
        "holes": len(np.unique(part_owners[shapely.get_num_interior_rings(parts) > 0])),
        "pieces": int((shapely.get_num_geometries(geometries) > 1).sum()),
        "nuclei": sum(annotation.nucleus is not None for annotation in annotations),
        "notes": sum(bool(annotation.note) for annotation in annotations),
        "names": sum(bool(annotation.name) for annotation in annotations),
        "focal planes": sum(bool(annotation.plane) for annotation in annotations),
    }


def _find_format(path: Path, formats_by_suffix: dict[str, AnnotationFormat]) -> AnnotationFormat:
    for suffix, file_format in formats_by_suffix.items():
        if path.name.lower().endswith(suffix):
            return file_format
    raise CervixError(f"{path} is not an annotation file: its name must end in one of {' '.join(formats_by_suffix)}.")


def _detect_xml_format(path: Path) -> AnnotationFormat:
    """Identify the format by its root element, since ASAP and ImageScope both write ``.xml``."""
    root_tag = xml_io.read_root_tag(path)
    if root_tag not in _FORMATS_BY_ROOT_TAG:
        raise CervixError(f"{path} is XML, but not NDP.view's, ASAP's or ImageScope's.")
    return _FORMATS_BY_ROOT_TAG[root_tag]
