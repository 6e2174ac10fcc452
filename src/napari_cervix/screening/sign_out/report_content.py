"""The text and images of a case report. All de-identification happens here, before any layout."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations import bethesda
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.interpretation import (
    Interpretation,
    ReportedCell,
    list_current_interpretations,
    list_interpretations,
)
from napari_cervix.annotations.review_progress import count_viewed_tiles
from napari_cervix.errors import CervixError
from napari_cervix.labels import redact_label
from napari_cervix.screening.heatmap import overlay_heatmap
from napari_cervix.screening.report import describe_slide_score
from napari_cervix.screening.runs import Run, load_run
from napari_cervix.screening.sign_out.run_evidence import (
    RunEvidence,
    describe_flags,
    find_run_directory,
    read_run_evidence,
)
from napari_cervix.screening.sign_out.signing import MAX_REPORTED_CELL_COUNT, convert_to_reported_cell, list_own_cells
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

CELL_IMAGE_MPP = 0.228
CELL_IMAGE_SIZE_PX = 352
OVERVIEW_SIZE_PX = 1200
WITHHELD = "Withheld"
UNSIGNED_NOTICE = "NOT SIGNED. No reader has signed an interpretation, so this is not a diagnostic report."
AUTOMATED_STATEMENT = (
    "An automated device, napari-cervix, screened this slide and ranked its cells. It makes no diagnosis, and never "
    "calls a slide negative: any interpretation is the reader's. For research use only."
)
UNASSISTED_STATEMENT = (
    "Read on a digital scan in napari-cervix, without the results of its automated screening. For research use only."
)


class Row(NamedTuple):
    heading: str
    text: str
    is_emphasized: bool = False


class CellImage(NamedTuple):
    rgb: np.ndarray
    caption: str


@dataclass(frozen=True)
class ReportContent:
    title: str
    notices: list[str]
    case_rows: list[Row]
    result_rows: list[Row]
    cells: list[CellImage]
    review_rows: list[Row]
    statement: str
    """The last part of page 1."""
    model_rows: list[Row]
    overview: np.ndarray | None
    version_rows: list[Row]


def select_interpretation(document: Document, reader: str = "") -> Interpretation | None:
    """Return the current version of ``reader``, or else the one signed last, or None if the case is unsigned."""
    interpretations = list_current_interpretations(document.metadata, document.reader or reader)
    return interpretations[-1] if interpretations else None


def read_cell_image(cell: ReportedCell, slide: Slide) -> np.ndarray:
    """Return the square RGB image of ``slide`` that is centered on ``cell``, in the cell's focal plane."""
    resampled = ResampledSlide.from_mpp(slide.select_plane(slide.clamp_plane(cell.plane)), CELL_IMAGE_MPP)
    return resampled.read_centered(cell.x, cell.y, CELL_IMAGE_SIZE_PX).rgb


def build_report_content(document: Document, signed: Interpretation | None, is_deidentified: bool) -> ReportContent:
    """Return the report of the interpretation ``signed``, or the unsigned report of ``document`` if that is None."""
    slide = document.slide
    if signed:
        evidence, run = _load_signed_run(slide, signed)
        cells = list(signed.cells)
        patient_id = signed.patient_id or document.patient_id
    else:
        evidence = RunEvidence() if document.reader else read_run_evidence(slide)
        run = _load_named_run(slide, evidence.run_name)
        abnormal_cells = [cell for cell in list_own_cells(document, document.reader) if cell.category == "abnormal"]
        cells = [convert_to_reported_cell(cell) for cell in abnormal_cells[:MAX_REPORTED_CELL_COUNT]]
        patient_id = document.patient_id
    slide_name = slide.id if is_deidentified else slide.path.name
    format_label = redact_label if is_deidentified else str
    has_used_model = bool(evidence.run_name or evidence.flags)
    return ReportContent(
        title="Cervical cytology report, de-identified" if is_deidentified else "Cervical cytology report",
        notices=_list_notices(document, signed),
        case_rows=[
            Row("Patient id", WITHHELD if is_deidentified else patient_id or "Not given", is_emphasized=True),
            Row("Slide", slide_name),
        ],
        result_rows=_list_result_rows(signed.result, is_deidentified)
        if signed
        else [Row("Interpretation", "Not recorded")],
        cells=[CellImage(read_cell_image(cell, slide), format_label(cell.label)) for cell in cells],
        review_rows=[
            *_list_review_rows(document, signed, evidence, has_used_model),
            Row("Signature", _format_signature(signed, is_deidentified), is_emphasized=True),
        ],
        statement=AUTOMATED_STATEMENT if has_used_model else UNASSISTED_STATEMENT,
        model_rows=_list_model_rows(run, evidence, is_deidentified),
        overview=_render_overview(slide, run) if run else None,
        version_rows=_list_version_rows(document, signed, is_deidentified) if signed else [],
    )


def _load_named_run(slide: Slide, run_name: str) -> Run | None:
    directory = find_run_directory(slide, run_name)
    return load_run(directory) if directory else None


def _load_signed_run(slide: Slide, signed: Interpretation) -> tuple[RunEvidence, Run | None]:
    """A signed report stays printable after its run is deleted or damaged."""
    try:
        run = _load_named_run(slide, signed.run_name)
    except CervixError:
        run = None
    return RunEvidence(signed.run_name, run.record if run else None, signed.flags), run


def _list_notices(document: Document, signed: Interpretation | None) -> list[str]:
    notices = []
    if document.slide.is_synthetic:
        notices.append("This slide is synthetic, and shows no patient's cells.")
    if signed is None:
        return [UNSIGNED_NOTICE, *notices]
    if signed.version > 1:
        notices.append(f"AMENDED REPORT. Version {signed.version} replaces this reader's earlier versions.")
    if signed.patient_id and signed.patient_id != document.patient_id:
        notices.append("The slide's patient id has been changed since this report was signed.")
    if not signed.result.is_abnormal and _has_new_abnormal_cells(document, signed):
        notices.append("Cells have been labelled abnormal since this report was signed.")
    return notices


def _has_new_abnormal_cells(document: Document, signed: Interpretation) -> bool:
    abnormal_cells = [annotation for annotation in document if annotation.category == "abnormal"]
    if signed.is_blind:
        return any(cell.is_authored_by(signed.reader) for cell in abnormal_cells)
    return len(abnormal_cells) > signed.overruled_cell_count


def _list_result_rows(result: BethesdaResult, is_deidentified: bool) -> list[Row]:
    if is_deidentified:
        result = replace(result, other_tests="", comment="")
    adequacy = [bethesda.ADEQUACIES[result.adequacy]]
    if not result.is_satisfactory:
        adequacy.append(bethesda.UNSATISFACTORY_REASONS[result.unsatisfactory_reason])
    if result.obscuring_factors:
        factors = ", ".join(bethesda.OBSCURING_FACTORS[key].lower() for key in result.obscuring_factors)
        adequacy.append(f"{'Partly obscured' if result.is_satisfactory else 'Obscured'} by {factors}")
    interpretations = [
        bethesda.NILM_TEXT if result.is_nilm else "",
        bethesda.SQUAMOUS_RESULTS.get(result.squamous, ""),
        bethesda.GLANDULAR_RESULTS.get(result.glandular, ""),
        bethesda.OTHER_MALIGNANCY_TEXT if result.has_other_malignancy else "",
        bethesda.ENDOMETRIAL_TEXT if result.has_endometrial_cells else "",
    ]
    findings = (bethesda.NON_NEOPLASTIC_FINDINGS[key] for key in result.non_neoplastic_findings)
    rows = [
        Row("Specimen type", bethesda.SPECIMEN_TYPES.get(result.specimen_type, "Not stated")),
        Row("Adequacy", ". ".join(adequacy)),
        Row("General category", result.general_category),
        Row("Interpretation", _join_items(interpretations) or bethesda.ADEQUACIES[result.adequacy], is_emphasized=True),
        Row("Organisms", _join_items(bethesda.ORGANISMS[key] for key in result.organisms)),
        Row("Other findings", _join_items(findings)),
        Row("Adjunctive tests", _join_items([bethesda.HPV_RESULTS.get(result.hpv, ""), result.other_tests])),
        Row("Comment", result.comment),
    ]
    return [row for row in rows if row.text]


def _join_items(items: Iterable[str]) -> str:
    return "; ".join(item for item in items if item)


def _list_review_rows(
    document: Document, signed: Interpretation | None, evidence: RunEvidence, has_used_model: bool
) -> list[Row]:
    rows = []
    if has_used_model:
        flags = describe_flags(evidence.flags) or "None"
        if evidence.flags and signed and signed.result.is_nilm:
            flags += " Acknowledged by the reader."
        rows += [Row("Run's flags", flags), Row("Cellularity", evidence.format_cellularity())]
    tile_count = signed.viewed_tile_count if signed else count_viewed_tiles(document)
    rows.append(Row("Tiles viewed", f"{tile_count:,}"))
    if signed and signed.overruled_cell_count:
        text = f"Cells that others labelled abnormal: {signed.overruled_cell_count}. The reader confirmed this result."
        rows.append(Row("Other readers", text))
    return rows


def _format_signature(signed: Interpretation | None, is_deidentified: bool) -> str:
    if signed is None:
        return "Not signed"
    action = "Read blind and signed electronically" if signed.is_blind else "Signed electronically"
    if is_deidentified:
        return f"{action}; name and time withheld"
    return f"{action} on {signed.format_signed_time()} by {signed.reader}"


def _list_model_rows(run: Run | None, evidence: RunEvidence, is_deidentified: bool) -> list[Row]:
    if run is None:
        return [Row("Run", "No longer stored with the slide, or damaged")] if evidence.run_name else []
    record = run.record
    start_time = f"{datetime.fromisoformat(record.started_at):%Y-%m-%d %H:%M} UTC"
    rows = [
        Row("Model", f"{record.model.network}, {record.model.id}"),
        Row("Software", f"napari-cervix {record.versions['napari-cervix']}"),
        Row("Screened on", WITHHELD if is_deidentified else start_time),
        Row("Threshold", f"{record.threshold:.3f}"),
        Row("Slide score", describe_slide_score(record)),
        Row("Result", run.format_summary()),
        Row("Warnings", " ".join(record.warnings)),
        Row("Limitations", record.model.limitations),
        Row("Trained on", _join_items(record.model.credits)),
    ]
    return [row for row in rows if row.text]


def _render_overview(slide: Slide, run: Run) -> np.ndarray:
    return overlay_heatmap(slide.read_thumbnail(OVERVIEW_SIZE_PX).rgb, run.heatmap, run.record.threshold)


def _list_version_rows(document: Document, signed: Interpretation, is_deidentified: bool) -> list[Row]:
    rows = []
    for version in list_interpretations(document.metadata, signed.reader):
        if version != signed:
            time = "" if is_deidentified else f", signed on {version.format_signed_time()}"
            rows.append(Row(f"Version {version.version}", f"{version.result.summary}{time}"))
    return rows
