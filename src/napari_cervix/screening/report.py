"""The screening report, and its de-identified copy."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.io.atomic import write_atomically
from napari_cervix.io.html import write_html
from napari_cervix.jobs.threads import map_in_threads
from napari_cervix.labels import redact_label
from napari_cervix.screening.decisions import find_decision
from napari_cervix.screening.findings import Finding
from napari_cervix.screening.heatmap import COLOR_RAMP, UNSCREENED_COLOR, overlay_heatmap
from napari_cervix.screening.negative_slides import describe_negative_slide_rank
from napari_cervix.screening.ranking import Ranking
from napari_cervix.screening.run_record import RunRecord
from napari_cervix.screening.runs import DEIDENTIFIED_REPORT_FILENAME, REPORT_FILENAME, Run
from napari_cervix.screening.thumbnails import THUMBNAIL_MPP, THUMBNAIL_SIZE_PX, read_thumbnail
from napari_cervix.slide.slide import Slide

TOP_FINDING_COUNT = 24
MAX_ABNORMAL_CELL_COUNT = 48
OVERVIEW_SIZE_PX = 1200


class ReportCell(NamedTuple):
    finding: Finding
    thumbnail: np.ndarray
    decision_label: str | None


def write_reports(directory: Path, slide: Slide, run: Run) -> None:
    """Write both reports of ``run`` to ``directory``, with the annotations of ``slide`` as they are stored now."""
    try:
        document = Document(slide)
    except CervixError:
        document = None
    cells = [annotation for annotation in document or () if annotation.kind == "cell"]
    order = Ranking(run.finding_table, run.record.mpp).compute_order()
    top_findings = list(run.finding_table[order[:TOP_FINDING_COUNT]])
    abnormal_cells = [cell for cell in cells if cell.category == "abnormal"][:MAX_ABNORMAL_CELL_COUNT]
    abnormal_findings = [Finding(cell.center.x, cell.center.y, 1, cell.label, cell.plane) for cell in abnormal_cells]
    variables = {
        "run": run,
        "slide_score": describe_slide_score(run.record),
        "slide": slide,
        "overview": overlay_heatmap(slide.read_thumbnail(OVERVIEW_SIZE_PX).rgb, run.heatmap, run.record.threshold),
        "top_cells": _read_report_cells(top_findings, slide, document),
        "abnormal_cells": _read_report_cells(abnormal_findings, slide, document=None),
        "thumbnail_size_um": round(THUMBNAIL_MPP * THUMBNAIL_SIZE_PX),
        "color_ramp": COLOR_RAMP.astype(int).tolist(),
        "unscreened_color": UNSCREENED_COLOR,
        "deidentified_filename": DEIDENTIFIED_REPORT_FILENAME,
    }
    for filename, is_deidentified in ((REPORT_FILENAME, False), (DEIDENTIFIED_REPORT_FILENAME, True)):
        format_label = redact_label if is_deidentified else str
        label_counts = Counter(format_label(cell.label) for cell in cells)
        with write_atomically(directory / filename) as temporary_path:
            write_html(
                temporary_path,
                "screening.html",
                slide_name=f"Slide {slide.id}" if is_deidentified else slide.path.name,
                is_deidentified=is_deidentified,
                format_label=format_label,
                label_counts=None if document is None else label_counts.most_common(),
                **variables,
            )


def describe_slide_score(record: RunRecord) -> str:
    """Return the slide score of the run ``record`` with its meaning, or "" if its model gives none."""
    if record.slide_score is None:
        return ""
    text = f"{record.slide_score:.2f}. It orders slides, and is not a probability."
    return f"{text} {describe_negative_slide_rank(record)}".strip()


def _read_report_cells(findings: list[Finding], slide: Slide, document: Document | None) -> list[ReportCell]:
    thumbnails = map_in_threads(partial(read_thumbnail, slide=slide), findings)
    cells = []
    for finding, thumbnail in zip(findings, thumbnails, strict=True):
        decision = find_decision(finding, document) if document else None
        cells.append(ReportCell(finding, thumbnail, decision.label if decision else None))
    return cells
