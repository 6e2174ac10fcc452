"""The napari writer: the slide's annotations, and the user's own Shapes and Points layers, as QuPath GeoJSON."""

from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_info, show_warning

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.errors import CervixError
from napari_cervix.gui.components import get_window_components
from napari_cervix.gui.viewer.layer_reading import read_layer_annotations
from napari_cervix.gui.viewer.overlays import OVERLAY_METADATA_KEY
from napari_cervix.gui.viewer.slide_layer import SLIDE_METADATA_KEY
from napari_cervix.slide.slide import Slide


def write_geojson(path: str, layers: list[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Write ``layers``, napari's (data, attributes, layer type) tuples, to ``path`` and return the written paths.

    A slide layer or overlay represents all annotations of its slide.
    """
    viewer = napari.current_viewer()
    displayed_slide = _find_displayed_slide(viewer)
    layer_annotations: list[Annotation] = []
    slides = set()
    skipped_names = []
    for data, attributes, layer_type in layers:
        metadata = attributes["metadata"]
        slide = metadata.get(SLIDE_METADATA_KEY) or metadata.get(OVERLAY_METADATA_KEY)
        if slide is not None:
            slides.add(slide)
        elif layer_type in ("shapes", "points"):
            layer_annotations.extend(read_layer_annotations(data, attributes, layer_type, displayed_slide))
        else:
            skipped_names.append(attributes["name"])
    skipped_message = f"GeoJSON cannot store these layers: {', '.join(skipped_names)}."
    if len(skipped_names) == len(layers):
        raise CervixError(f"{path} was not written. {skipped_message}")

    slide_annotations = [annotation for slide in slides for annotation in _get_document(slide, viewer)]
    result = write_annotation_file(Path(path), slide_annotations + layer_annotations, next(iter(slides), None))
    if summary := result.format_summary():
        show_info(summary)
    if skipped_names:
        show_warning(f"{skipped_message} Save them separately.")
    return [path]


def _find_displayed_slide(viewer: napari.Viewer | None) -> Slide | None:
    if viewer is not None:
        for layer in viewer.layers:
            if SLIDE_METADATA_KEY in layer.metadata:
                return layer.metadata[SLIDE_METADATA_KEY]
    return None


def _get_document(slide: Slide, viewer: napari.Viewer | None) -> Document:
    """Return the window's document if it has ``slide`` open: it includes pending edits and applies blind reading."""
    if viewer is not None:
        slide_state = get_window_components(viewer).context.slide_state
        if slide_state.slide is slide:
            return slide_state.require_document()
    return Document(slide)
