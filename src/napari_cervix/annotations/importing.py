"""Adding imported annotations to a document."""

from dataclasses import dataclass

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.deduplication import remove_duplicates
from napari_cervix.annotations.document import Document

MAX_LISTED_LABELS = 10


@dataclass(frozen=True)
class ImportResult:
    added_count: int
    duplicate_count: int
    off_slide_count: int
    unknown_labels: list[str]
    cleared_negative: bool
    """Whether an abnormal annotation cleared the slide's negative flag."""

    def format_summary(self) -> str:
        sentences = [f"Annotations added: {self.added_count}."]
        if self.duplicate_count:
            sentences.append(f"Already there: {self.duplicate_count}.")
        if self.off_slide_count:
            sentences.append(
                f"Off the slide, but kept: {self.off_slide_count}; check that the file belongs to this slide."
            )
        if self.unknown_labels:
            sentences.append(f"Labels excluded from training: {', '.join(self.unknown_labels[:MAX_LISTED_LABELS])}.")
        if self.cleared_negative:
            sentences.append("The slide is no longer marked negative.")
        return " ".join(sentences)


def import_annotations(document: Document, annotations: list[Annotation]) -> ImportResult:
    """Add the ``annotations`` that ``document`` does not have yet, as one undo step."""
    document.refresh()
    added = remove_duplicates(annotations, list(document), document.slide.mpp)
    was_negative = document.is_negative
    document.put(added)
    slide_area = shapely.box(*document.slide.box.bounds)
    is_on_slide = shapely.intersects(slide_area, [annotation.geometry for annotation in added])
    return ImportResult(
        added_count=len(added),
        duplicate_count=len(annotations) - len(added),
        off_slide_count=int((~is_on_slide).sum()),
        unknown_labels=sorted({annotation.label for annotation in added if annotation.category == "excluded"}),
        cleared_negative=was_negative and not document.is_negative,
    )
