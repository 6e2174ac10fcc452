"""How far a reader is with a slide: the gallery tiles viewed, and the status in the worklist."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from napari_cervix.annotations.annotation import get_user_name
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import list_interpretations, normalize_reader_name
from napari_cervix.annotations.metadata import MetadataKey

ReviewStatus = Literal["new", "in review", "signed"]
VIEWED_TILES_KEY_PREFIX = "tiles viewed "


def record_viewed_tiles(document: Document, centers: Iterable[tuple[float, float]]) -> None:
    """Store the level-0 ``centers`` of tiles that the reader of ``document`` has had fully on screen."""
    key = _get_viewed_tiles_key(document.reader or get_user_name())
    stored_centers = {(x, y) for x, y in document.get_metadata(key)}
    all_centers = stored_centers | {(round(float(x)), round(float(y))) for x, y in centers}
    if all_centers != stored_centers:
        document.set_metadata(key, [[x, y] for x, y in sorted(all_centers)])


def count_viewed_tiles(document: Document) -> int:
    """Return how many distinct tiles the reader of ``document`` has viewed, in all sessions."""
    return len(document.get_metadata(_get_viewed_tiles_key(document.reader or get_user_name())))


def get_review_status(metadata: Mapping[str, Any], reader: str = "", has_annotations: bool = False) -> ReviewStatus:
    """Return the status of the slide with ``metadata`` for ``reader``, or for all readers together."""
    if list_interpretations(metadata, reader):
        return "signed"
    if reader:
        has_viewed_tiles = _get_viewed_tiles_key(reader).name in metadata
    else:
        has_viewed_tiles = any(key.startswith(VIEWED_TILES_KEY_PREFIX) for key in metadata)
    return "in review" if has_viewed_tiles or has_annotations else "new"


def _get_viewed_tiles_key(reader: str) -> MetadataKey[list[list[int]]]:
    return MetadataKey(VIEWED_TILES_KEY_PREFIX + normalize_reader_name(reader), [])
