"""The rules for signing a case, which compare a result with the slide's annotations and its run."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from napari_cervix.annotations.annotation import Annotation, get_user_name
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import Interpretation, ReportedCell, list_interpretations
from napari_cervix.annotations.review_progress import count_viewed_tiles
from napari_cervix.errors import CervixError
from napari_cervix.labels import get_severity
from napari_cervix.screening.sign_out.run_evidence import RunEvidence, describe_flags

MAX_REPORTED_CELL_COUNT = 6
MAX_READER_NAME_LENGTH = 80


@dataclass(frozen=True)
class SignOutRequest:
    reader: str
    result: BethesdaResult
    cells: tuple[ReportedCell, ...] = ()
    acknowledged_flags: tuple[str, ...] = ()
    confirmed_annotation_ids: frozenset[str] = frozenset()
    """The abnormal annotations of other readers that the signer was shown, and overrules."""


def list_own_cells(document: Document, reader: str) -> list[Annotation]:
    """Return the labeled cells of the signer ``reader``, most severe first."""
    return _sort_cells(annotation for annotation in document if _is_own_annotation(annotation, reader))


def list_other_abnormal_cells(document: Document, reader: str) -> list[Annotation]:
    """Return the abnormal cells of everybody but ``reader``, most severe first. A blind reader's document has none."""
    if document.reader:
        return []
    abnormal_cells = (annotation for annotation in document if annotation.category == "abnormal")
    return _sort_cells(cell for cell in abnormal_cells if not _is_own_annotation(cell, reader))


def convert_to_reported_cell(annotation: Annotation) -> ReportedCell:
    return ReportedCell(annotation.center.x, annotation.center.y, annotation.plane, annotation.label)


def validate_request(request: SignOutRequest, document: Document, evidence: RunEvidence) -> None:
    """Raise `CervixError` with the first reason why ``request`` cannot be signed."""
    result = request.result
    result.validate()
    if not 0 < len(request.reader.strip()) <= MAX_READER_NAME_LENGTH:
        raise CervixError(f"Enter your name, in at most {MAX_READER_NAME_LENGTH} characters.")
    if len(request.cells) > MAX_REPORTED_CELL_COUNT:
        raise CervixError(f"{len(request.cells)} cells are chosen, expected at most {MAX_REPORTED_CELL_COUNT}.")
    if result.is_abnormal:
        return
    own_abnormal_cells = [cell for cell in list_own_cells(document, request.reader) if cell.category == "abnormal"]
    if own_abnormal_cells:
        raise CervixError(
            f"You labelled a cell {own_abnormal_cells[0].label}, so the slide cannot be signed as {result.label}. "
            "Change that label or the interpretation."
        )
    other_ids = {cell.id for cell in list_other_abnormal_cells(document, request.reader)}
    if not other_ids <= request.confirmed_annotation_ids:
        raise CervixError(f"Confirm {result.label} despite the cells that other readers labelled abnormal.")
    unacknowledged_flags = tuple(flag for flag in evidence.flags if flag not in request.acknowledged_flags)
    if result.is_nilm and unacknowledged_flags:
        raise CervixError(f"Before NILM, acknowledge the run's flags. {describe_flags(unacknowledged_flags)}")


def sign_case(request: SignOutRequest, document: Document, evidence: RunEvidence) -> Interpretation:
    """Validate ``request`` against what is stored now, and store it as the reader's next version."""
    document.refresh()
    validate_request(request, document, evidence)
    reader = document.reader or " ".join(request.reader.split())
    previous_versions = list_interpretations(document.metadata, reader)
    overruled_cells = [] if request.result.is_abnormal else list_other_abnormal_cells(document, reader)
    interpretation = Interpretation(
        reader=reader,
        signed_at=datetime.now().astimezone().isoformat(),
        version=max((previous.version for previous in previous_versions), default=0) + 1,
        result=request.result,
        is_blind=bool(document.reader),
        patient_id=document.patient_id,
        cells=request.cells,
        viewed_tile_count=count_viewed_tiles(document),
        run_name=evidence.run_name,
        flags=evidence.flags,
        overruled_cell_count=len(overruled_cells),
    )
    document.add_interpretation(interpretation)
    return interpretation


def _is_own_annotation(annotation: Annotation, reader: str) -> bool:
    """Outside blind reading an annotation has the login name, whatever name the reader signs with."""
    return bool(annotation.author) and (annotation.is_authored_by(reader) or annotation.is_authored_by(get_user_name()))


def _sort_cells(annotations: Iterable[Annotation]) -> list[Annotation]:
    cells = (annotation for annotation in annotations if annotation.kind == "cell")
    return sorted(cells, key=lambda cell: get_severity(cell.label), reverse=True)
