"""What the sign-out form says is known about a case."""

from collections import Counter

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import list_current_interpretations
from napari_cervix.annotations.review_progress import count_viewed_tiles
from napari_cervix.labels import get_severity
from napari_cervix.screening.sign_out.run_evidence import RunEvidence


def format_case_summary(document: Document, evidence: RunEvidence) -> str:
    """A blind reader's ``document`` gives only their own cells and interpretation."""
    labels = {annotation.label for annotation in document if annotation.kind == "cell"}
    items = [
        f"Preparation: {evidence.preparation or 'not given'}",
        f"Cellularity: {evidence.format_cellularity().lower()}",
        f"Worst labelled cell: {max(labels, key=get_severity, default='none')}",
        f"Tiles viewed: {count_viewed_tiles(document):,}",
    ]
    lines = ["   ·   ".join(items)]
    signatures = [
        f"{signed.result.summary} by {signed.reader} on {signed.format_signed_time()} (version {signed.version})"
        for signed in list_current_interpretations(document.metadata, document.reader)
    ]
    if signatures:
        lines.append(f"Signed: {'; '.join(signatures)}")
    return "\n".join(lines)


def format_other_readers_cells(cells: list[Annotation]) -> str:
    counts = Counter((cell.label, cell.author or "import") for cell in cells)
    items = (f"{count} {label} by {author}" for (label, author), count in counts.items())
    return f"Others labelled abnormal cells: {', '.join(items)}."
