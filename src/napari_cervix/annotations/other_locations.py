"""Annotations that a user may expect on a slide, but that are stored with a copy of it or with an earlier scan."""

from contextlib import suppress
from pathlib import Path

from napari_cervix.annotations.schema import STORE_FILENAME, count_stored_annotations
from napari_cervix.annotations.store import AnnotationStore
from napari_cervix.errors import CervixError
from napari_cervix.slide.slide import Slide


def describe_other_work(slide: Slide) -> str:
    """Return a message that names the other work directories of ``slide``, or "" if the user is missing nothing.

    An unreadable work directory of the slide itself gives "": opening its annotations reports that error.
    """
    with suppress(CervixError):
        annotation_count = AnnotationStore(slide.work_directory).count_annotations()
        messages = [slide.work_directory.describe_shadowed_directory()]
        for directory in slide.work_directory.find_copy_directories():
            if _has_more_work(directory, annotation_count):
                messages.append(
                    f"A copy of {slide.path.name} has also had work in {directory}. "
                    "To use its annotations here, export them from that copy and import the file."
                )
        for directory in slide.work_directory.find_other_scan_directories():
            if _has_more_work(directory, annotation_count):
                messages.append(
                    f"{slide.path.name} has replaced another scan of that name, whose work is kept in {directory}. "
                    "It is not used here, because positions differ between scans. Open the earlier scan to use it."
                )
        return " ".join(message for message in messages if message)
    return ""


def _has_more_work(directory: Path, annotation_count: int) -> bool:
    """Return whether ``directory`` may contain work that a slide with ``annotation_count`` annotations lacks."""
    store_path = directory / STORE_FILENAME
    if annotation_count == 0:
        # A store without annotations can contain a patient id or the negative flag. A directory may be offline.
        with suppress(OSError):
            return store_path in directory.iterdir()
        return True
    with suppress(CervixError, OSError):
        return count_stored_annotations(store_path) > annotation_count
    return False
